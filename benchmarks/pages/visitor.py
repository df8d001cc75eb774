"""Timing what an administrator and a participant ask of a real server."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import sqlalchemy as sa

from benchmarks import drawing
from benchmarks.measuring import measured, print_row, timed
from benchmarks.pages.addresses import WHOSE, addresses
from benchmarks.pages.servers import served
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.tables.studies import Study

crowds: Any = import_module("tests.backend.crowd")
samples: Any = import_module("tests.backend.samples")

POLL_S = 0.2
SLOWEST = 8
BLOCK_IMAGES = 200


class Visitor:
    """An administrator of a running server."""

    def __init__(self, client: httpx.Client, storage: Storage) -> None:
        self.client, self.storage = client, storage
        with storage.session() as db:
            self.studies = db.scalars(sa.select(Study).order_by(Study.id)).all()
        self._bystanders = self._open_study(samples.shapes(60))

    def call(self, method: str, address: str, body: object = None) -> Any:
        answer = self.client.request(method, address, json=body).raise_for_status()
        return answer.json() if answer.content else None

    def time_requests(self, study: Study, analysis_id: int, *, show_all: bool) -> None:
        def fetch(address: str) -> None:
            self.client.get(address, follow_redirects=True).raise_for_status()

        found = addresses(self.client, study.id, analysis_id)
        times = {label: _first_and_later(partial(fetch, url)) for label, url in found.items()}
        slowest = sorted(times, key=lambda label: -max(times[label]))
        print(f"{'first':>8}{'later':>8}  ms, slowest of {len(times)} addresses")
        for label in slowest if show_all else slowest[:SLOWEST]:
            _print_times(label, times[label])

    def time_starting(self, study: Study) -> None:
        _print_times(
            "ms, first and later: a session and its plan",
            _first_and_later(partial(self._start, study)),
        )

    def time_first_block(self) -> None:
        """A block's cost is that of its images, whatever the size of the study."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{number}.png") for number in range(BLOCK_IMAGES)]
            drawing.draw_images(files)
            pairs = [(a.name, b.name) for a, b in zip(files[::2], files[1::2], strict=True)]
            images = {file.name: file.read_bytes() for file in files}
        listed = {"choose": "list", "listed": pairs}
        study = self._open_study(images, pairs=listed, block_trials=BLOCK_IMAGES)
        download = partial(self.client.get, "/api/v1/session/blocks/0/images")
        headers = self._start(study)
        times = _first_and_later(lambda: download(headers=headers).raise_for_status())
        _print_times(f"ms, first and later: a block of {BLOCK_IMAGES} images of 512 px", times)

    def analyse(self, study: Study) -> int:
        wanted = {"name": study.paradigm, "participants": "all"}
        address = f"/api/v1/studies/{study.id}/analyses"
        job = self.call("POST", address, wanted)
        while not job["finished_at"]:
            time.sleep(POLL_S)
            job = self.call("GET", f"{address}/{job['id']}")
        if job["status"] != "done" or job["result"]["summary"]["errors"]:
            sys.exit(job["message"] or job["result"]["summary"]["errors"][0])
        return int(job["id"])

    def figure_so_far(self, name: str, study: Study) -> None:
        ask = partial(self.call, "GET", f"/api/v1/studies/{study.id}/{name}?participants=all")
        found, first_s = timed(ask)
        print(f"{1000 * first_s:8.0f}{'':8}  ms: {name} so far, the first answer")
        while found["pending"]:
            time.sleep(POLL_S)
            found = ask()
        if found["reason"]:
            sys.exit(found["reason"])

    def withdraw(self, study: Study) -> None:
        api = f"/api/v1/studies/{study.id}/sessions"
        first = self.call("GET", f"{api}?{WHOSE}&limit=1")["items"][0]
        self.call("POST", f"{api}/{first['id']}/withdrawal")

    def delete(self, study: Study) -> None:
        for status in ("closed", "archived"):
            self.call("PATCH", f"/api/v1/studies/{study.id}", {"status": status})
        self.call("DELETE", f"/api/v1/studies/{study.id}")

    def beside_a_participant(self, label: str, work: Callable[[], Any]) -> Any:
        """The cost is that of the web process and the worker, without a PostgreSQL server's."""
        with crowds.Crowd(str(self.client.base_url), self._bystanders, 1) as crowd:
            before = len(crowd.waits_s)
            value, cost = measured(work, children_only=True)
            crowd.goes_on()
        crowd.check_stored(self.storage)
        print_row(label, cost, f"longest save {1000 * max(crowd.waits_s[before:]):.0f} ms")
        return value

    def _open_study(self, images: dict[str, bytes], **settings: object) -> Study:
        settings |= {"practice_trials": 0}
        made = samples.create_study(self.client, images, status="open", settings=settings)
        with self.storage.session() as db:
            return db.get_one(Study, made["id"])

    def _start(self, study: Study) -> dict[str, str]:
        arrival = f"/api/v1/participate/{study.code}/sessions"
        token = self.call("POST", arrival, {"consent_version": "1"})["token"]
        headers = {"Authorization": f"Bearer {token}"}
        self.client.post("/api/v1/session/runs", json={}, headers=headers).raise_for_status()
        return headers


def _first_and_later(work: Callable[[], object]) -> tuple[float, float]:
    first, *later = (timed(work)[1] for _ in range(4))
    return first, median(later)


def _print_times(label: str, times_s: tuple[float, float]) -> None:
    print("".join(f"{1000 * each:8.0f}" for each in times_s) + f"  {label}", flush=True)


@contextmanager
def visiting(settings: Settings) -> Iterator[Visitor]:
    with served(settings) as server:
        yield Visitor(server.client, server.storage)
