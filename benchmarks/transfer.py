"""Importing and exporting trials, against the target of 100,000 a second.

    python -m benchmarks.transfer [--trials N]

The trials are simulated, and the database is a new SQLite file. While the import runs, another
thread commits small writes as participants' trials would, and reports its longest wait.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

from benchmarks.measuring import peak_bytes
from popout.accounts.service import command_line_account
from popout.exports import service as exports
from popout.imports import service as imports
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.migrate import open_storage
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study
from popout.studies.tables import Study
from popout_analysis.reading import read_trials
from popout_stimuli.tables import csv_bytes

LAYOUTS: tuple[exports.Layout, ...] = ("csv", "jsonl", "parquet", "tidy", "bids")
_BLOCK = 50_000


def write_trials(path: Path, count: int) -> None:
    """Trials of 269 participants on 2,801 items, written in blocks to keep the peak memory low."""
    rng = np.random.default_rng(0)
    items = np.array([f"{number:04}.png" for number in range(2801)])
    with path.open("wb") as file:
        for start in range(0, count, _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, count))
            target = rng.integers(len(items) - 10, size=len(rows))
            block = {
                "participant": np.char.add("s", (rows * 269 // count).astype(str)),
                "target": items[target],
                "distractor": items[target + rng.integers(1, 11, size=len(rows))],
                "rt_s": rng.lognormal(0, 0.5, len(rows)).round(6),
            }
            file.write(csv_bytes(pd.DataFrame(block), header=start == 0))


@contextmanager
def timed(label: str, count: int) -> Iterator[None]:
    start, cpu = time.perf_counter(), time.process_time()
    yield
    took_s, cpu_s = time.perf_counter() - start, time.process_time() - cpu
    peak_mb = peak_bytes() / 2**20
    print(f"{label:<16}{took_s:8.2f}{cpu_s:8.2f}{count / took_s:14,.0f}{peak_mb:12,.0f}")


def longest_wait_s(storage: Storage, stop: threading.Event) -> float:
    longest = 0.0
    while not stop.wait(0.01):
        start = time.perf_counter()
        with storage.transaction() as db:
            db.execute(sa.update(Study).values(description=str(start)))
        longest = max(longest, time.perf_counter() - start)
    return longest


def run(folder: Path, storage: Storage, count: int) -> bool:
    """Print the table, and say whether the export holds the trials that were imported."""
    write_trials(folder / "in.csv", count)
    print(f"{count:,} trials\n{'':<16}{'s':>8}{'CPU s':>8}{'trials/s':>14}{'peak MB':>12}")
    with timed("before", 0), storage.transaction() as db:
        account = command_line_account(db)
        study = create_study(db, account, StudyIn(name="Simulated", paradigm="search"))
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool, storage.session() as db:
        wait = pool.submit(longest_wait_s, storage, stop)
        try:
            with timed("import csv", count):
                study = db.get_one(Study, study.id)
                table = read_trials(folder / "in.csv", "search")
                imports.commit(db, account, study, imports.stage(db, study, table))
        finally:
            stop.set()
    for layout in LAYOUTS:
        with timed(f"export {layout}", count), storage.snapshot() as snapshot:
            with storage.transaction() as db:
                made = exports.export(
                    db, snapshot, account, study.id, layout, exports.ExportOptions()
                )
            with (folder / f"out.{layout}").open("wb") as file:
                file.writelines(made.content)
    print(f"The longest that another write waited during the import: {wait.result() * 1000:.0f} ms")
    return read_trials(folder / "out.csv", "search").digest == table.digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=850_000)
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(data_dir=Path(scratch), database_url=None)
        with closing(open_storage(settings)) as storage:
            if not run(Path(scratch), storage, parser.parse_args().trials):
                sys.exit("The export differs from the import.")


if __name__ == "__main__":
    main()
