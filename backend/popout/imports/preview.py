"""Fitting a table of trials to a study, and describing it before anything counts."""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.imports import stored
from popout.imports.overlap import sent_before
from popout.imports.schemas import Preview
from popout.imports.tables import Import
from popout.sessions.tables import StudySession
from popout.stimulus_sets.store import item_table
from popout.studies.tables import Study
from popout_analysis.datasets import item_names
from popout_analysis.reading import TrialTable, combine
from popout_stimuli.errors import InputError
from popout_stimuli.names import NameIndex
from popout_stimuli.tables import as_text

SAMPLE_ROWS = 8
_RECRUITER_ID = re.compile(r"[0-9a-f]{24}|A[0-9A-Z]{11,20}")  # Prolific's, and Mechanical Turk's


def person_column(frame: pd.DataFrame) -> str:
    return "participant" if "participant" in frame else "observer"


def people_in(frame: pd.DataFrame) -> list[str]:
    return sorted(frame[person_column(frame)].unique())


def sharing_people(db: Session, study_id: int, people: list[str]) -> list[int]:
    """The study's stored imports that have any of these people."""
    query = sa.select(Import.id, Import.people).where(stored.stored_in(study_id))
    wanted = set(people)
    return sorted(number for number, own in db.execute(query) if wanted.intersection(own))


def without_repeats(db: Session, table: TrialTable, earlier_ids: list[int]) -> TrialTable:
    """The table without the trials that those imports already hold."""
    frame, person = table.frame, person_column(table.frame)
    returning: set[str] = set()
    for import_id in earlier_ids:
        earlier = combine(list(stored.read_chunks(db, import_id)) or [frame.iloc[:0]])
        frame = frame[~sent_before(frame, earlier, person)]
        returning.update(people_in(earlier))
    repeats = len(table.frame) - len(frame)
    left_out = {**table.left_out, **({"already imported": repeats} if repeats else {})}
    warnings = table.warnings
    if again := sorted(returning.intersection(people_in(frame))):
        warnings += (
            f"The study already has other trials of {', '.join(again[:5])}"
            f"{' and others' if len(again) > 5 else ''}. These will be added to them. If they are "
            "other people, rename them; if this file corrects an import, delete that one first.",
        )
    return dataclasses.replace(table, frame=frame, left_out=left_out, warnings=warnings)


def check_fit(db: Session, study: Study, frame: pd.DataFrame) -> None:
    """Refuse trials that contradict the study's, such as an item in a second category."""
    if person_column(frame) == "observer" and len(frame):
        known = stored.imported_frame(db, study.id)
        if known is not None:
            combine([known, frame])


def check_names(db: Session, study: Study, people: list[str]) -> None:
    """Refuse the study's own export, which would count its participants twice."""
    own = db.scalars(sa.select(StudySession.participant).where(StudySession.study_id == study.id))
    if both := sorted(set(own).intersection(people)):
        raise InputError(
            f'"{both[0]}" took part in this study, so those trials are here already. '
            "Import the file into another study."
        )


def describe(db: Session, study: Study, table: TrialTable) -> Preview:
    frame = table.frame
    times = frame["rt_s"].dropna().to_numpy() if "rt_s" in frame else np.empty(0)
    sample = [as_text(column) for _, column in frame.head(SAMPLE_ROWS).items()]
    return Preview(
        participants=len(people_in(frame)),
        items=len(item_names(frame)),
        images=len(table.stimuli) if table.stimuli and not study.stimulus_set else 0,
        median_rt_s=float(np.median(times)) if len(times) else None,
        ready_made="dissimilarity" in frame,
        columns=list(frame.columns),
        first_rows=[list(row) for row in zip(*sample, strict=True)],
        left_out=dict(table.left_out),
        warnings=[*table.warnings, *_cautions(db, study, table)],
    )


def _cautions(db: Session, study: Study, table: TrialTable) -> Iterator[str]:
    if any(map(_RECRUITER_ID.fullmatch, people_in(table.frame))):
        yield (
            "Participants' names look like a recruiter's IDs. Analysts and exports show imported "
            "names as they are, so replace them first, or take names from another column."
        )
    if study.stimulus_set is None:
        return
    if table.stimuli:
        yield "The study has a stimulus set, which models will see in place of this file's images."
    names = item_table(db, study.stimulus_set)["item"]
    index = NameIndex(names, "the study's stimulus set")
    for item in item_names(table.frame):
        try:
            index.require(item)
        except InputError as error:
            yield f"{table.where[item]}: {error} Models cannot be run without every image."
            return
