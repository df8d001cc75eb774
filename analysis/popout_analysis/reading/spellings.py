"""One name that is written in two ways, as when a spreadsheet or a second program wrote some."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import pandas as pd

from popout_analysis.reading.table import TrialTable, respelled
from popout_stimuli.names import NameIndex, stem_and_suffix

_NUMBER = re.compile(r"([-−]?)(?=[.,]?\d)(\d*)(?:[.,](\d{0,20}?)0*)?")
_DELIBERATE = 3  # so many items that one person saw in both cases are a design, and not a slip
_YES_OR_NO = {"1": "yes", "true": "yes", "yes": "yes", "0": "no", "false": "no", "no": "no"}


def level(value: str) -> str:
    """What 0,5 or TRUE in one file has in common with .50 or True in another."""
    if number := _NUMBER.fullmatch(value):
        sign = "-" if number[1] else ""
        return f"{sign}{number[2] or 0}.{number[3] or ''}".removesuffix(".")
    return value.lower() if value.lower() in ("true", "false", "inf") else value


def commonest(column: pd.Series[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each value, the commonest of those with the same key."""
    counts = column.value_counts().to_dict()
    names = sorted(map(str, counts), key=lambda name: (-counts[name], name))
    usual = {key(name): name for name in reversed(names)}
    return {name: usual[key(name)] for name in names}


def case_twins(levels: Iterable[str]) -> list[list[str]]:
    """Groups that differ only in case. Single letters do not count: they may be what is studied."""
    groups = _groups({one for one in levels if len(one) > 1}, str.casefold)
    return [group for group in groups if len(set(map(level, group))) > 1]


def unify_levels(table: TrialTable, person: str, name: str) -> TrialTable:
    """One spelling for each of a column's levels, so that everyone's trials meet in its cells.

    `Upright` is `upright`, and `yes` is `1`, unless one person had both.
    """
    table = table.assigned(
        **{name: respelled(table.frame[name], commonest(table.frame[name], level))}
    )
    column = table.frame[name]
    levels = [one for one in column.unique().tolist() if one]
    twins = case_twins(levels)
    if all(level(one.casefold()) in _YES_OR_NO for one in levels):
        answers = _groups(levels, lambda one: _YES_OR_NO[level(one.casefold())])
        twins = [group for group in answers if len(group) > 1]
    if not twins:
        return table
    first = {one: group[0] for group in twins for one in group}
    usual = commonest(column, lambda one: first.get(one, one))
    had = table.frame[[person, name]].drop_duplicates()
    both = had[name][had.assign(**{name: respelled(had[name], usual)}).duplicated()]
    one, other, *_ = next(own for own in twins if both.empty or both.iloc[0] in own)
    spelled = f'In the column "{name}", "{one}" and "{other}" count as'
    if len(both):
        return table.warned(f"{spelled} two levels, since someone had both.")
    return table.assigned(**{name: respelled(column, usual)}).warned(f"{spelled} one level.")


def unify_items(
    table: TrialTable, person: str, items: Sequence[str], images: Collection[str]
) -> TrialTable:
    """One spelling for each item. Left apart, a pair's two directions would count as two pairs.

    Names of two different `images` are never joined.
    """
    columns = [column for column in items if column in table.frame]
    counts: Counter[str] = Counter()
    for column in columns:
        counts.update({str(name): n for name, n in table.frame[column].value_counts().items() if n})
    parts, files = {name: stem_and_suffix(name) for name in counts}, set(images)
    stems = {name: re.sub(r"^(\d+)\.0+$", r"\1", stem) for name, (stem, _) in parts.items()}
    twins = [group for group in _groups(set(stems.values()), _without_case) if len(group) > 1]
    pictured = {stem_and_suffix(name)[0] for name in files} if twins else set()
    twins = [group for group in twins if len(pictured.intersection(group)) < 2]
    if twins and _differ_on_purpose(table.frame, person, columns, stems, twins):
        first, second, *_ = min(twins)
        table = table.warned(f'"{first}" and "{second}" differ only in case, and are two items.')
    else:
        usual = {stem: group[0] for group in twins for stem in group}
        stems = {name: usual.get(stem, stem) for name, stem in stems.items()}

    def merit(name: str) -> tuple[object, ...]:
        stem, suffix = parts[name]
        plain = name == stem + suffix and not re.fullmatch(r"\d+\.0+", name)
        return name in files, bool(suffix), plain, counts[name], name

    spelling: dict[str, str] = {}
    for group in _groups(counts, stems.__getitem__):
        # `cat` is `cat.png`, unless there is a `cat.jpg` too.
        several = len({parts[name][1].lower() for name in group} - {""}) > 1
        for same in _groups(group, lambda n: parts[n][1].lower()) if several else [group]:
            if len(same) > 1 and len(files.intersection(same)) < 2:
                best = max(same, key=merit)
                spelling |= {name: best for name in same if name != best}
    for same in _of_one_image(table.frame, person, columns, spelling, files):
        best = max(same, key=merit)
        spelling |= {name: best for name in same if name != best}
    if not spelling:
        return table
    name, best = min(spelling.items())
    return table.assigned(**{one: respelled(table.frame[one], spelling) for one in columns}).warned(
        f"{len(spelling):,} of the items are written in two ways, and each counts as one: "
        f'"{name}" is read as "{best}".'
    )


def _of_one_image(
    frame: pd.DataFrame,
    person: str,
    columns: Sequence[str],
    spelling: dict[str, str],
    images: Collection[str],
) -> Iterator[list[str]]:
    """Names that find one image, unless a second image may be missing.

    It may be where one person saw two of the names, or where their folders contradict each other.
    """
    names = {name for one in columns for name in frame[one].unique().tolist()} if images else ()
    found = NameIndex(images, "the images").found(names)
    groups = [group for group in _groups(found, found.__getitem__) if len(group) > 1]
    viewers: dict[str, set[str]] = defaultdict(set)
    for column in columns if groups else ():
        for name, who in frame[[column, person]].drop_duplicates().to_numpy():
            viewers[spelling.get(name, name)].add(who)
    for group in groups:
        people = [who for name in {spelling.get(n, n) for n in group} for who in viewers[name]]
        fullest = NameIndex([max(group, key=len)], "")
        if len(set(people)) == len(people) and len(fullest.found(group)) == len(group):
            yield group


def near_names(frame: pd.DataFrame, column: str) -> Iterator[str]:
    """A warning of names that are kept apart, though they may be one name typed in two ways."""
    groups = _groups(frame[column].unique().tolist(), str.casefold)
    if same := next((group for group in groups if len(group) > 1), None):
        yield f'"{same[0]}" and "{same[1]}" differ only in case, and count as two {column}s.'


def _groups(names: Iterable[str], key: Callable[[str], str]) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[key(name)].append(name)
    return groups.values()


def _without_case(stem: str) -> str:
    """Letters and bigrams keep their case, as in `letter_A`: it may be what is studied."""
    return re.sub(r"[^\W\d_]{3,}", lambda word: word[0].casefold(), stem)


def _differ_on_purpose(
    frame: pd.DataFrame,
    person: str,
    columns: Sequence[str],
    stems: dict[str, str],
    twins: list[list[str]],
) -> bool:
    """Whether twins meet in a trial, or one person was shown several items in both cases."""
    family = {stem: group[0] for group in twins for stem in group}
    shown = pd.concat(
        pd.DataFrame(
            {"trial": frame.index, "person": frame[person], "stem": respelled(frame[one], stems)}
        )
        for one in columns
    )
    shown = shown.assign(family=shown["stem"].astype("str").map(family)).dropna()
    in_trial, by_person = (
        shown.groupby([within, "family"], observed=True)["stem"].nunique() > 1
        for within in ("trial", "person")
    )
    return bool(in_trial.any() or by_person.groupby("person").sum().max() >= _DELIBERATE)
