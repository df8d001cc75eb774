"""Is a 200 ms image shown for exactly 12 frames, and how far off is the recorded response time?

    python -m benchmarks.timing [--trials 400] [--cell popout/jank/full]...
    python -m benchmarks.timing --mixed    # 1, 2, 3 and 12 frames in one block

A cell is a runner (popout, labjs, jspsych), a load (idle, jank, busy) and a size (window, full).
It takes up to 45 s for each 100 trials, and needs the machine to itself.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, ViewportSize, sync_playwright

from benchmarks.timing.compositor import COLOURS, Showing, showings, tracing
from benchmarks.timing.runners import HERE, JsPsych, LabJs, Logged, Peer, Popout
from tests.browser import chromium
from tests.browser.lab import Lab

RUNNERS: dict[str, type[Popout | Peer]] = {"popout": Popout, "labjs": LabJs, "jspsych": JsPsych}
SIZES = {
    "window": ViewportSize(width=800, height=600),
    "full": ViewportSize(width=1920, height=1080),
}
CELLS = [
    f"{runner}/{load}/{size}"
    for runner, size, load in itertools.product(RUNNERS, SIZES, ("idle", "jank", "busy"))
]
DEFAULT_CELLS = [f"{runner}/{load}/window" for runner in RUNNERS for load in ("idle", "jank")]
MIXED_CELLS = ["popout/jank/full", "labjs/jank/full"]
MIXED_FRAMES, MIXED_TRIALS = (1, 2, 3, 12), 208
ROW = "{:<22} {:>6} {:>10} {:>12} {:>14} {:>8} {:>8}  {}"
HEADINGS = "cell", "trials", "exact", "RT error SD", "RT error mean", "flagged", "missed"


@contextmanager
def busy(cores: int) -> Iterator[None]:
    """Other programs, each of which wants a whole core."""
    programs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def measure(browser: Browser, lab: Lab, cell: str, trials: int, mixed: bool) -> str:
    runner, load, size = cell.split("/")
    cores = (os.cpu_count() or 1) if load == "busy" else 0
    with browser.new_context(viewport=SIZES[size]) as context:
        context.add_init_script(path=HERE / "probe.js")
        page = context.new_page()
        task = RUNNERS[runner](page, lab, trials, MIXED_FRAMES if mixed else (12,))
        with tracing(page, 25 * trials) as events, busy(cores):
            if load == "jank":
                page.evaluate("() => jank()")
            logged = task.run(random.Random(0))
    judged = list(zip(logged, showings(events), strict=True))
    rows = [summarise(cell, judged)]
    for count in MIXED_FRAMES if mixed else ():
        own = [(log, shown) for log, shown in judged if log.frames == count]
        rows.append(summarise(f"  meant for {count}", own))
    if isinstance(task, Popout):
        rows.append(f"  {task.verdict()}")
    return "\n".join(rows)


def summarise(cell: str, trials: list[tuple[Logged, Showing | None]]) -> str:
    """Every trial counts, flagged or not. `missed` are the inexact ones that were not flagged."""
    seen = [(log, shown) for log, shown in trials if shown]
    if any(log.colour != shown.colour for log, shown in seen):
        raise RuntimeError(f"{cell}: the trace and the page disagree about which image was shown")
    errors = [log.rt_ms - (shown.answer_ms - shown.onset_ms) for log, shown in seen]
    frames = [shown.frames if shown else 0 for _, shown in trials]
    inexact = [log for n, (log, _) in zip(frames, trials, strict=True) if n != log.frames]
    return ROW.format(
        cell,
        len(trials),
        f"{1 - len(inexact) / len(trials):.2%}",
        f"{statistics.stdev(errors):.2f} ms",
        f"{statistics.mean(errors):.1f} ms",
        sum(log.flagged for log, _ in trials),
        sum(not log.flagged for log in inexact),
        dict(sorted(Counter(frames).items())),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int)
    parser.add_argument("--mixed", action="store_true")
    parser.add_argument("--cell", action="append", choices=CELLS)
    arguments = parser.parse_args()
    mixed, trials = arguments.mixed, arguments.trials
    cells = arguments.cell or (MIXED_CELLS if mixed else DEFAULT_CELLS)
    trials = (MIXED_TRIALS if mixed else 400) if trials is None else trials
    if trials < 8 or trials % len(COLOURS):
        parser.error(f"--trials must be a multiple of {len(COLOURS)}, and at least 8")
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(Path(folder)) as lab,
        sync_playwright() as playwright,
        chromium.launch(playwright) as browser,
    ):
        print(f"Chromium {browser.version}, headless, 60 Hz")
        print(ROW.format(*HEADINGS, "trials by frames"))
        for cell in cells:
            print(measure(browser, lab, cell, trials, mixed), flush=True)


if __name__ == "__main__":
    main()
