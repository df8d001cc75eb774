"""Trials, plans and results of the first schema, through the migration to named facts."""

import io
import json
import zlib
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlalchemy as sa

from popout.paradigms.plans import Slot, SlotTable
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.migrate import changing_schema, upgrade

ODD_NAME = 'a "b"\\é.png'
PLANS = {1: [[0, 2, 0, 4, 5, 9, 10]], 2: [[0, 2, 0, 3, -1]]}
BLANKS = {
    str: "",
    int: 0,
    float: 0,
    bool: False,
    bytes: b"",
    datetime: datetime(2027, 1, 1, tzinfo=UTC),
}


@pytest.fixture
def first(dialect, request, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if dialect != "sqlite" else None
    with closing(Storage(Settings(data_dir=tmp_path, database_url=url).database)) as storage:
        with changing_schema(storage) as db:
            upgrade(db, "0001")
        yield storage


def add(db, name, **values):
    """A row, blank wherever it must have a value that is not given."""
    table = sa.Table(name, sa.MetaData(), autoload_with=db, resolve_fks=False)
    needed = [one for one in table.c if not one.nullable and not one.primary_key]
    blank = {
        c.name: {} if isinstance(c.type, sa.JSON) else BLANKS[c.type.python_type] for c in needed
    }
    db.execute(table.insert().values(blank | values))


def test_trials_plans_and_results_come_through(first):
    with first.engine.begin() as db:
        add(db, "accounts", id=1)
        for key, paradigm in ((1, "search"), (2, "recognition")):
            add(db, "studies", id=key, paradigm=paradigm, code=paradigm)
            add(db, "sessions", id=key, study_id=key)
            np.save(plan := io.BytesIO(), np.array(PLANS[key], np.int8))
            add(db, "session_records", session_id=key, plan=zlib.compress(plan.getvalue()))
        add(db, "trials", session_id=1, run=1, seq=0, item="", expected="left")
        add(db, "trials", session_id=1, run=1, seq=1, item=ODD_NAME, foil="7", expected="right")
        add(db, "trials", session_id=2, run=1, seq=0, item="1.png", expected="dog", correct=True)
        request, outcome = {"other_study_ids": [2]}, {"fingerprints": ["a", "b"]}
        job = {"kind": "analysis", "owner_id": 1, "started_at": datetime(2026, 1, 1, tzinfo=UTC)}
        add(db, "jobs", id=1, study_id=1, request=request, outcome=outcome, **job)
        add(db, "audit_entries", id=1, action="study.stimuli", study_id=2)
    with changing_schema(first) as db:
        upgrade(db, "0002")
    with first.engine.connect() as db:
        rows = db.exec_driver_sql(
            "SELECT facts, expected, correct FROM trials ORDER BY session_id, seq"
        )
        assert [(json.loads(facts), *rest) for facts, *rest in rows] == [
            ({}, "left", False),
            ({"target": ODD_NAME, "distractor": "7"}, "right", False),
            ({"item": "1.png", "category": "dog"}, "dog", True),
        ]
        plans = db.exec_driver_sql("SELECT plan FROM session_records ORDER BY session_id")
        assert [SlotTable.from_bytes(plan)[0] for (plan,) in plans] == [
            Slot(0, "main", 0, {"target": 4, "distractor": 5}, {"cells": [9, 10]}),
            Slot(0, "main", 0, {"item": 3, "mask": -1}, {}),
        ]
        stored = db.scalar(sa.select(sa.column("outcome", sa.JSON)).select_from(sa.table("jobs")))
        # The second study's set was changed after the analysis, which so becomes stale.
        assert stored == {"fingerprints": ["a:None", "b"]}
