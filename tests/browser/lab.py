"""A real server process on SQLite, with studies of plain squares that are known by their colour."""

import json
import os
import subprocess
import sys
import time

import httpx
import pandas as pd
import sqlalchemy as sa
from PIL import Image

from popout.accounts import credentials
from popout.settings import Settings
from popout.stimulus_sets.store import save_set
from popout.storage.migrate import open_storage
from popout.storage.tables.accounts import Account, CredentialKind
from popout.storage.tables.sessions import SessionRun, StudySession
from popout.storage.tables.studies import Status, Study
from popout.storage.tables.trials import Trial
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.backend.databases import free_port

CATEGORIES = ["moss", "sea", "sand", "plum"]
BRISK = {"fixation_ms": 0, "intertrial_ms": 0, "feedback_ms": 0}
DEFAULTS = {
    "search": BRISK | {"practice_trials": 0, "timeout_ms": 120_000},
    "recognition": BRISK | {"practice_blocks": 0, "test_blocks": 1, "response_ms": 120_000},
}
PLAIN_DISPLAY = {"calibration": "none", "fullscreen": False, "min_scale": 0.1}
BLUE = 201
"""Every square has this much blue, and nothing else on the screen has."""


def item_name(number: int) -> str:
    return f"item{number:04}.png"


def item_of(red: int, green: int) -> str:
    return item_name(red // 5 + 50 * (green // 5))


def category_of(item: str) -> str:
    return CATEGORIES[int(item[4:8]) % len(CATEGORIES)]


def squares(count: int) -> StimulusSet:
    files = {
        item_name(n): encode_png(Image.new("RGB", (32, 32), (n % 50 * 5, n // 50 * 5, BLUE)))
        for n in range(count)
    }
    items = pd.DataFrame({"item": list(files), "category": map(category_of, files)})
    return StimulusSet.from_files(files, items=items, background=(0, 0, 0))


class Lab:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.storage = open_storage(Settings(data_dir=folder, database_url=None))
        with self.storage.transaction() as db:
            self.admin = Account(email="admin@example.org", name="admin", is_admin=True)
            _, token = credentials.issue(db, self.admin, CredentialKind.API_TOKEN, "tests")
        self.headers = {"Authorization": f"Bearer {token}"}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.storage.close()

    def start(self):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("POPOUT_")}
        command = [sys.executable, "-m", "uvicorn", "--factory", "popout.app:create_app"]
        self.server = subprocess.Popen(
            [*command, "--port", str(self.port), "--log-level", "warning"],
            env=environment | {"POPOUT_DATA_DIR": str(self.folder)},
        )
        while True:
            assert self.server.poll() is None, "The server failed to start"
            try:
                httpx.get(f"{self.url}/healthz", timeout=60, trust_env=False).raise_for_status()
                return
            except httpx.ConnectError:
                time.sleep(0.1)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def study(self, paradigm, stimuli, *, display=None, recruiting=None, **settings):
        """An open study, as quick as can be unless `settings` say otherwise."""
        settings = DEFAULTS[paradigm] | settings | {"display": PLAIN_DISPLAY | (display or {})}
        with self.storage.transaction() as db:
            stored = save_set(db, stimuli, name="Squares", owner_id=self.admin.id, source="A test")
            study = Study(
                name="Coloured squares",
                paradigm=paradigm,
                status=Status.OPEN,
                stimulus_set=stored,
                settings=settings,
                recruiting=recruiting or {},
                seed=1,
            )
            db.add(study)
        return study

    def link(self, study):
        return f"{self.url}/s/{study.code}"

    def _rows(self, table, study, *order):
        query = sa.select(table.__table__).select_from(table)
        if table is not StudySession:
            query = query.join(StudySession)
        with self.storage.session() as db:
            rows = db.execute(query.where(StudySession.study_id == study.id).order_by(*order))
            return [dict(row) for row in rows.mappings()]

    def sessions(self, study):
        return self._rows(StudySession, study, StudySession.id)

    def runs(self, study):
        return self._rows(SessionRun, study, SessionRun.session_id, SessionRun.run)

    def trials(self, study):
        """The stored rows in the order of running, with their details unpacked."""
        rows = self._rows(Trial, study, Trial.session_id, Trial.run, Trial.seq)
        return [row | json.loads(row["details"]) | json.loads(row["facts"]) for row in rows]

    def wait_for_trials(self, study, count):
        deadline = time.monotonic() + 60
        while len(trials := self.trials(study)) < count:
            assert time.monotonic() < deadline, f"{len(trials)} of {count} trials arrived"
            time.sleep(0.05)
        return trials
