"""A study's collected and imported trials as one table, read a chunk at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import item_table
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.trials import collected
from popout.trials.imports.stored import imported_blocks
from popout.trials.participants import Participants
from popout_stimuli.tables.spool import Spool

MEANINGS = {
    "participant": "The participant's anonymous name.",
    "observer": "The anonymous name of the person, or the name of the model.",
    "kind": "human or model.",
    "experiment": "The experiment that the trial belongs to.",
    "target": "The item that was the odd one out.",
    "distractor": "The item that filled the rest of the array.",
    "item": "The image that was shown.",
    "category": "The image's true category.",
    "response": "The category that was chosen; empty for no answer.",
    "condition": "The condition that the image belongs to.",
    "object": "The object of which the image is a view.",
    "axis": "The axis about which the object was turned.",
    "angle": "How far the object was turned, in degrees.",
    "correct": "Whether the response was right and in time.",
    "rt_s": "The response time; empty if there was no response.",
    "dissimilarity": "A ready-made dissimilarity, in the unit of the imported file.",
    "practice": "Whether this was a practice or baseline trial. These are not analysed.",
    "spoiled": "Whether the display was disturbed, or the attempt doubled. These are not analysed.",
    "simulated": "Whether the participant was simulated, and not a person.",
    "recruiter_id": "The participant's ID at the recruiter. This is personal data.",
}
_FLAGS = ("practice", "spoiled", "simulated", "excluded")
_TYPES = {"b": "boolean", "i": "Int64", "u": "Int64", "f": "float64"}
_CHUNK_ROWS = 50_000


class TrialSource:
    """Chunks have the columns and types of `blank`, or categories for text. It is read once."""

    def __init__(
        self, db: Session, study: Study, participants: Participants, *, recruiter_ids: bool
    ) -> None:
        self.study = study
        self.person_column = get_paradigm(study.paradigm).participant_column
        self._imported = imported_blocks(db, study.id, participants, Spool())
        chunks = collected.iter_trials(db, study, participants)
        first = list(itertools.islice(chunks, 1))
        self._collected = itertools.chain(first, chunks)
        samples = [*first, *itertools.islice(self._imported or (), 1)]
        if not samples:
            kind = "" if participants == "all" else f"{participants} "
            raise ConflictError(f"This study has no trials of {kind}participants to export.")

        types = {n: _TYPES.get(one[n].dtype.kind, "str") for one in samples for n in one.columns}
        self._recruiter_ids = _recruiter_ids(db, study) if recruiter_ids else None
        if recruiter_ids:
            types["recruiter_id"] = "str"
        self.blank = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})
        meanings = MEANINGS | (collected.describe_columns(db, study) if first else {})
        self.dictionary = {name: meanings.get(name, name) for name in types}
        self.simulated = participants != "real"
        stored = study.stimulus_set
        self.items = item_table(db, stored) if stored and stored.columns else None

    @property
    def description(self) -> str:
        task = get_paradigm(self.study.paradigm)
        sentences = (
            "This holds simulated data, marked in the column `simulated`." * self.simulated,
            self.study.description,
            f"{task.title}. {task.description} Each row is one trial, exported from Popout.",
        )
        return " ".join(filter(None, sentences))

    def chunks(self) -> Iterator[pd.DataFrame]:
        """The trials, in the order that the server's analyses read them."""
        return self._chunks(self._imported or ())

    def chunks_by_person(self) -> Iterator[pd.DataFrame]:
        """The trials, with each person's together. They may run on from one chunk to the next."""
        return self._chunks(self._imported.by_person() if self._imported else ())

    def _chunks(self, imported: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for frame in itertools.chain(self._collected, imported):
            for start in range(0, len(frame), _CHUNK_ROWS):
                yield self._uniform(frame.iloc[start : start + _CHUNK_ROWS])

    def _uniform(self, frame: pd.DataFrame) -> pd.DataFrame:
        added: dict[str, Any] = {flag: False for flag in _FLAGS if flag not in frame}
        if self._recruiter_ids is not None:
            added["recruiter_id"] = frame[self.person_column].map(self._recruiter_ids)
        whole = frame.assign(**added).reindex(columns=self.blank.columns)
        # Categories are text already, and quicker to write.
        return whole.astype(self.blank.dtypes.drop(whole.select_dtypes("category").columns))


def _recruiter_ids(db: Session, study: Study) -> dict[str, str | None]:
    names = sa.select(StudySession.participant, Recruit.recruiter_id).join(Recruit)
    return dict(db.execute(names.where(Recruit.study_id == study.id)).all())
