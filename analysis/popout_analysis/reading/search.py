"""Search trials."""

import re
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from popout_analysis.reading import ready_made, times
from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.header import FLAGS, PERSON, Aliases
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import same_text
from popout_stimuli.errors import InputError
from popout_stimuli.tables.spool import Spool

COLUMNS: Aliases = {
    "participant": PERSON,
    "target": ("target_image", "oddball", "item_a"),
    "distractor": ("distracter", "distractor_image", "item_b"),
    **times.TIME_COLUMNS,
    "correct": ("is_correct", "accuracy", "acc", "corr"),
    "experiment": (),
    "dissimilarity": ("distance",),
    "similarity": (),
    **dict.fromkeys((*FLAGS, "excluded"), ()),
}
_SCORE = re.compile(r"corr|error|accura|\bhit\b", re.IGNORECASE)


def holds_trials(sheet: Sheet) -> bool:
    """Whether a table met in a folder is meant as search data, even if a column is missing."""
    timed = any(map(sheet.has, times.TIME_COLUMNS))
    found = sum((sheet.has("participant"), sheet.has("target"), sheet.has("distractor"), timed))
    return found >= 3 or (timed and sheet.has("target")) or ready_made.is_ready_made(sheet)


def read(sheet: Sheet, spool: Spool) -> TrialBlocks:
    """The trials, or ready-made dissimilarities, of one table."""
    if ready_made.is_ready_made(sheet):
        return ready_made.read(sheet, spool)
    if not any(map(sheet.has, COLUMNS)) and "(column 1)" in sheet.table:
        raise InputError(
            f"{sheet.name} is no table of trials, nor a square matrix, whose first column and "
            "header must name the same items."
        )
    sheet.require("target")
    sheet.require("distractor")
    column = times.time_column(sheet) or sheet.require("rt_s")
    trials = sheet.read(partial(_trials, column=column), spool)
    if not sheet.options.rt_unit:
        _check_unit(sheet, column, trials)
    return trials


def _trials(sheet: Sheet, column: str) -> dict[str, Any]:
    sheet.leave_out_screens("target", "distractor")
    same = same_text(sheet.text("target"), sheet.text("distractor"))
    sheet.leave_out(same, "the target is the distractor", warn=True)

    rt_s = times.seconds(sheet, column)
    correct = _correct(sheet, column, rt_s)
    zero = rt_s == 0  # on a trial that is not correct, this is how E-Prime writes no answer
    sheet.refuse(zero & correct, column, "is zero. Correct it, or leave it empty for no answer.")
    rt_s = np.where(zero, np.nan, rt_s)
    untimed = np.isnan(rt_s) & correct
    sheet.leave_out(untimed, "no response time", warn=True)
    return {
        "participant": sheet.people("participant"),
        "target": sheet.text("target"),
        "distractor": sheet.text("distractor"),
        "rt_s": rt_s[~untimed],
        "correct": correct[~untimed],
        **sheet.optional(["experiment"]),
    }


def _correct(sheet: Sheet, time_column: str, rt_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    if not sheet.has("correct") and "correct" not in sheet.options.mapping():
        scored = sheet.require(time_column).removesuffix(".rt") + ".corr"  # as PsychoPy pairs them
        if scored not in sheet.table:
            if likely := [label for label in sheet.table.columns if _SCORE.search(label)]:
                sheet.warn(
                    f'Every trial is taken as correct. If the column "{likely[0]}" says otherwise, '
                    "give it with --column correct=NAME, or filter by it with --keep."
                )
            return np.ones(len(rt_s), dtype=bool)
        sheet.mapping["correct"] = scored
    truth = sheet.truth("correct")
    sheet.refuse(np.isnan(truth) & (rt_s > 0), "correct", "has no value. Write 1 or 0.")
    correct: NDArray[np.bool_] = truth == 1
    return correct


def _check_unit(sheet: Sheet, column: str, trials: TrialBlocks) -> None:
    """Stop where a mislabelled unit would make every dissimilarity 1,000 times off."""
    median = trials.median_rt_s()
    if median is not None and not 0.02 < median < 100:
        raise InputError(
            f'{sheet.name}: by the unit of the column "{sheet.require(column)}", the median '
            f"response takes {median:g} s. If that is the wrong unit, call the column "
            f"{'rt_ms' if median > 1 else 'rt_s'}; if it is right, confirm it with --rt-unit."
        )
