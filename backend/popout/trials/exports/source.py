"""A study's collected and imported trials as one table, read a chunk at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.paradigms.exports import ATTEMPT_COLUMNS
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.trials.exports import attempts
from popout.trials.import_store import excluded_rows, imported_frame
from popout.trials.items import StudyItems
from popout.trials.participants import Participants
from popout.trials.query import holds_simulated

_RECRUITER_ID = "The participant's ID at the recruiter. This is personal data."
_FLAGS = ("practice", "spoiled", "simulated", "excluded")
_TYPES = {"b": "boolean", "i": "Int64", "u": "Int64", "f": "float64"}
_CHUNK_ROWS = 50_000


class TrialSource:
    """Chunks have the columns and types of `blank`, or categories for text. It is read once."""

    def __init__(
        self, db: Session, study: Study, participants: Participants, *, recruiter_ids: bool
    ) -> None:
        self.study, self._paradigm = study, get_paradigm(study.paradigm)
        trial_format, items = self._paradigm.format, StudyItems(db, study)
        chunks = map(items.with_facts, attempts.iter_trials(db, study, participants))
        first = list(itertools.islice(chunks, 1))
        self._collected = itertools.chain(first, chunks)
        self._imported, self._is_person = pd.DataFrame(), np.ones(0, dtype=bool)
        if (imported := imported_frame(db, study, participants)) is not None:
            self._imported = items.with_facts(items.respelled(imported) if first else imported)
            if (excluded := excluded_rows(db, study, imported)).any():
                self._imported = self._imported.assign(excluded=excluded)
            self._is_person = trial_format.by_people(imported).to_numpy()
        elif not first:
            kind = "" if participants == "all" else f"{participants} "
            raise ConflictError(f"This study has no trials of {kind}participants to export.")

        last = attempts.describe_columns(db, study) if first else {}
        types = _types([*first, self._imported], last)
        self._recruiter_ids = _recruiter_ids(db, study) if recruiter_ids else None
        if recruiter_ids:
            types["recruiter_id"] = "str"
        self.blank = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})
        facts = design_of(db, study).facts if first else {}
        added = {"excluded": ATTEMPT_COLUMNS["excluded"], "recruiter_id": _RECRUITER_ID}
        meanings = {**trial_format.meanings, **facts, **last, **added}
        self.dictionary = {name: meanings.get(name, "As in the imported file.") for name in types}
        # Two experiments' `s01` are two people.
        self.person_columns = [trial_format.person, *({"experiment"} & types.keys())]
        self.has_models = not self._is_person.all()
        self._simulated = holds_simulated(db, study, participants)
        self.items = items.table if study.stimulus_set and study.stimulus_set.columns else None

    @property
    def description(self) -> str:
        task = self._paradigm
        sentences = [
            self.study.description,
            f"{task.title}. {task.description} Each row is one trial, exported from Popout.",
        ]
        if self._simulated:
            sentences.insert(0, "This holds simulated data, marked in the column `simulated`.")
        return " ".join(filter(None, sentences))

    def chunks(self) -> Iterator[pd.DataFrame]:
        """The trials, in the order that the server's analyses read them."""
        return self._chunks(itertools.chain(self._collected, [self._imported]))

    def chunks_by_person(self) -> Iterator[pd.DataFrame]:
        """People's trials, with each one's together. They may run on from one chunk to the next."""
        imported = self._imported[self._is_person]
        if who := [name for name in self.person_columns if name in imported]:
            numbers = imported.groupby(who, observed=True, sort=False).ngroup()
            imported = imported.iloc[np.argsort(numbers.to_numpy(), kind="stable")]
        return self._chunks(itertools.chain(self._collected, [imported]))

    def model_chunks(self) -> Iterator[pd.DataFrame]:
        """The trials that are no person's."""
        return self._chunks([self._imported[~self._is_person]])

    def _chunks(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for frame in frames:
            for start in range(0, len(frame), _CHUNK_ROWS):
                yield self._uniform(frame.iloc[start : start + _CHUNK_ROWS])

    def _uniform(self, frame: pd.DataFrame) -> pd.DataFrame:
        added: dict[str, Any] = {flag: False for flag in _FLAGS if flag not in frame}
        if self._recruiter_ids is not None:
            added["recruiter_id"] = frame[self.person_columns[0]].map(self._recruiter_ids)
        whole = frame.assign(**added).reindex(columns=self.blank.columns)
        # Categories are text already, and quicker to write.
        return whole.astype(self.blank.dtypes.drop(whole.select_dtypes("category").columns))


def _types(frames: Iterable[pd.DataFrame], last: Iterable[str]) -> dict[str, str]:
    """Each column's type, which is text where the frames disagree. Those in `last` come last."""
    types: dict[str, str] = {}
    for frame in frames:
        for name in frame.columns:
            kind = _TYPES.get(frame[name].dtype.kind, "str")
            types[name] = kind if types.get(name, kind) == kind else "str"
    at_end = set(last)
    return dict(sorted(types.items(), key=lambda column: column[0] in at_end))


def _recruiter_ids(db: Session, study: Study) -> dict[str, str | None]:
    names = sa.select(StudySession.participant, Recruit.recruiter_id).join(Recruit)
    return dict(db.execute(names.where(Recruit.study_id == study.id)).all())
