"""Fitting a table of trials to a study, and describing it before anything counts."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import PurePath

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.paradigms.registry import get_paradigm
from popout.storage.tables.imports import Import
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.trials import import_store, roster
from popout.trials.imports.overlap import is_another_experiment, overlap
from popout.trials.imports.schemas import Preview
from popout.trials.items import StudyItems
from popout.trials.query import count_trials, study_trials
from popout_analysis.reading import TrialFormat, TrialTable
from popout_analysis.reading.pooling import people_apart
from popout_analysis.reading.sheet import EXCLUDED
from popout_analysis.reading.table import constant, kept_rows, stack
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.names import NameIndex
from popout_stimuli.tables import as_text

SAMPLE_ROWS = 8
REPEATS = "already imported"
_RECRUITER_ID = re.compile(r"[0-9a-f]{24}|A[0-9A-Z]{11,20}")  # Prolific's, and Mechanical Turk's


def sharing_people(db: Session, study_id: int, people: list[str]) -> list[int]:
    """The study's stored imports that have any of these people."""
    query = sa.select(Import.id, Import.people).where(import_store.stored_in(study_id))
    wanted = set(people)
    return sorted(number for number, own in db.execute(query) if wanted.intersection(own))


def without_repeats(
    db: Session, study: Study, trials: TrialTable, earlier_ids: list[int]
) -> TrialTable:
    """The trials without those that the earlier imports already hold."""
    items, new, held = StudyItems(db, study), trials.frame, []
    identical = remarked = 0
    for import_id in earlier_ids:
        held.append(earlier := stack(list(import_store.read_chunks(db, import_id))))
        both, count = items.reconciled([new, earlier]).frame, len(new)
        same, repeats, changed = overlap(both.iloc[:count], both.iloc[count:], items.format)
        identical, remarked = identical + int((same & ~repeats).sum()), remarked + changed
        new = kept_rows(new, ~repeats).reset_index(drop=True)
        if repeats.any() and "experiment" not in new and "experiment" in earlier:
            # The file has grown, and its further trials are of the same experiment.
            new = new.assign(experiment=constant(earlier["experiment"].iloc[0], len(new)))
    left_out, warnings = dict(trials.left_out), list(trials.warnings)
    if len(new) < len(trials.frame):
        left_out[REPEATS] = len(trials.frame) - len(new)
    elif held and is_another_experiment(new, held, items.format):
        label = (
            f"{PurePath(trials.files[0]).stem} ({len(import_store.stored_ids(db, study.id)) + 1})"
        )
        new = new.assign(experiment=constant(label, len(new)))
        warnings.append(
            "The study already has people of these names, with other items, so these trials are "
            f'taken for another experiment, "{label}". Analyses keep its people apart unless they '
            f"are run with {mention('same_participants', True)}."
        )
    known = {one for earlier in held for one in _people(earlier, items.format)}
    if again := sorted({name for name, _ in known & _people(new, items.format)}):
        warnings.append(
            f"The study already has other trials of {', '.join(again[:5])}"
            f"{' and others' if len(again) > 5 else ''}. These will be added to them, and "
            f"{identical:,} of them are identical to a stored trial. If they are other people, "
            "rename them; if this file corrects an import, delete that one first."
        )
    if remarked:
        warnings.append(
            f"{remarked:,} trials that the study already has are marked otherwise here, as "
            "practice, spoiled or simulated. The stored marks stay: to change them, delete the "
            "earlier import first."
        )
    if EXCLUDED in left_out and import_store.imported_count(db, study.id) > left_out.get(
        REPEATS, 0
    ):
        warnings.append(
            "Rows marked as excluded are left out of this import alone. If an earlier import has "
            "them, they still count: delete that one first."
        )
    return dataclasses.replace(trials, frame=new, left_out=left_out, warnings=tuple(warnings))


def _people(trials: pd.DataFrame, trial_format: TrialFormat) -> set[tuple[str, ...]]:
    """Each name, with its experiment."""
    who = trials.reindex(columns=[trial_format.person, "experiment"], fill_value="")
    return set(who.drop_duplicates().itertuples(index=False, name=None))


def check_fit(db: Session, study: Study, new: pd.DataFrame) -> None:
    """Refuse trials that contradict the study's, such as an item in a second category."""
    held, items = study_trials(db, study, "all").frame, StudyItems(db, study)
    if len(new) and roster.exclusions(db, study.id):  # who may be put back
        imported = import_store.imported_frame(db, study)
        items.reconciled([new] if imported is None else [imported, new])
    if len(held) and len(new):
        items.reconciled([held, items.respelled(new) if count_trials(db, study, "all") else new])


def check_names(db: Session, study: Study, people: list[str]) -> None:
    """Refuse the study's own export, which would count its participants twice."""
    own = db.scalars(sa.select(StudySession.participant).where(StudySession.study_id == study.id))
    if both := sorted(set(own).intersection(people)):
        raise InputError(
            f'"{both[0]}" took part in this study, so those trials are here already. '
            "Import the file into another study."
        )


def describe(db: Session, study: Study, trials: TrialTable) -> Preview:
    frame, trial_format = trials.frame, get_paradigm(study.paradigm).format
    people, items = trial_format.people(frame), trial_format.item_names(frame)
    sample = [as_text(column) for _, column in frame.head(SAMPLE_ROWS).items()]
    times = frame["rt_s"].dropna() if "rt_s" in frame else pd.Series()
    return Preview(
        participants=len(trial_format.people(people_apart(frame, trial_format).frame)),
        models=sorted(set(frame[trial_format.person].unique()) - set(people)),
        items=len(items),
        images=len(trials.stimuli) if trials.stimuli and not study.stimulus_set else 0,
        simulated=int(frame["simulated"].sum()) if "simulated" in frame else 0,
        median_rt_s=times.median() if len(times) else None,
        ready_made=import_store.is_ready_made(study, frame),
        columns=list(frame.columns),
        first_rows=[list(row) for row in zip(*sample, strict=True)],
        left_out=dict(trials.left_out),
        warnings=[*trials.warnings, *_cautions(db, study, trials, people, items)],
    )


def _cautions(
    db: Session, study: Study, trials: TrialTable, people: list[str], items: list[str]
) -> Iterator[str]:
    if any(map(_RECRUITER_ID.fullmatch, people)):
        yield (
            "Participants' names look like a recruiter's IDs. Analysts and exports show imported "
            "names as they are, so replace them first, or take names from another column."
        )
    if study.stimulus_set:
        index = NameIndex(StudyItems(db, study).names, "the study's stimulus set")
    elif trials.stimuli:
        index = NameIndex(trials.stimuli.names, "the upload's images")
    else:
        return
    for item in items:
        try:
            index.require(item)
        except InputError as error:
            place = trials.where.get(item, trials.files[0])
            yield f"{place}: {error} Models cannot be run without every image."
            return
