"""Several files' trials as one set."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePath

import pandas as pd

from popout_analysis.reading import spellings
from popout_analysis.reading.format import TrialFormat
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.table import TrialTable, constant, join, renamed, stack
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.tables.sources import check_shape


def reconciled(
    frames: Iterable[pd.DataFrame], trial_format: TrialFormat, images: Collection[str] = ()
) -> TrialTable:
    """Frames that were read or collected apart, as if they had been files read together."""
    table = TrialTable(frame=stack(list(frames)), files=("The trials",))
    return unified(table, trial_format, images)


def unified(table: TrialTable, trial_format: TrialFormat, images: Collection[str]) -> TrialTable:
    """The trials with one spelling for each item and level, and the paradigm's own checks."""
    if table.frame.empty:
        return table
    table = spellings.unify_items(table, trial_format.person, trial_format.items, images)
    facts = table.frame.filter(sorted({*trial_format.facts(table.frame), "condition"}))
    for name in facts.select_dtypes("category"):
        table = spellings.unify_levels(table, trial_format.person, str(name))
    return trial_format.reconcile(table)


def pooled(parts: list[TrialTable], trial_format: TrialFormat, options: ReadOptions) -> TrialTable:
    """The files' trials, with a copy of one counted once, if they can stand in one table."""
    if len(parts) == 1:
        return parts[0]
    check_shape("The set of files", sum(len(part.frame) for part in parts), 1)
    parts = _without_copies(parts, trial_format)
    if len(own := [part.files[0] for part in parts if part.stimuli]) > 1:
        raise InputError(f"{own[0]} and {own[1]} each number their own images. Give one at a time.")
    if sum(part.unnamed for part in parts) > 1:
        parts = [_as_person(part, trial_format.person) if part.unnamed else part for part in parts]
    seen: dict[str, TrialTable] = {}
    for part in parts:
        if part.named_after and (first := seen.setdefault(part.named_after, part)) is not part:
            raise InputError(
                f"{first.files[0]} and {part.files[0]} would both be participant "
                f'"{part.named_after}". Give the files different names, or a participant column.'
            )
    if options.mapping().get("experiment") == "file":
        return join(_as_experiments(parts, [_stem(part) for part in parts]))
    return join(_told_apart(parts, trial_format))


def people_apart(trials: pd.DataFrame, trial_format: TrialFormat) -> TrialTable:
    """The trials, where a name that is in several experiments is a person in each."""
    table, person = TrialTable(frame=trials), trial_format.person
    if "experiment" not in trials:
        return table
    visits = (
        trials[[person, "experiment"]]
        .astype("category")
        .assign(human=trial_format.by_people(trials))
    )
    distinct = visits.drop_duplicates()
    shared = distinct[person].duplicated(keep=False) & distinct["human"]
    if not shared.any():
        return table
    names = (
        f"{experiment}/{name}" if apart and experiment else name
        for (name, experiment, _), apart in zip(distinct.to_numpy(), shared, strict=True)
    )
    codes = visits.groupby(list(visits), observed=True, sort=False).ngroup().to_numpy()
    return table.assigned(**{person: renamed(codes, names)}).warned(
        f'Names such as "{distinct[person][shared].iloc[0]}" are in several experiments, and count '
        "as a different person in each. If they are the same people, analyse them with "
        f"{mention('same_participants', True)}."
    )


def _without_copies(parts: list[TrialTable], trial_format: TrialFormat) -> list[TrialTable]:
    """A copy may lack some further columns, so only those that all the files have are compared."""
    everywhere = set.intersection(*(set(part.frame.columns) for part in parts))
    kept: dict[object, TrialTable] = {}
    for part in parts:
        own = set(trial_format.facts(part.frame)) - everywhere
        key = (
            TrialTable(frame=part.frame.drop(columns=list(own))).digest
            if len(part.frame)
            else id(part)
        )
        if (first := kept.setdefault(key, part)) is not part:
            note = f"{part.files[0]} has the same trials as {first.files[0]}; they count once."
            kept[key] = first.warned(note)
    return list(kept.values())


def _as_person(part: TrialTable, person: str) -> TrialTable:
    stem = PurePath(part.files[0]).stem
    named = part.assigned(**{person: constant(stem, len(part.frame))})
    note = "Each file that names no participant is taken for one, named after it."
    return dataclasses.replace(named, named_after=stem).warned(note)


def _told_apart(parts: list[TrialTable], trial_format: TrialFormat) -> list[TrialTable]:
    """Groups that share names are two experiments if their items differ. Else a name is a person.

    A group is a file of several people, or a folder that has a file for each.
    """
    paths, note = [], None
    groups: dict[PurePath, set[str]] = defaultdict(set)
    seen: dict[str, int] = {}
    shared: dict[tuple[PurePath, PurePath], set[str]] = defaultdict(set)
    for number, part in enumerate(parts):
        people = [] if "experiment" in part.frame else trial_format.people(part.frame)
        paths.append(path := _stem(part) if len(people) > 1 else _stem(part).parent)
        groups[path].update(trial_format.item_names(part.frame))
        for name in people:
            if (first := seen.setdefault(name, number)) != number and not part.datasets:
                shared[paths[first], path].add(name)
                split = "experiment" if len(people) > 1 else trial_format.person
                note = note or (
                    f'"{name}" is in {parts[first].files[0]} and {part.files[0]}, and counts as '
                    f"one person. If not, use {mention('columns', f'{split}=file')}."
                )
    for (one, other), names in shared.items() if "experiment" in trial_format.columns else ():
        ours, theirs = groups[one], groups[other]
        if len(names) > 1 and len(ours & theirs) < 0.9 * len(ours | theirs):
            return _as_experiments(parts, paths)
    return [parts[0].warned(note), *parts[1:]] if note else parts


def _stem(part: TrialTable) -> PurePath:
    return PurePath(part.files[0]).with_suffix("")


def _as_experiments(parts: list[TrialTable], paths: list[PurePath]) -> list[TrialTable]:
    """Each file in the experiment of its path, named by as much of that as sets it apart."""
    steps = zip(*(path.parts for path in paths), strict=False)
    shared = next((n for n, same in enumerate(steps) if len(set(same)) > 1), 0)
    return [
        part
        if "experiment" in part.frame
        else part.assigned(experiment=constant("/".join(path.parts[shared:]), len(part.frame)))
        for part, path in zip(parts, paths, strict=True)
    ]
