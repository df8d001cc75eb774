"""Search trials, as a table."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import Column, TrialFormat, TrialTable, spellings, times
from popout_analysis.reading.sheet import VERDICTS, Mask, Sheet, truth_of
from popout_analysis.reading.table import respelled, same_text
from popout_analysis.reading.tools import POPOUT
from popout_analysis.search import ready_made
from popout_analysis.search.matlab import read_matlab
from popout_analysis.search.presence import PRESENT, presence_of
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention

_ERRORS = re.compile(r"(.*_)?(is)?(err|errors?|incorrect|wrong|mistakes?)(_trial|_flag|_made)?")
_CODES_S = (9.999, 99, 99.999, 999)  # 9999 ms and the like, which often stand for no value
_SCORE = r".*(corr|err|acc(?![a-z])|accura|wrong|(?<![a-z])(hit|miss)(?![a-z])).*"


def _holds_trials(sheet: Sheet) -> bool:
    timed = any(map(sheet.has, times.TIME_COLUMNS)) or bool(sheet.matching(sheet.tool.times))
    found = sum((sheet.has("participant"), sheet.has("target"), sheet.has("distractor"), timed))
    shown = sheet.has("target") or _has_set_size(sheet)
    return found >= 3 or (timed and shown) or ready_made.is_ready_made(sheet)


def _has_set_size(sheet: Sheet) -> bool:
    """Such trials give search slopes, for which they need not name their items."""
    return sheet.has("set_size") or "set_size" in sheet.mapping


def _read(sheet: Sheet) -> dict[str, Any]:
    if ready_made.is_ready_made(sheet):
        return ready_made.read(sheet)
    if not any(map(sheet.has, sheet.aliases)) and ready_made.looks_like_matrix(sheet):
        raise InputError(
            f"{sheet.name} is no table of trials, nor a square matrix, whose first column and "
            "header must hold the same labels."
        )
    if sheet.matching("rdm") and not sheet.has("target"):
        raise InputError(f"{sheet.name} looks like Meadows' JSON. Download its 1D MATLAB file.")
    sized = _has_set_size(sheet)
    if not sized:
        sheet.require("target")
        sheet.require("distractor")
    sheet.leave_out_screens("target", "distractor", *(["set_size"] if sized else []))
    column = times.time_column(sheet)
    if column is None and len(own := times.tool_times(sheet)) > 1:
        raise InputError(
            f"{sheet.name} has several response times: {', '.join(own[:10])}. "
            f"Choose the search's, with {mention('columns', f'rt={own[0]}')} for example."
        )
    column = column or sheet.require("rt_s")
    if not sized:  # where the target may be absent
        same = same_text(sheet.text("target"), sheet.text("distractor"))
        sheet.leave_out(same, "the target is the distractor", warn=True)

    rt_s, timed_out = times.seconds(sheet, column)
    correct = _correct(sheet, sheet.require(column), rt_s > 0) & ~timed_out
    # Zero is how several programs write no answer, unless the answer is known to have been right.
    zero = (rt_s == 0) & (sheet.tool is not POPOUT)
    if "correct" not in sheet.mapping:
        sheet.refuse(zero, column, "is zero. Correct it, or leave it empty for no answer.")
    rt_s = np.where(zero & ~correct, np.nan, rt_s)
    untimed = np.isnan(rt_s) & correct
    sheet.leave_out(untimed, "no response time", warn=True)
    rt_s, correct, who = rt_s[~untimed], correct[~untimed], sheet.people("participant")
    if sheet.tool is not POPOUT:
        _check_times(sheet, column, pd.Series(rt_s), correct, who)
    advice = "is neither present nor absent. Write 1 or 0, or rename a column of something else."
    sheet.refuse(presence_of(sheet.text(PRESENT, blank=True)) == -1, PRESENT, advice)
    return {
        "participant": who,
        "target": sheet.text("target", blank=sized),
        "distractor": sheet.text("distractor", blank=sized),
        "rt_s": rt_s,
        "correct": correct,
        **sheet.optional("set_size", PRESENT),
    }


def _correct(sheet: Sheet, time_label: str, answered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """From the first column that scores the trials: the time's own, `correct`, or one of errors."""
    if "correct" not in sheet.mapping:
        rules = (sheet.tool.score, ("_rt$", "_corr"), ("_rt$", "_acc"))
        own, partners = sheet.label("correct"), [sheet.partner(time_label, one) for one in rules]
        labels = filter(None, [*partners, own, *sheet.matching(_ERRORS.pattern)])
        scores = {label: truth_of(sheet.cells(label)) for label in labels}
        if answered.any():
            scores = {label: one for label, one in scores.items() if not np.isnan(one).all()}
        sound = [label for label, one in scores.items() if (one != -1).all()]
        # A tool fills its own score with zeros where the experiment does the scoring.
        sound.sort(key=lambda label: label in partners and not (scores[label] == 1).any())
        chosen = sound[0] if sound else own
        if chosen is None or chosen not in scores:
            if likely := sheet.matching(_SCORE):
                sheet.warnings.append(
                    f'Every trial is taken as correct. If the column "{likely[0]}" says otherwise, '
                    f"keep only the right ones, with {mention('keep', f'{likely[0]}=VALUE')}."
                )
            return np.ones(len(answered), dtype=bool)
        sheet.mapping["correct"] = chosen
    label, truth = sheet.require("correct"), sheet.truth("correct")
    in_words = any(word.casefold() in VERDICTS for word in sheet.cells(label).categories)
    if _ERRORS.fullmatch(sheet.keys[label]):
        sheet.warnings.append(f'Trials that are marked in the column "{label}" are the errors.')
        return np.where(np.isnan(truth), answered, truth == int(in_words))
    advice = f"Write 1 or 0 or, if such rows are no trials, use {mention('keep', f'{label}!=')}."
    sheet.refuse(np.isnan(truth) & answered, "correct", f"has no value. {advice}")
    return np.asarray(truth == 1)


def _check_times(
    sheet: Sheet, column: str, rt_s: pd.Series[float], correct: Mask, who: pd.Categorical
) -> None:
    """Stop where a wrong unit would put dissimilarities 1,000 times off, and name wild times.

    One person who is too fast is no reason to stop, since analyses leave them out by name.
    """
    if rt_s.isna().all():
        return
    median, own = rt_s.median(), rt_s.groupby(pd.Series(who), observed=True).median()
    if not sheet.options.rt_unit and (median <= 0.02 or max(median, own.max()) >= 100):
        whose = f' of "{own.idxmax()}"' if 0.02 < median < 100 else ""
        median = own.max() if whose else median
        raise InputError(
            f'{sheet.name}: by the unit of the column "{sheet.require(column)}", the median '
            f"response{whose} takes {median:g} s. If that is the wrong unit, convert the times or "
            f"call the column {'rt_ms' if median > 1 else 'rt_s'}; if it is right, confirm it "
            f"with {mention('rt_unit')}."
        )
    if len(wild := rt_s[correct & ((rt_s > 30 * median) | rt_s.isin(_CODES_S))]):
        slowest = int(wild.index[int(wild.argmax())])
        sheet.warnings.append(
            f"{sheet.place(slowest)}: a correct answer takes {wild.max():g} s, and the "
            f"median {median:g} s. Such times count ({len(wild):,} in all). If they are codes for "
            "no value, empty their cells."
        )


def _reconcile(table: TrialTable) -> TrialTable:
    """One scale for all values, and one spelling each for present and absent."""
    if "rt_s" in table.frame and "dissimilarity" in table.frame:
        raise InputError(
            f"{', '.join(table.files[:5])}: there are both response times and ready-made "
            "dissimilarities. They are on different scales, so give one kind or the other."
        )
    if PRESENT not in table.frame:
        return table
    text = table.frame[PRESENT]
    usual = spellings.commonest(text, lambda one: str(presence_of(pd.Categorical([one]))))
    return table.assigned(**{PRESENT: respelled(text, usual)})


FORMAT = TrialFormat(
    name="search",
    columns={
        "participant": Column("The participant's anonymous name."),
        "target": Column(
            "The item that was the odd one out.", ("target_image", "oddball", "item_a")
        ),
        "distractor": Column(
            "The item that filled the rest of the array.",
            ("distracter", "distractor_image", "item_b"),
        ),
        "correct": Column(
            "Whether the response was right and in time.",
            ("is_correct", "iscorrect", "accuracy", "acc", "corr"),
        ),
        "experiment": Column("The experiment that the trial belongs to."),
        "dissimilarity": Column(
            "A ready-made dissimilarity, in the unit of the imported file.", ("distance",)
        ),
        ready_made.ESTIMATED: Column("Whether that value is one of Popout's estimates."),
    },
    person="participant",
    items=("target", "distractor"),
    identity=("participant", "target", "distractor", "correct", "dissimilarity", "rt_s"),
    help="Give a table with the columns participant, target, distractor and rt_s or rt_ms, and if "
    "you have them correct and experiment. For search slopes, participant, set_size and a time "
    "are enough. An L2_str MATLAB file brings its images with it. "
    "Ready-made dissimilarities may be a square matrix, a table of item_a, item_b and "
    "dissimilarity, or a file from Meadows.",
    read=_read,
    holds_trials=_holds_trials,
    other_columns={
        "similarity": (),
        "set_size": ("setsize", "display_size", "n_items"),
        PRESENT: ("targetpresent", "present", "target_presence", "presence"),
    },
    other_files={".mat": read_matlab},
    reconcile=_reconcile,
)
