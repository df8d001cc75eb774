"""How long a trial waits to be saved while something heavy goes on, and how long takeovers take.

    python -m benchmarks.operations [--rows 850000] [--database sqlite postgresql]

It starts `popout serve` on loopback. Eight simulated participants save trials throughout, while
simulated trials are imported, analysed and backed up. In the end the worker is killed in mid-job.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.pages.servers import empty_installation, served
from popout.storage.database import Storage
from popout.storage.tables.jobs import Job, JobStatus
from popout.storage.tables.studies import Study

crowds: Any = import_module("tests.backend.crowd")
processes: Any = import_module("tests.backend.processes")
samples: Any = import_module("tests.backend.samples")


def simulated_trials(rows: int) -> bytes:
    rng = np.random.default_rng(0)
    target = rng.integers(150, size=rows)
    distractor = (target + rng.integers(1, 150, size=rows)) % 150
    columns = {"participant": np.arange(rows) // 2000, "target": target, "distractor": distractor}
    frame = pd.DataFrame(columns | {"rt_s": rng.lognormal(0, 0.4, rows).round(4)})
    return frame.to_csv(index=False).encode()


def analyse(
    client: httpx.Client, study: str, meanwhile: Callable[[int], None] | None = None
) -> None:
    job = client.post(f"{study}/analyses", json={"name": "search"}).raise_for_status().json()
    if meanwhile:
        meanwhile(job["id"])
    while not job["finished_at"]:
        time.sleep(0.5)
        job = client.get(f"{study}/analyses/{job['id']}").json()
    if job["status"] != "done":
        sys.exit(job["message"])


def takeover_s(storage: Storage, server_pid: int, job_id: int) -> float:
    """From `kill -9` of the worker to the job's running on the one that replaces it."""

    def is_running(crashes: int) -> bool:
        with storage.session() as db:
            job = db.get_one(Job, job_id)
        return job.status is JobStatus.RUNNING and job.crashes == crashes

    processes.eventually(lambda: is_running(0))
    (worker,) = psutil.Process(server_pid).children()
    worker.kill()
    began = time.monotonic()
    processes.eventually(lambda: is_running(1))
    return time.monotonic() - began


def measure(database: str, trials: bytes) -> None:
    with empty_installation(database) as settings, served(settings) as (client, storage, pid):
        url = settings.database.render_as_string(hide_password=False)
        live = samples.create_study(
            client, samples.shapes(60), status="open", settings={"practice_trials": 0}
        )
        with storage.session() as db:
            row = db.get_one(Study, live["id"])
        made = client.post("/api/v1/studies", json={"name": "Simulated", "paradigm": "search"})
        study = f"/api/v1/studies/{made.json()['id']}"
        upload = {"files": ("simulated.csv", trials)}
        backup = ["env", f"POPOUT_DATABASE_URL={url}", sys.executable, "-m", "popout", "backup"]
        tasks: dict[str, Callable[[], object]] = {
            "nothing": lambda: time.sleep(3),
            "import": lambda: client.post(
                f"{study}/imports", files=upload, data={"commit": "true"}
            ).raise_for_status(),
            "analysis": lambda: analyse(client, study),
            "backup": lambda: subprocess.check_output([*backup, settings.data_dir / "popout.zip"]),
        }
        for name, task in tasks.items():
            with crowds.Crowd(str(client.base_url), row, 8) as crowd:
                began, before = time.monotonic(), len(crowd.waits_s)
                task()
                took = time.monotonic() - began
            crowd.check_stored(storage)
            waits = 1000 * np.percentile(crowd.waits_s[before:], [50, 99, 100])
            figures = "".join(f"{figure:12.1f}" for figure in (took, *waits))
            print(f"{database:12}{name:12}{figures}{len(crowd.failures):12}")

        def report_takeover(job_id: int) -> None:
            waited = takeover_s(storage, pid, job_id)
            print(f"{database:12}{'takeover':12}{waited:12.1f}")

        analyse(client, study, report_takeover)


def main() -> None:
    """Print a row for each task. A lost or doubled trial, or a failed analysis, ends the run."""
    parser = argparse.ArgumentParser(description=__doc__)
    both = ["sqlite", "postgresql"]
    parser.add_argument("--rows", type=int, default=850_000)
    parser.add_argument("--database", nargs="+", choices=both, default=both)
    chosen = parser.parse_args()
    trials = simulated_trials(chosen.rows)
    titles = ("took (s)", "median (ms)", "p99 (ms)", "worst (ms)", "errors")
    print(f"{'database':12}{'during':12}" + "".join(f"{title:>12}" for title in titles))
    for database in chosen.database:
        measure(database, trials)


if __name__ == "__main__":
    main()
