"""A session's running totals, which are committed together with its trials."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from popout.sessions.scoring import Scored

# A slot's byte holds its highest attempt so far, and two flags.
ATTEMPTS = 0b0011_1111
SETTLED = 0b0100_0000  # it needs no further attempt
USABLE = 0b1000_0000  # it gave a trial that analyses will use

STRUGGLING_SHARE = 0.01
STRUGGLING_MIN_FRAMES = 3600  # a minute at 60 Hz, so that one early stall marks nobody


def flagged(slots: bytes, flag: int) -> NDArray[np.bool_]:
    return np.frombuffer(slots, np.uint8) & flag > 0


@dataclass
class SessionTotals:
    """`sound` trials are of the main phase, and neither spoiled nor overlaps."""

    trials: int = 0
    refused: int = 0
    refused_bytes: int = 0
    made: dict[str, int] = field(default_factory=dict)  # the least that each run must have made
    spoiled: int = 0
    overlaps: int = 0
    dropped_frames: int = 0  # trials with any
    frames: int = 0  # of the trials that the participant did not disturb
    frames_missed: int = 0
    practice: int = 0
    practice_unscored: int = 0
    practice_correct: int = 0
    sound: int = 0
    unscored: int = 0  # sound, with no right answer
    correct: int = 0
    correct_rt_ms: float = 0
    unscored_answers: int = 0
    unscored_rt_ms: float = 0
    unanswered: int = 0
    too_fast: int = 0
    block: int = 0
    refresh_hz: float | None = None

    @classmethod
    def total(cls, stored: list[dict[str, Any]]) -> SessionTotals:
        """The sum of several sessions' counts."""
        names = [each.name for each in fields(cls) if each.type in (int, float)]
        sums: dict[str, Any] = {name: sum(one.get(name, 0) for one in stored) for name in names}
        return cls(**sums)

    @property
    def missing(self) -> int:
        """Trials known to have been made, of which nothing has arrived."""
        return max(0, sum(self.made.values()) - self.trials - self.refused)

    @property
    def scored(self) -> int:
        return self.sound - self.unscored

    @property
    def accuracy(self) -> float | None:
        return _share(self.correct, self.scored)

    @property
    def practice_accuracy(self) -> float | None:
        return _share(self.practice_correct, self.practice - self.practice_unscored)

    @property
    def mean_rt_s(self) -> float | None:
        """Over the answers that were not wrong."""
        total_ms = self.correct_rt_ms + self.unscored_rt_ms
        return _share(total_ms / 1000, self.correct + self.unscored_answers)

    @property
    def missed_frame_share(self) -> float | None:
        return _share(self.frames_missed, self.frames)

    @property
    def struggling(self) -> bool:
        """A computer that misses this many frames also loses some where no page can see it."""
        return self.frames_missed > STRUGGLING_SHARE * max(self.frames, STRUGGLING_MIN_FRAMES)

    def expect(self, run: int, count: int) -> None:
        self.made[str(run)] = max(count, self.made.get(str(run), 0))

    def add(self, trial: Scored, slots: bytearray) -> None:
        """Count a new trial, and set its `overlap`."""
        row, before = trial.row, slots[trial.row["slot"]]
        row["overlap"] = bool(before & SETTLED) or row["attempt"] <= before & ATTEMPTS
        counts = not (row["overlap"] or row["spoiled"])
        slots[row["slot"]] = (
            before & ~ATTEMPTS
            | max(row["attempt"], before & ATTEMPTS)
            | (SETTLED if trial.settles else 0)
            | (USABLE if counts and trial.usable else 0)
        )
        self.expect(row["run"], row["seq"] + 1)
        self.trials += 1
        self.spoiled += bool(row["spoiled"])
        self.overlaps += row["overlap"]
        self.block = max(self.block, row["block"])
        if trial.timing:
            self.dropped_frames += trial.timing["dropped_frames"] > 0
            self.refresh_hz = trial.timing["refresh_hz"]
            if row["spoiled"] in ("", "dropped_frames"):
                self.frames += sum(phase["frames"] for phase in trial.timing["phases"])
                self.frames_missed += trial.timing["dropped_frames"]
        if counts and row["phase"] == "practice":
            self.practice += 1
            self.practice_unscored += row["correct"] is None
            self.practice_correct += bool(row["correct"])
        elif counts and row["phase"] == "main":
            self.sound += 1
            if row["correct"]:
                self.correct += 1
                self.correct_rt_ms += row["rt_ms"]
            elif row["correct"] is None:
                self.unscored += 1
                self.unscored_answers += row["rt_ms"] is not None
                self.unscored_rt_ms += row["rt_ms"] or 0
            self.unanswered += row["response"] is None
            self.too_fast += row["too_fast"]


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
