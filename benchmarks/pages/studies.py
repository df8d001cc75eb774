"""An installation with three simulated studies of one size, which share a set of tiny images.

| Study | Holds |
|---|---|
| search | Collected trials, on listed pairs that are shared out among the participants |
| imported | The search trials of `benchmarks.inputs`, as a file brought them |
| recognition | Collected trials, of a set of objects seen from several angles |
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import orjson
import pandas as pd
import sqlalchemy as sa
from fastapi.testclient import TestClient
from PIL import Image

from benchmarks import drawing, inputs
from benchmarks.measuring import Size
from popout.accounts.service import command_line_account
from popout.app import create_app
from popout.sessions.simulation import simulate_participants
from popout.settings import Settings
from popout.stimulus_sets.store import save_set
from popout.storage.base import Base
from popout.storage.database import Storage
from popout.storage.tables.sessions import SessionRecord, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.designs import design_of
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

fixtures: Any = import_module("tests.backend.fixtures")
samples: Any = import_module("tests.backend.participants")


@dataclass(frozen=True)
class _Shape:
    images: int
    pairs: int
    searchers: int
    observers: int
    test_blocks: int


_SHAPES: dict[Size, _Shape] = {
    "demo": _Shape(49, 300, 12, 8, 1),
    "paper": _Shape(drawing.PAPER_IMAGES, drawing.PAPER_PAIRS, 269, 65, 10),
    "tenfold": _Shape(10 * drawing.PAPER_IMAGES, 10 * drawing.PAPER_PAIRS, 2690, 65, 100),
}


def build(settings: Settings, size: Size, *, full_records: bool) -> None:
    """With `full_records`, a search trial's row is as long as one that a browser sends."""
    shape, app = _SHAPES[size], create_app(settings)
    with TestClient(app) as client:
        storage: Storage = app.state.storage
        client.headers.update(fixtures.add_account(storage, "builder", is_admin=True)[1])
        stimuli = _noise(shape.images)
        with storage.transaction() as db:
            owner = command_line_account(db)
            set_id = save_set(db, stimuli, name="Noise", owner_id=owner.id, source="Drawn").id

        def create(name: str, paradigm: str, **own: object) -> int:
            wanted = {"name": name, "paradigm": paradigm, "settings": own, "status": "open"}
            made = client.post("/api/v1/studies", json=wanted | {"stimulus_set_id": set_id})
            return int(made.raise_for_status().json()["id"])

        listed = _pairs(stimuli.names, shape.pairs)
        pairs = {"choose": "list", "listed": listed, "per_participant": 1540, "anchors": 50}
        _collect(storage, create("search", "search", pairs=pairs), shape.searchers, full_records)
        imported = create("imported", "search", pairs={"choose": "sample", "sample_size": 100})
        file = {"files": ("simulated.parquet", inputs.search_trials(size).to_parquet())}
        address = f"/api/v1/studies/{imported}/imports"
        client.post(address, files=file, data={"commit": "true"}).raise_for_status()
        recognition = create("recognition", "recognition", test_blocks=shape.test_blocks)
        simulate_participants(storage, recognition, shape.observers)
        if not storage.is_sqlite:
            with storage.transaction() as db:
                db.execute(sa.text("ANALYZE"))  # as PostgreSQL would have by itself, given time


def _noise(count: int) -> StimulusSet:
    rng, number = np.random.default_rng(0), np.arange(count)
    noise = rng.integers(256, size=(count, 4, 4), dtype=np.uint8)
    files = {f"{n:05}.png": encode_png(Image.fromarray(one)) for n, one in enumerate(noise)}
    categories, views = np.array(list(IMAGENET_CLASSES)), 8 if count > 1000 else 1
    columns = {
        "item": list(files),
        "category": categories[number // views % len(categories)],
        "object": number // views,
        "axis": "yaw",
        "angle": number % views * 45,
    }
    items = pd.DataFrame(columns).astype(str)
    return StimulusSet.from_files(files, items=items, background=(0, 0, 0))


def _pairs(names: tuple[str, ...], count: int) -> list[tuple[str, str]]:
    """Each item with the next, then with the one after that, and so on."""
    return [
        (names[n % len(names)], names[(n + 1 + n // len(names)) % len(names)]) for n in range(count)
    ]


def _collect(storage: Storage, study_id: int, participants: int, full_records: bool) -> None:
    """One participant is simulated for each share. The rest are copies, with other times."""
    with storage.session() as db:
        shares = design_of(db, db.get_one(Study, study_id)).shares
    originals = simulate_participants(storage, study_id, min(shares, participants))
    if full_records:
        positions = np.random.default_rng(0).uniform(-9, 9, (16, 2)).round(3).tolist()
        shown = {"target_cell": 0, "positions_deg": positions}
        details = orjson.dumps({"shown": shown, "timing": samples.TIMING, "size": samples.SIZE})
        with storage.transaction() as db:
            db.execute(sa.update(Trial).values(details=details.decode()))
    for number in range(len(originals) + 1, participants + 1):
        original = originals[(number - 1) % shares]
        with storage.transaction() as db:
            name = f"simulated{number:03}"
            copy = _copy(StudySession, StudySession.id == original, number=number, participant=name)
            new = db.scalars(copy.returning(StudySession.id)).one()
            db.execute(_copy(SessionRecord, SessionRecord.session_id == original, session_id=new))
            jitter = (Trial.seq * (7919 + number) + 31 * number**2 % 997) % 997 * 0.0008
            rt_ms = Trial.rt_ms * (0.6 + jitter)
            db.execute(_copy(Trial, Trial.session_id == original, session_id=new, rt_ms=rt_ms))


def _copy(table: type[Base], rows: sa.ColumnElement[bool], **changes: Any) -> sa.Insert:
    columns = {column.name: column for column in table.__table__.c if column.name != "id"} | {
        name: value if isinstance(value, sa.ColumnElement) else sa.literal(value)
        for name, value in changes.items()
    }
    return sa.insert(table).from_select(list(columns), sa.select(*columns.values()).where(rows))
