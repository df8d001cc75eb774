"""Every page and paged API call, and starting a session, in a study of the search paper's size.

    python -m benchmarks.pages [--participants 269] [--database sqlite] [--data-dir D]

Each simulated participant makes about 3,200 trials, on a share of 26,675 pairs of 2,801 images.
With --data-dir the SQLite database is kept, so that `popout serve` can show it.
"""

import argparse
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from fastapi.testclient import TestClient
from PIL import Image

from popout.accounts import credentials
from popout.accounts.service import command_line_account
from popout.accounts.tables import CredentialKind
from popout.domains import domain_modules
from popout.jobs.execution import execute
from popout.sessions.simulation import simulate_participants
from popout.settings import Settings
from popout.stimulus_sets.store import save_set
from popout.storage.database import Storage
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study
from popout.studies.tables import Status, Study
from popout.trials.export import iter_trials
from popout.trials.query import fingerprint, study_trials
from popout.web.app import create_app
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

databases: Any = import_module("tests.backend.databases")

PAIRS = {"choose": "sample", "sample_size": 26_675, "per_participant": 1540, "anchors": 50}
QUERY = "kind=simulated&participants=simulated&sort=dissimilarity"
NOT_PAGED = r"/(exports|download|reliability)"
WIDTH = 72


def simulated_study(storage: Storage, participants: int) -> Study:
    with storage.transaction() as db:
        kept: Study | None = db.scalar(sa.select(Study).order_by(Study.id))
        if kept:
            return kept
        rng, owner = np.random.default_rng(0), command_line_account(db)
        noise = (rng.integers(256, size=(2, 2), dtype=np.uint8) for _ in range(2801))
        files = {f"{n:04}.png": encode_png(Image.fromarray(one)) for n, one in enumerate(noise)}
        stimuli = StimulusSet.from_files(files, background=(0, 0, 0))
        wanted = StudyIn(
            name="Simulated search at the paper's scale",
            paradigm="search",
            settings={"pairs": PAIRS},
            stimulus_set_id=save_set(
                db, stimuli, name="Noise", owner_id=owner.id, source="Drawn"
            ).id,
            status=Status.OPEN,
        )
        study = create_study(db, owner, wanted)
    simulate_participants(storage, study.id, participants)
    return study


def report(label: str, work: Callable[[], object], repeats: int = 5) -> None:
    times = []
    for _ in range(repeats):
        began = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    wall, cpu = 1000 * np.median(times, axis=0)
    print(f"{label:{WIDTH}}{wall:10.0f}{cpu:10.0f}")


def addresses(study: Study, analysis_id: int) -> dict[str, str]:
    """Every page and API call that reads something of this installation, by its pattern."""
    known = {"study_id": study.id, "stimulus_set_id": study.stimulus_set_id, "table": "pairs"}
    known |= {"analysis_id": analysis_id, "session_id": 1, "item_id": 1, "code": study.code}
    found = {}
    for prefix, modules in [("", domain_modules("pages")), ("/api/v1", domain_modules("api"))]:
        for route in (route for module in modules for route in module.router.routes):
            fillable = "GET" in route.methods and route.param_convertors.keys() <= known.keys()
            if fillable and not re.search(NOT_PAGED, route.path):
                found[prefix + route.path] = f"{prefix}{route.path.format(**known)}?{QUERY}"
    return found


def fetch(client: TestClient, url: str) -> None:
    client.get(url).raise_for_status()


def measure(client: TestClient, storage: Storage, study: Study) -> None:
    with storage.transaction() as db:
        _, token = credentials.issue(db, command_line_account(db), CredentialKind.API_TOKEN)
    client.headers["Authorization"] = f"Bearer {token}"
    api = f"/api/v1/studies/{study.id}"
    trials = client.get(f"{api}/progress?kind=simulated").json()["trials"]
    print(f"{f'{trials:,} simulated trials':{WIDTH}}{'ms':>10}{'CPU ms':>10}")
    wanted = {"name": "search", "participants": "simulated"}
    analysis_id = client.post(f"{api}/analyses", json=wanted).json()["id"]
    report("the worker's search analysis", lambda: execute(storage, analysis_id), 1)
    for pattern, url in addresses(study, analysis_id).items():
        report(f"GET {pattern}", partial(fetch, client, url))
    report("reliability so far, uncached", partial(fetch, client, f"{api}/reliability?{QUERY}"), 1)

    def start() -> None:
        link = client.post(f"{api}/links", json={"purpose": "preview"}).json()[0]["url"]
        arrival = {"consent_version": "1", "key": link.partition("#key=")[2]}
        own = client.post(f"/api/v1/participate/{study.code}/sessions", json=arrival).json()
        headers = {"Authorization": f"Bearer {own['token']}"}
        client.post("/api/v1/session/runs", json={}, headers=headers).raise_for_status()

    report("make a link, start a session, get its plan", start)
    with storage.snapshot() as db:
        counts = []
        report("fingerprint", lambda: fingerprint(db, study.id, "simulated"))
        report(
            "all trials, for an analysis",
            lambda: counts.append(len(study_trials(db, study, "simulated").frame)),
            1,
        )
        report(
            "all trials, for an export",
            lambda: counts.append(sum(map(len, iter_trials(db, study, "simulated")))),
            1,
        )
    if counts != [trials] * 2:
        sys.exit(f"The tallies count {trials:,} trials, and the table holds {counts}.")


def main() -> None:
    """Print the time of each page and query."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=269)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--data-dir", type=Path)
    chosen = parser.parse_args()
    with ExitStack() as stack:
        folder, url = (
            chosen.data_dir or Path(stack.enter_context(tempfile.TemporaryDirectory())),
            None,
        )
        if chosen.database == "postgresql":
            url = stack.enter_context(databases.PostgresServer()).create_database()
        app = create_app(Settings(data_dir=folder, database_url=url))
        client = stack.enter_context(TestClient(app))
        measure(client, app.state.storage, simulated_study(app.state.storage, chosen.participants))


if __name__ == "__main__":
    main()
