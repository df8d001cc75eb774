"""The dataset of one study, or of several taken together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
from sqlalchemy.orm import Session

from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage
from popout.storage.tables.studies import Study
from popout.trials.participants import Participants
from popout.trials.query import study_trials
from popout_analysis import datasets
from popout_analysis.analysis import Dataset
from popout_analysis.reading import TrialFormat, TrialTable, reconciled
from popout_analysis.reading.table import constant, join, renamed, respelled
from popout_stimuli.errors import InputError
from popout_stimuli.names import bare_name, stem_and_suffix
from popout_stimuli.sets import ImageFile, StimulusSet


def read(db: Session, study_ids: Sequence[int], participants: Participants) -> list[TrialTable]:
    """Each study's trials."""
    return [study_trials(db, study, participants) for study in _studies(db, study_ids)]


def dataset(
    storage: Storage,
    study_ids: Sequence[int],
    participants: Participants,
    tables: Sequence[TrialTable],
    *,
    same_items: bool = False,
) -> Dataset:
    """The trials that `read` gave, with their images.

    `same_items` says that a name means one stimulus in every study, where no image can show it.
    """
    with storage.session() as db:
        studies = _studies(db, study_ids)
    trial_format, parts = get_paradigm(studies[0].paradigm).format, []
    for study, table in zip(studies, tables, strict=True):
        images = load_set(storage, study.stimulus_set_id) if study.stimulus_set_id else None
        answerable = trial_format.models_answer_alone and images is not None and len(studies) == 1
        if table.frame.empty and not answerable:
            raise InputError(_nothing_in(study, table, participants))
        parts.append(datasets.assemble(table, images, trial_format=trial_format))
    if len(parts) == 1:
        return parts[0]
    names = [study.name for study in studies]
    labels = [s.name if names.count(s.name) == 1 else f"{s.name} ({s.id})" for s in studies]
    return _pooled(dict(zip(labels, parts, strict=True)), trial_format, same_items=same_items)


def described(storage: Storage, study_ids: Sequence[int], participants: Participants) -> str:
    """The first sentence of a result's report."""
    with storage.session() as db:
        *others, last = (f"“{study.name}”" for study in _studies(db, study_ids))
    studies = f"studies {', '.join(others)} and {last}" if others else f"study {last}"
    who = (
        "all participants, real or simulated,"
        if participants == "all"
        else f"the {participants} participants"
    )
    return f"Of {who} in the {studies}."


def _studies(db: Session, study_ids: Sequence[int]) -> list[Study]:
    studies = [study for study_id in study_ids if (study := db.get(Study, study_id))]
    if len(studies) < len(study_ids):
        raise InputError("One of this analysis's studies has been deleted.")
    return studies


def _nothing_in(study: Study, table: TrialTable, participants: Participants) -> str:
    whose = "" if participants == "all" else f" of {participants} participants"
    reasons = "".join(f" Left out, as {why}: {count:,}." for why, count in table.left_out.items())
    return f'"{study.name}" has no trials{whose} to analyse.{reasons}'


def _pooled(
    parts: Mapping[str, Dataset], trial_format: TrialFormat, *, same_items: bool
) -> Dataset:
    """Each study, by its label, is an experiment. Items are shared where their images are."""
    spellings, warnings = _spellings(parts, trial_format, same_items=same_items)
    files: dict[str, ImageFile] = {}
    tables, items = [], []
    for label, part in parts.items():
        spelling = spellings[label]
        if stimuli := part.stimuli:
            files |= {spelling[name]: partial(stimuli.read, name) for name in stimuli.names}
        if part.items is not None:
            items.append(part.items.assign(item=part.items["item"].map(spelling)))
        frame = _labelled(part.trials, trial_format, label, spelling)
        tables.append(TrialTable(frame=frame, left_out=part.left_out, warnings=part.warnings))
    whole, images = join(tables), None
    sets = [part.stimuli for part in parts.values() if part.stimuli]
    if len(sets) == len(parts):
        images = StimulusSet.from_files(files, background=sets[0].background)
        if len({stimuli.background for stimuli in sets}) > 1:
            warnings.append(
                "The studies' backgrounds differ. Models see every image on the first study's."
            )
    elif same_items:
        alike = reconciled([whole.frame], trial_format, files)
        whole, warnings = replace(whole, frame=alike.frame), [*warnings, *alike.warnings]
    item_table = None
    if items:
        # A row for every item, or one study's `Pilot/7.png` would find another's `7.png`.
        every = pd.DataFrame({"item": trial_format.item_names(whole.frame)})
        item_table = pd.concat([*items, every]).drop_duplicates("item").fillna("")
    errors = tuple(error for part in parts.values() for error in part.errors)
    whole = replace(whole, warnings=(*whole.warnings, *warnings))
    return datasets.assemble(whole, images, item_table, errors=errors, trial_format=trial_format)


def _spellings(
    parts: Mapping[str, Dataset], trial_format: TrialFormat, *, same_items: bool
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Each study's names for its items in the pool, and a warning if no image could settle them."""
    shown = {label: trial_format.item_names(part.trials) for label, part in parts.items()}
    stems = [{stem_and_suffix(name)[0] for name in names} for names in shown.values()]
    uses = Counter(stem for own in stems for stem in own)
    counts = (Counter(map(bare_name, names)) for names in shown.values())
    twins = {name for own in counts for name, count in own.items() if count > 1}
    by_image: dict[tuple[str, str], str] = {}
    spellings: dict[str, dict[str, str]] = {}
    unseen, taken = set(), set[str]()
    for label, part in parts.items():
        spellings[label] = spelling = {name: name for name in shown[label]}
        for name in shown[label]:
            if part.stimuli:  # however each study spells it, unless one has two such items
                key = name if bare_name(name) in twins else bare_name(name)
                own = f"{label}/{name}" if name in taken else name
                spelling[name] = by_image.setdefault((key, part.stimuli.digest(name)), own)
            elif not same_items and uses[stem_and_suffix(name)[0]] > 1:
                spelling[name] = f"{label}/{name}"
                unseen.add(name)
        taken.update(spelling.values() if part.stimuli else ())
    warning = (
        f'Several studies have items of one name, such as "{min(unseen, default="")}", and no '
        "images to show that they are the same, so they are kept apart. If they are the same, "
        "run this again with Same items (`same_items`)."
    )
    return spellings, [warning] if unseen else []


def _labelled(
    trials: pd.DataFrame, trial_format: TrialFormat, label: str, spelling: Mapping[str, str]
) -> pd.DataFrame:
    """People keep their names: an analysis tells those of different experiments apart."""
    columns = {name: respelled(trials[name], spelling) for name in trial_format.items}
    own = pd.Categorical(
        trials["experiment"] if "experiment" in trials else constant("", len(trials))
    )
    within = (f"{label}/{name}" if name else label for name in own.categories)
    return trials.assign(**columns, experiment=renamed(own, within))
