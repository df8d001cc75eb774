"""Studies of plain squares, and participants who take part in them over HTTP."""

import io
import secrets
from datetime import timedelta

import pytest
import sqlalchemy as sa
from PIL import Image

from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Status, Study
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

CATEGORIES = ("cat", "dog", "owl")
SMALL = {
    "search": {"practice_trials": 0},
    "recognition": {"practice_blocks": 0, "test_blocks": 1, "mask_ms": 0},
}
TIMING = {
    "phases": [
        {"name": name, "intended_ms": ms, "duration_ms": ms + 0.1, "frames": 12,
         "frame_time_ms": 91234.5, "draw_time_ms": 91235.1}
        for name, ms in [("fixation", 500), ("array", 800)]
    ],
    "dropped_frames": 0, "refresh_hz": 60.0, "renderer": "worker", "clock_resolution_ms": 0.005,
    "clock_offset_ms": 41.2, "lost_focus": False, "left_fullscreen": False,
}  # fmt: skip
SIZE = {"method": "card", "px_per_deg": 40.0, "distance_cm": 60.0, "scale": 1.0}

PROLIFIC = {
    "entry": "prolific",
    "prolific": {
        "completed_code": "DONE",
        "screened_out_code": "OUT",
        "unsuitable_device_code": "DEVICE",
        "no_consent_code": "NO",
    },
}


def from_prolific(name):
    return {"PROLIFIC_PID": name, "STUDY_ID": "77aa", "SESSION_ID": f"submission-of-{name}-0b1d4e"}


def refusal(response):
    assert response.status_code == 409
    return response.json()["error"]["code"]


def key_of(link):
    return link["url"].partition("#key=")[2]


def let_time_pass(storage, minutes):
    with storage.transaction() as db:
        for session in db.scalars(sa.select(StudySession)):
            session.started_at -= timedelta(minutes=minutes)
            session.last_seen_at -= timedelta(minutes=minutes)
            for later in ("next_visit_at", "ended_at"):
                if at := getattr(session, later):
                    setattr(session, later, at - timedelta(minutes=minutes))


def greys(count):
    """Item n is a square of grey n + 1, in the folder of category n modulo 3."""
    files = {
        f"{CATEGORIES[n % 3]}/{n}.png": encode_png(Image.new("RGB", (8, 8), (n + 1,) * 3))
        for n in range(count)
    }
    return StimulusSet.from_files(files, background=(0, 0, 0))


@pytest.fixture
def make_study(storage, make_set):
    def make(paradigm="search", items=3, *, recruiting=None, status=Status.OPEN, **settings):
        with storage.transaction() as db:
            study = Study(
                name="Greys",
                paradigm=paradigm,
                status=status,
                stimulus_set_id=make_set(greys(items)).id,
                settings=SMALL[paradigm] | settings,
                recruiting=recruiting or {},
                seed=1,
            )
            db.add(study)
        return study

    return make


def arrive(http, study, **fields):
    body = {"consent_version": "1", "client_key": secrets.token_hex(16)} | fields
    return http.post(f"/api/v1/participate/{study.code}/sessions", json=body)


class Participant:
    """One page load. `reload` gives the next."""

    def __init__(self, http, study=None, *, token=None, **fields):
        self.http = http
        self.token = token or arrive(http, study, **fields).raise_for_status().json()["token"]
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.run = self.post("runs", environment={"browser": "a test"}).raise_for_status().json()
        self.blocks = (self.run["plan"] or {"blocks": []})["blocks"]
        self.slots = [trial for block in self.blocks for trial in block["trials"]]
        self.made = 0

    def post(self, path, **body):
        return self.http.post(f"/api/v1/session/{path}", json=body, headers=self.headers)

    def reload(self):
        return Participant(self.http, token=self.token)

    def download(self, block):
        url = f"/api/v1/session/blocks/{block}/images"
        data = io.BytesIO(self.http.get(url, headers=self.headers).raise_for_status().content)
        pictures = []
        while length := int.from_bytes(data.read(4), "little"):
            pictures.append(Image.open(io.BytesIO(data.read(length))))
        return pictures

    def seen(self, slot, role):
        """The number of the item in a slot's picture."""
        block = next(n for n, own in enumerate(self.blocks) if self.slots[slot] in own["trials"])
        return self.download(block)[self.slots[slot][role]].getpixel((0, 0))[0] - 1

    def record(self, slot, *, right=True, attempt=1, **changes):
        """The next trial of this run, answered from the plan's cell or from the picture."""
        if "cells" in self.slots[slot]:
            on_left = self.slots[slot]["cells"][attempt - 1] % 4 < 2
            response = "left" if on_left == right else "right"
        else:
            response = CATEGORIES[(self.seen(slot, "image") + (not right)) % 3]
        self.made += 1
        return {
            "run": self.run["run"], "seq": self.made - 1, "slot": slot, "attempt": attempt,
            "response": response, "rt_ms": 800.0, "spoiled": [], "shown": {},
            "timing": TIMING, "size": SIZE,
        } | changes  # fmt: skip

    def send(self, *records):
        return self.post("trials", trials=records).raise_for_status().json()

    def begin(self):
        """Send a first trial."""
        self.send(self.record(0))
        return self

    def close(self):
        return self.post("close", counts={self.run["run"]: self.made}).raise_for_status().json()

    def finish(self, **changes):
        self.send(*(self.record(slot, **changes) for slot in range(len(self.slots))))
        return self.close()
