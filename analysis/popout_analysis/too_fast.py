"""Answers that came too soon to be a response to the stimulus, and the people who often give them.

Monitoring and every analysis judge by the rules here.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.parts import Part
from popout_analysis.stats.arrays import Bools, Ints
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.mentions import mention
from popout_stimuli.options import Options, option

MIN_RT_MS = 150
PARTICIPANT, ANSWER = "participant often too fast", "too fast"  # reasons for leaving a trial out
_NO_TIME_MS = 1


def is_too_fast(rt_ms: Any, min_rt_ms: Any) -> Any:
    """For numbers or arrays. NaN, which is no answer, is not too fast."""
    return rt_ms < min_rt_ms


def is_often_too_fast(too_fast: Any, trials: Any) -> Any:
    """Whether over a tenth of someone's sound trials were answered too fast."""
    return 10 * too_fast > trials


class TooFastOptions(Options):
    """What becomes of answers that came too soon."""

    min_rt_ms: float | None = option(
        None,
        "A sooner answer is too fast, and anyone with over a tenth of such answers is left out. "
        f"By default the study's own limit, or {MIN_RT_MS}. At 0, no one is left out.",
        title="Fastest plausible answer (ms)",
        ge=0,
        le=5000,
    )
    drop_too_fast: bool = option(
        False, "Also leave out everyone else's too-fast answers.", title="Drop too-fast answers"
    )


@dataclass(frozen=True)
class FastAnswers:
    """`left_out` has the rows of the table of trials, by reason."""

    left_out: dict[str, Bools]
    participants: dict[str, tuple[int, int]]  # those left out: their fast answers, and trials
    others: int  # everyone else's fast answers
    limit: str

    def in_rows(self, rows: Ints) -> FastAnswers:
        """For a part of the table, whose people were judged on the whole."""
        return replace(self, left_out={why: own[rows] for why, own in self.left_out.items()})

    def notes(self) -> Part:
        """The people by name, and the count of the other answers."""
        warnings, dropped = [], int(self.left_out[ANSWER].sum())
        if self.participants:
            names = (f"{who} ({n:,} of {of:,})" for who, (n, of) in self.participants.items())
            warnings.append(
                f"Left out, with over a tenth of their answers sooner than {self.limit}: "
                f"{', '.join(names)}. To keep them, use {mention('min_rt_ms', 0)}."
            )
        if (kept := self.others - dropped) > 0:
            warnings.append(
                f"Answers sooner than {self.limit} that were not left out for it: {kept:,}. "
                f"To leave them out, use {mention('drop_too_fast', True)}."
            )
        found = {"participants": list(self.participants), "other_answers": self.others}
        return Part(summary={"too_fast": found}, warnings=tuple(warnings))


def fast_answers(
    trials: pd.DataFrame, who: str, judged: Bools, options: TooFastOptions, *, keep_zero: bool
) -> FastAnswers:
    """Judge the people in the column `who` on the rows `judged`: their sound, main trials.

    A trial's own limit is in `min_rt_ms`, if there is such a column. Unless `keep_zero`, an answer
    at 0 ms is always left out, as it must be from a mean whose reciprocal is wanted.
    """
    numbers = trials.reindex(columns=["rt_s", "min_rt_ms"]).astype(float)
    limits = numbers["min_rt_ms"].fillna(MIN_RT_MS).to_numpy()
    if options.min_rt_ms is not None:
        limits = np.full(len(trials), options.min_rt_ms)
    rt_ms = np.round(1000 * numbers["rt_s"].to_numpy(), 6)
    fast = judged & is_too_fast(rt_ms, limits)
    people, gone = dict[str, tuple[int, int]](), np.zeros(len(trials), dtype=bool)
    if fast.any():
        person, names = pd.factorize(trials[who])
        hasty, total = (np.bincount(person[rows], minlength=len(names)) for rows in (fast, judged))
        often = is_often_too_fast(hasty, total)
        counts = zip(hasty[often].tolist(), total[often].tolist(), strict=True)
        people = dict(zip(map(str, names[often]), counts, strict=True))
        gone = judged & often[person]
    others = fast & ~gone
    dropped = others if options.drop_too_fast else np.zeros_like(others)
    if not keep_zero:
        dropped = dropped | (judged & ~gone & is_too_fast(rt_ms, _NO_TIME_MS))
    return FastAnswers(
        left_out={PARTICIPANT: gone, ANSWER: dropped},
        participants={name: people[name] for name in sorted(people, key=natural_order)},
        others=int(others.sum()),
        limit=" or ".join(f"{limit:g} ms" for limit in np.unique(limits[fast])),
    )
