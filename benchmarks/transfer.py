"""Importing and exporting simulated trials, against the target of 100,000 a second.

    python -m benchmarks.transfer [--size SIZE...] [--trials imported collected]
                                  [--through command rest page] [--layout LAYOUT...]

Each figure is of Popout's own processes, on a new SQLite file: a command from its start to its
end, or `popout serve` with its worker. Collected search trials are as long as a browser's,
though all have one layout, so they compress faster.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

import httpx
import pyarrow.parquet as pq
import sqlalchemy as sa

from benchmarks import inputs
from benchmarks.measuring import Cost, Size, add_sizes, command_cost, measured, print_row
from benchmarks.pages import studies
from benchmarks.pages.servers import served
from popout import read_trials
from popout.accounts.service import command_line_account
from popout.settings import Settings
from popout.storage.migrate import open_storage
from popout.storage.tables.studies import Study
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study
from popout.trials.exports.options import Layout, TableFormat
from popout.trials.exports.service import offers
from popout.trials.query import count_trials

LAYOUTS = (*get_args(TableFormat), "tidy", "bids", "psych-ds", "model-vs-human")
_SIMULATE = {"search": inputs.search_trials, "recognition": inputs.recognition_trials}


@dataclass(frozen=True)
class Interface:
    name: str
    send: Callable[[int, Path], Cost]
    fetch: Callable[[int, Layout, Path], Cost]


@contextmanager
def interface(name: str, folder: Path) -> Iterator[Interface]:
    """One way into the installation in `folder`."""
    data_dir = f"--data-dir={folder}"
    if name == "command":
        yield Interface(
            name,
            lambda study, file: command_cost("import", study, file, data_dir),
            lambda study, layout, out: command_cost(
                "export", study, "--participants=all", "--format", layout, "--out", out, data_dir
            ),
        )
        return
    with served(Settings(data_dir=folder, database_url=None)) as (http, _, _):
        yield Interface(name, *(partial(_cost, one, http, name) for one in (_send, _fetch)))


def _cost(work: Callable[..., None], *arguments: object) -> Cost:
    return measured(partial(work, *arguments), children_only=True)[1]


def _send(http: httpx.Client, through: str, study: int, path: Path) -> None:
    with path.open("rb") as file:
        if through == "rest":
            address = f"/api/v1/studies/{study}/imports"
            http.post(address, files={"files": file}, data={"commit": "true"}).raise_for_status()
        else:
            preview = http.post(f"/studies/{study}/import", files={"files": file})
            address = f"{preview.headers['location']}/commit"
            http.post(address, follow_redirects=True).raise_for_status()


def _fetch(http: httpx.Client, through: str, study: int, layout: Layout, out: Path) -> None:
    route = "trials" if layout in get_args(TableFormat) else layout
    rest = f"/api/v1/studies/{study}/exports/{route}?format={layout}&"
    address = rest if through == "rest" else f"/studies/{study}/export/{layout}?"
    with http.stream("GET", f"{address}participants=all") as response, out.open("wb") as file:
        file.writelines(response.raise_for_status().iter_bytes())


def report(label: str, way: Interface, cost: Cost, trials: int) -> None:
    print_row(f"{label}, {way.name}", cost, f"{trials / cost.seconds:10,.0f} a second")


def export_all(
    way: Interface, study: Study, layouts: Sequence[Layout], folder: Path, trials: int
) -> Path:
    """Time each layout, and leave a Parquet export to be checked."""
    kept = folder / "kept.parquet"
    for layout in dict.fromkeys([*layouts, "parquet"]):
        if offers(study, layout):
            out = kept if layout == "parquet" else folder / "export"
            report(f"export {layout}", way, way.fetch(study.id, layout, out), trials)
    return kept


def imported(size: Size, ways: Sequence[str], layouts: Sequence[Layout], folder: Path) -> None:
    for paradigm, simulate in _SIMULATE.items():
        file = folder / "trials.csv"
        simulate(size).to_csv(file, index=False, float_format="%.4f")
        given = read_trials(file, paradigm)
        rows = len(given.frame)
        print(f"\n{rows:,} {paradigm} trials in {file.stat().st_size / 1e6:,.0f} MB of CSV")
        for name in ways:
            settings = Settings(data_dir=folder / f"{paradigm}-{name}", database_url=None)
            with closing(open_storage(settings)) as storage, storage.transaction() as db:
                wanted = StudyIn(name="Simulated", paradigm=paradigm)
                study = create_study(db, command_line_account(db), wanted)
            with interface(name, settings.data_dir) as way:
                for label in ("import", "import again"):
                    report(label, way, way.send(study.id, file), rows)
                kept = export_all(way, study, layouts, folder, rows)
            if read_trials(kept, paradigm).digest != given.digest:
                sys.exit("The export differs from the file that was imported.")


def collected(size: Size, ways: Sequence[str], layouts: Sequence[Layout], folder: Path) -> None:
    settings = Settings(data_dir=folder / "collected", database_url=None)
    studies.build(settings, size, full_records=True)
    with closing(open_storage(settings)) as storage, storage.session() as db:
        counts = {study: count_trials(db, study, "all") for study in db.scalars(sa.select(Study))}
    for study, trials in counts.items():
        if not trials:
            continue
        print(f"\n{trials:,} collected {study.paradigm} trials")
        for name in ways:
            with interface(name, settings.data_dir) as way:
                kept = export_all(way, study, layouts, folder, trials)
            if (rows := pq.read_metadata(kept).num_rows) != trials:
                sys.exit(f"The export has {rows:,} trials.")


def main() -> None:
    kinds, ways = {"imported": imported, "collected": collected}, ("command", "rest", "page")
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    parser.add_argument("--trials", nargs="+", choices=kinds, default=list(kinds))
    parser.add_argument("--through", nargs="+", choices=ways, default=ways[:2])
    parser.add_argument("--layout", nargs="+", choices=(*LAYOUTS, "rsatoolbox"), default=LAYOUTS)
    chosen = parser.parse_args()
    for size in chosen.size:
        for kind in chosen.trials:
            with tempfile.TemporaryDirectory() as folder:
                kinds[kind](size, chosen.through, chosen.layout, Path(folder))


if __name__ == "__main__":
    main()
