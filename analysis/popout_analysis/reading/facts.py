"""A trial's further columns: which of a file's are worth keeping, and which divide the trials."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from popout_analysis.reading.format import TrialFormat
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.tools import POPOUT
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.mentions import mention
from popout_stimuli.sets import is_image_name
from popout_stimuli.tables import as_text, column_key

MAX_FACTS = 30
MAX_LEVELS = 100
_FEW_LEVELS = 12


class IfPresent(str):
    """A fact that is asked for, but that a file may lack: it may be in the item table instead."""

    __slots__ = ()


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({pattern})s?\d*(_|$)")


_FACTOR = _words(
    r"set_?size|duration|exposure|soa|cond(ition)?|contrast|present(ation)?|orientation"
)
_CHOICES = _words(r"foil|choice|alternative")
_PERSONAL_NAME = _words(
    r"prolific\w*|(worker|mturk|sona|assignment|hit|study|session|user|openlab)_?id|pid|^id|^code"
    r"|recruiter|token|ip|\w*address|e?mail|phone|url|initial|birth\w*|dob|age|sex\w*|gender"
    r"|handedness|ethnicity|latitude|longitude|comment|remark|note|experimenter|^name$|participant"
    r"|(first|last|full|sur|user|given|family)_?name|subj(ect)?|observer"
)
# Clocks and counters, then the apparatus, then what the person did.
_RECORD = _words(
    r"\w*date(time)?|\w*timestamp|(session|start|end)time\w*|time(?!_limit)|onset|elapsed|id"
    r"|^trial$|trial_?(n|no|nr|num|number|count)|index|seq|row|unnamed|column|result_number"
    r"|\w*version|\w*seed|browser|os|platform|device|useragent|agent|frame_?rate|refresh|hz"
    r"|rt|latency|correct\w*|corr(ans)?|incorrect|acc|accuracy|error|resp(onse)?|answer|key(_?press)?"
)
_PERSONAL_VALUE = re.compile(
    r"^([0-9a-f-]{24,}|A[0-9A-Z]{11,20}|\d{10,13}(\.\d+)?)$"  # recruiters' IDs, and clocks
    r"|\w@\w+\.|://|\d+\.\d+\.\d+\.\d+|\d:\d\d|^\d{1,4}([-/.])\d\d?\3\d{2,4}(?!\d)|^[\[{<]|.{200}"
)
# Columns that any experiment varies, without meaning to compare their levels.
_ROUTINE = _words(
    r"\w*block\w*|session|run|day|rep(eat|etition)?|order|list|counterbalanc\w+|randomiser|cycle"
    r"|\w*pos(ition)?|\w*loc(ation)?|\w*side|cell|x|y|direction"
)
_JITTER = _words(r"jitter|iti|fix(ation)?")
_PRACTICE = re.compile(r"prac|train|warm", re.IGNORECASE)


def facts_of(sheet: Sheet, trials: pd.DataFrame, trial_format: TrialFormat) -> dict[str, Any]:
    """The sheet's unused columns that describe its trials, and those that the user asked for."""
    wanted = (
        one for one in sheet.options.facts if not isinstance(one, IfPresent) or sheet.find(one)
    )
    asked = set(map(sheet.own, wanted))
    known = {name for column, others in sheet.aliases.items() for name in (column, *others)}
    used = {*map(sheet.find, sheet.mapping.values()), *sheet.matching(sheet.tool.bookkeeping)}
    labels = list(sheet.keys)
    if sheet.tool is POPOUT:  # whose facts stand before the record of the attempt
        labels = labels[: labels.index(sheet.own("phase"))] + list(asked)
        asked = set(labels)
    facts: dict[str, object] = {}
    for label in labels:
        key = re.sub(sheet.tool.decoration, "", sheet.keys[label])
        taken = key in facts or label in used - asked or known & sheet.plain_keys(label)
        if taken or not 0 < len(key) <= 100:
            continue
        if label in asked or (
            len(facts) < MAX_FACTS
            and not _PERSONAL_NAME.search(key)
            and (_FACTOR.search(key) or not _RECORD.search(key))
            and _describes_trials(sheet, label, key, trials[trial_format.person])
        ):
            facts[key] = sheet.cells(label)
    return facts


def _describes_trials(sheet: Sheet, label: str, key: str, person: pd.Series[str]) -> bool:
    """Factors have few levels; further items and choices may have many."""
    sample = as_text(sheet.table[label].iloc[:: len(sheet.table) // 2000 + 1]).unique().tolist()
    named = bool(_FACTOR.search(key) or _CHOICES.search(key))
    images = any(sample) and all(is_image_name(one) for one in sample[:20] if one)
    most = MAX_LEVELS if named else max(_FEW_LEVELS, min(MAX_LEVELS, len(sheet.table) // 2))
    if len(sample) > most and not (images or _CHOICES.search(key)):
        return False
    text = sheet.cells(label)
    levels = [one for one in text.categories[:1000].tolist() if one not in ("", sheet.tool.blank)]
    if not levels or (not _CHOICES.search(key) and any(map(_PERSONAL_VALUE.search, levels))):
        return False
    # A column that tells several people apart is another name for them.
    people = person.nunique()
    return named or not (2 < people == len(levels) and _follows(text, person))


def dividing(
    trials: pd.DataFrame, trial_format: TrialFormat, summary: Mapping[str, Any] | None = None
) -> Iterator[str]:
    """A warning for each fact whose levels an analysis pools.

    An analysis that can divide its trials lists the facts that it used under `columns_used` in its
    `summary`.
    """
    used = (summary or {}).get("columns_used")
    handled = {"factors", *map(column_key, used or ())}
    facts = [fact for fact in trial_format.facts(trials) if column_key(fact) not in handled]
    if facts and "practice" in trials:
        trials = trials[~trials["practice"].astype(bool)]
    for fact in facts:
        found = {str(one) for one in trials[fact].dropna().unique().tolist()} - {""}
        levels = sorted(found, key=natural_order)
        if len(levels) > 1 and _is_factor(trials, fact, levels, trial_format.items):
            shown = ", ".join(levels[:6]) + (", ..." if len(levels) > 6 else "")
            compare = "" if used is None else f" To compare them, use {mention('by', fact)}."
            yield (
                f'The column "{fact}" divides the trials ({shown}), but is not used: its levels '
                f"are pooled.{compare} To analyse one, read the file with "
                f"{mention('keep', f'{fact}=LEVEL')}."
            )


def _is_factor(trials: pd.DataFrame, fact: str, levels: list[str], items: tuple[str, ...]) -> bool:
    practice = sum(bool(_PRACTICE.search(one)) for one in levels)
    if _JITTER.search(fact) or _CHOICES.search(fact):
        return False
    if _FACTOR.search(fact) or 0 < practice < len(levels) <= _FEW_LEVELS:
        return True
    if _ROUTINE.search(fact) or len(levels) > min(_FEW_LEVELS, len(trials) / 2):
        return False
    # Where items are compared, each set is analysed alone, so what follows from them is not pooled.
    return len(items) == 1 or not _follows(trials[fact], *(trials[item] for item in items))


def _follows(column: object, *others: pd.Series[str]) -> bool:
    """Whether rows that agree in the other columns also agree in this one."""
    distinct = pd.DataFrame(dict(enumerate([column, *others]))).drop_duplicates()
    return not distinct.iloc[:, 1:].duplicated().any()
