"""Every page and API call that reads, starting a session, and a study's slow work, at each size.

    python -m benchmarks.pages [--size SIZE...] [--database postgresql] [--data-dir D] [--all]

It starts `popout serve` on loopback. Each address is timed once, with whatever is not cached yet,
and then as the median of three more requests. During slow work a simulated participant of another
study saves trials, and their longest wait is given.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import Size, add_sizes
from benchmarks.pages import studies
from benchmarks.pages.addresses import WHOSE
from benchmarks.pages.servers import empty_installation
from benchmarks.pages.visitor import Visitor, visiting
from popout.settings import Settings
from popout.storage.tables.studies import Study


@contextmanager
def installation(size: Size, chosen: argparse.Namespace) -> Iterator[Settings]:
    """One that may be changed and thrown away."""
    build = partial(studies.build, size=size, full_records=chosen.full_records)
    with empty_installation(chosen.database) as settings:
        folder = settings.data_dir
        kept = chosen.data_dir and chosen.data_dir / (size + "-full" * chosen.full_records)
        if kept and kept.exists():
            shutil.copytree(kept, folder, dirs_exist_ok=True)
        else:
            build(settings)
            if kept:
                shutil.copytree(folder, kept)
        yield settings


def measure(visitor: Visitor, size: Size, *, show_all: bool) -> None:
    for study in visitor.studies:
        print(f"\n{size}, {study.name}")
        visitor.time_starting(study)  # before anything else has worked out the design
        totals = visitor.call("GET", f"/api/v1/studies/{study.id}/progress?{WHOSE}")
        trials = totals["trials"] + totals["imported_trials"]
        print(f"{trials:,} simulated trials")

        def slow(label: str, work: Callable[[Study], Any], study: Study = study) -> Any:
            return visitor.beside_a_participant(label, partial(work, study))

        analysis_id = slow("the analysis, from the request to the result", visitor.analyse)
        visitor.time_requests(study, analysis_id, show_all=show_all)
        for name in ("reliability", "precision") if study.paradigm == "search" else ("precision",):
            slow(f"{name} so far, to the figure", partial(visitor.figure_so_far, name))
        if totals["trials"]:
            slow("withdrawing one participant", visitor.withdraw)
        slow("deleting the study", visitor.delete)
    print()
    visitor.time_first_block()


def main() -> None:
    """Print the times of each study. A refusal, a failed job or a lost trial ends the run."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--data-dir", type=Path, help="keep SQLite's studies here for the next run")
    parser.add_argument("--full-records", action="store_true", help="rows as long as a browser's")
    parser.add_argument("--all", action="store_true", help="print every address")
    chosen = parser.parse_args()
    if chosen.data_dir and chosen.database != "sqlite":
        parser.error("--data-dir is for SQLite.")
    for size in chosen.size:
        with installation(size, chosen) as settings, visiting(settings) as visitor:
            measure(visitor, size, show_all=chosen.all)


if __name__ == "__main__":
    main()
