"""The dataset of one study, or of several taken together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage
from popout.storage.tables.studies import Study
from popout.trials.participants import Participants
from popout.trials.query import fingerprint, study_trials
from popout_analysis import datasets
from popout_analysis.analysis import Dataset
from popout_analysis.reading.table import TrialTable, constant, join
from popout_stimuli.errors import InputError
from popout_stimuli.sets import ImageFile, StimulusSet


def load(
    storage: Storage, study_ids: Sequence[int], participants: Participants
) -> tuple[Dataset, list[str]]:
    """The dataset, and each study's fingerprint at the very moment that its trials were read."""
    with storage.snapshot() as db:
        studies = [study for study_id in study_ids if (study := db.get(Study, study_id))]
        if len(studies) < len(study_ids):
            raise InputError("One of this analysis's studies has been deleted.")
        tables = [study_trials(db, study, participants) for study in studies]
        fingerprints = [fingerprint(db, study_id, participants) for study_id in study_ids]
    parts = []
    for study, table in zip(studies, tables, strict=True):
        images = load_set(storage, study.stimulus_set_id) if study.stimulus_set_id else None
        # Networks can answer a recognition study's images before anyone has taken part.
        answerable = study.paradigm == "recognition" and images is not None and len(studies) == 1
        if table.frame.empty and not answerable:
            raise InputError(_nothing_in(study, table, participants))
        parts.append(datasets.assemble(table, images))
    return parts[0] if len(parts) == 1 else _combined(studies, parts), fingerprints


def _nothing_in(study: Study, table: TrialTable, participants: Participants) -> str:
    whose = "" if participants == "all" else f" of {participants} participants"
    reasons = "".join(f" Left out, as {why}: {count:,}." for why, count in table.left_out.items())
    return f'"{study.name}" has no trials{whose} to analyse.{reasons}'


def _combined(studies: Sequence[Study], parts: Sequence[Dataset]) -> Dataset:
    """Each study is an experiment with its own people. Items are shared where their images are."""
    names = [study.name for study in studies]
    files: dict[str, ImageFile] = {}
    digests: dict[str, str] = {}
    tables, items, sets = [], [], []
    for study, part in zip(studies, parts, strict=True):
        label = study.name if names.count(study.name) == 1 else f"{study.name} ({study.id})"
        spelling = {name: name for name in datasets.item_names(part.trials)}
        if stimuli := part.stimuli:
            sets.append(stimuli)
            for name in stimuli.names:
                if digests.setdefault(name, stimuli.digest(name)) != stimuli.digest(name):
                    spelling[name] = f"{label}/{name}"
                files[spelling[name]] = partial(stimuli.read, name)
        if part.items is not None:
            items.append(part.items.assign(item=part.items["item"].map(spelling)))
        frame = _labelled(part.trials, study, label, spelling.__getitem__)
        tables.append(TrialTable(frame=frame, left_out=part.left_out, warnings=part.warnings))
    whole = join(tables)
    whole = replace(whole, warnings=whole.warnings + _differences(len(studies), sets))
    images = None
    if len(sets) == len(studies):
        images = StimulusSet.from_files(files, background=sets[0].background)
    item_table = pd.concat(items).drop_duplicates("item").fillna("") if items else None
    errors = tuple(error for part in parts for error in part.errors)
    return datasets.assemble(whole, images, item_table, errors=errors)


def _labelled(
    trials: pd.DataFrame, study: Study, label: str, spell: Callable[[str], str]
) -> pd.DataFrame:
    def within(name: str) -> str:
        return f"{label}/{name}"

    renamings = dict.fromkeys(datasets.ITEM_COLUMNS, spell)
    renamings |= dict.fromkeys(
        [get_paradigm(study.paradigm).participant_column, "experiment"], within
    )
    renamed = {
        column: trials[column].astype("category").cat.rename_categories(rename)
        for column, rename in renamings.items()
        if column in trials
    }
    return trials.assign(experiment=constant(label, len(trials))).assign(**renamed)


def _differences(studies: int, sets: Sequence[StimulusSet]) -> tuple[str, ...]:
    if 0 < len(sets) < studies:
        return ("Not every study has usable images, so items are matched by their names alone.",)
    if len({stimuli.background for stimuli in sets}) > 1:
        return ("The studies' backgrounds differ. Models see every image on the first study's.",)
    return ()
