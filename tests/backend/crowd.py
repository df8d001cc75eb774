"""Participants who keep saving trials, whatever happens to the server."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import sqlalchemy as sa

from popout.sessions.assignments import find_assignment
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.trials import Trial
from tests.backend.participants import Participant
from tests.backend.processes import eventually


class Crowd:
    """Like the runner, each sends a trial until it is acknowledged, and then never again."""

    def __init__(self, url, study, size=4):
        self.http = httpx.Client(base_url=url, timeout=60)
        self.people = [Participant(self.http, study) for _ in range(size)]
        self.acknowledged = []
        self.failures = []
        """The status of each refusal, or None where there was no answer."""
        self.waits_s = []
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(size)

    def __enter__(self):
        self._taking_part = [self._threads.submit(self._take_part, one) for one in self.people]
        self.goes_on()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        self.http.close()
        for each in self._taking_part:
            each.result()

    def goes_on(self):
        """Wait until everyone has saved more. Two each, since one may be under way already."""
        before = [one.made for one in self.people]
        eventually(
            lambda: (
                any(each.done() for each in self._taking_part)
                or all(one.made > made + 2 for one, made in zip(self.people, before, strict=True))
            )
        )

    def check_stored(self, storage):
        """After the block: each acknowledged trial is stored once, and each count agrees."""
        with storage.session() as db:
            for one in self.people:
                session = db.get_one(StudySession, find_assignment(db, one.token).session_id)
                mine = sa.select(Trial.seq, Trial.rt_ms).filter_by(session_id=session.id)
                stored = sorted(map(tuple, db.execute(mine)))
                assert stored == [saved for who, saved in self.acknowledged if who is one]
                assert session.tally["trials"] == len(stored)

    def _take_part(self, one):
        while not self._stopping.wait(0.05):
            trial = one.record(one.made % len(one.slots), rt_ms=500.25 + one.made)
            began = time.monotonic()
            while not self._save(one, trial):
                time.sleep(0.1)
                assert time.monotonic() < began + 120, "The server did not come back"
            self.waits_s.append(time.monotonic() - began)
            self.acknowledged.append((one, (trial["seq"], trial["rt_ms"])))

    def _save(self, one, trial):
        try:
            response = one.post("trials", trials=[trial])
        except httpx.TransportError:
            self.failures.append(None)
            return False
        if response.is_server_error:
            self.failures.append(response.status_code)
            return False
        assert response.raise_for_status().json()["refused"] == []
        return True
