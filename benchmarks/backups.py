"""`popout backup` and `popout restore`, on an installation of simulated studies at each size.

    python -m benchmarks.backups [--size SIZE...] [--full-records]

A backup of SQLite is restored into SQLite and into PostgreSQL, which is then backed up in its turn.
"""

import argparse
import os
import shutil
import sys
import tempfile
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import Size, add_sizes, command_cost, print_row
from benchmarks.pages.studies import build
from popout.operations.archive import MANIFEST, Manifest
from popout.settings import Settings

databases: Any = import_module("tests.backend.databases")


def manifest_of(file: Path) -> Manifest:
    with zipfile.ZipFile(file) as archive:
        return Manifest.model_validate_json(archive.read(MANIFEST))


def time_size(size: Size, folder: Path, postgres_url: str, *, full_records: bool) -> None:
    def run(label: str, command: str, file: str, database_url: str) -> Manifest:
        with patch.dict(os.environ, POPOUT_DATABASE_URL=database_url):
            cost = command_cost(command, folder / file)
        manifest, megabytes = manifest_of(folder / file), (folder / file).stat().st_size / 1e6
        print_row(f"{size}: {label}", cost, f"{manifest.rows:,} rows in {megabytes:,.1f} MB")
        return manifest

    build(Settings(data_dir=folder / "old", database_url=None), size, full_records=full_records)
    first = run("back up SQLite", "backup", "first.zip", f"sqlite:///{folder}/old/popout.db")
    run("restore into SQLite", "restore", "first.zip", f"sqlite:///{folder}/new/popout.db")
    shutil.rmtree(folder / "new")
    run("restore into PostgreSQL", "restore", "first.zip", postgres_url)
    last = run("back up PostgreSQL", "backup", "last.zip", postgres_url)
    if first.rows != last.rows:
        sys.exit(f"{first.rows:,} rows went into PostgreSQL, and {last.rows:,} came out.")


def main() -> None:
    """The CPU and memory are the command's, without PostgreSQL's."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    parser.add_argument(
        "--full-records", action="store_true", help="with the timing that a browser sends"
    )
    chosen = parser.parse_args()
    for size in chosen.size:
        with (
            tempfile.TemporaryDirectory() as folder,
            databases.PostgresServer(durable=True) as server,
        ):
            url = server.create_database()
            time_size(size, Path(folder), url, full_records=chosen.full_records)


if __name__ == "__main__":
    main()
