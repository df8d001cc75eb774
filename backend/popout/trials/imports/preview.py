"""Fitting a table of trials to a study, and describing it before anything counts."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.stimulus_sets.store import item_table
from popout.storage.tables.imports import Import
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.trials.imports import stored
from popout.trials.imports.overlap import not_sent_before
from popout.trials.imports.schemas import Preview
from popout_analysis.reading import TrialBlocks, combine
from popout_analysis.reading.table import ITEM_COLUMNS
from popout_stimuli.errors import InputError
from popout_stimuli.names import NameIndex
from popout_stimuli.tables import as_text
from popout_stimuli.tables.spool import Spool

SAMPLE_ROWS = 8
REPEATS = "already imported"
_RECRUITER_ID = re.compile(r"[0-9a-f]{24}|A[0-9A-Z]{11,20}")  # Prolific's, and Mechanical Turk's


def sharing_people(db: Session, study_id: int, people: list[str]) -> list[int]:
    """The study's stored imports that have any of these people."""
    query = sa.select(Import.id, Import.people).where(stored.stored_in(study_id))
    wanted = set(people)
    return sorted(number for number, own in db.execute(query) if wanted.intersection(own))


def without_repeats(
    db: Session, trials: TrialBlocks, people: list[str], earlier_ids: list[int]
) -> TrialBlocks:
    """The trials of these people, without those that the earlier imports already hold."""
    new, returning = trials, set[str]()
    earlier = sa.select(Import.id, Import.trials, Import.people).where(Import.id.in_(earlier_ids))
    for import_id, rows, own in db.execute(earlier.order_by(Import.id)).all():
        shared = sorted(set(own).intersection(people))
        new = not_sent_before(new, stored.read_chunks(db, import_id), rows, shared)
        returning.update(shared)
    if repeats := trials.rows - new.rows:
        new = dataclasses.replace(new, left_out={**new.left_out, REPEATS: repeats})
    if returning and (again := sorted(returning.intersection(new.names(new.person_column)))):
        return new.warned(
            f"The study already has other trials of {', '.join(again[:5])}"
            f"{' and others' if len(again) > 5 else ''}. These will be added to them. If they are "
            "other people, rename them; if this file corrects an import, delete that one first."
        )
    return new


def check_fit(db: Session, study: Study, frames: Iterable[pd.DataFrame]) -> None:
    """Refuse trials that contradict the study's, such as an item in a second category."""
    if study.paradigm == "recognition" and stored.stored_ids(db, study.id):
        combine(itertools.chain(stored.study_chunks(db, study.id), frames), Spool())


def check_names(db: Session, study: Study, people: list[str]) -> None:
    """Refuse the study's own export, which would count its participants twice."""
    own = db.scalars(sa.select(StudySession.participant).where(StudySession.study_id == study.id))
    if both := sorted(set(own).intersection(people)):
        raise InputError(
            f'"{both[0]}" took part in this study, so those trials are here already. '
            "Import the file into another study."
        )


def describe(db: Session, study: Study, trials: TrialBlocks) -> Preview:
    people, items = trials.names(trials.person_column), trials.names(*ITEM_COLUMNS)
    sample = [as_text(column) for _, column in next(iter(trials)).head(SAMPLE_ROWS).items()]
    return Preview(
        participants=len(people),
        items=len(items),
        images=len(trials.stimuli) if trials.stimuli and not study.stimulus_set else 0,
        simulated=sum(int(block["simulated"].sum()) for block in trials if "simulated" in block),
        median_rt_s=trials.median_rt_s(),
        ready_made="dissimilarity" in trials.kinds,
        columns=list(trials.kinds),
        first_rows=[list(row) for row in zip(*sample, strict=True)],
        left_out=dict(trials.left_out),
        warnings=[*trials.warnings, *_cautions(db, study, trials, people, items)],
    )


def _cautions(
    db: Session, study: Study, trials: TrialBlocks, people: list[str], items: list[str]
) -> Iterator[str]:
    if any(map(_RECRUITER_ID.fullmatch, people)):
        yield (
            "Participants' names look like a recruiter's IDs. Analysts and exports show imported "
            "names as they are, so replace them first, or take names from another column."
        )
    if study.stimulus_set is None:
        return
    if trials.stimuli:
        yield "The study has a stimulus set, which models will see in place of this file's images."
    names = item_table(db, study.stimulus_set)["item"]
    index = NameIndex(names, "the study's stimulus set")
    for item in items:
        try:
            index.require(item)
        except InputError as error:
            yield f"{trials.where[item]}: {error} Models cannot be run without every image."
            return
