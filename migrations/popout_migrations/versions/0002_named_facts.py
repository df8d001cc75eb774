"""Trials have named facts and need no right answer; plans name their fields."""

import io
import json
import zlib
from collections import defaultdict

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Each paradigm's facts, with the column that held each; and the names of a slot's two images.
_FACTS = {
    "search": {"target": "item", "distractor": "foil"},
    "recognition": {"item": "item", "category": "expected"},
}
_IMAGES = {"search": ("target", "distractor"), "recognition": ("item", "mask")}
_SESSIONS_OF = """
    SELECT sessions.id FROM sessions JOIN studies ON studies.id = sessions.study_id
    WHERE studies.paradigm = :paradigm
"""


def upgrade() -> None:
    db = op.get_bind()
    op.add_column("trials", sa.Column("facts", sa.Text(), nullable=False, server_default="{}"))
    for paradigm in _FACTS:
        _name_facts(db, paradigm)
        _name_plan_fields(db, paradigm)
    with op.batch_alter_table("trials") as trials:
        trials.drop_column("item")
        trials.drop_column("foil")
        trials.alter_column("facts", existing_type=sa.Text(), server_default=None)
        trials.alter_column("expected", existing_type=sa.Text(), nullable=True)
        trials.alter_column("correct", existing_type=sa.Boolean(), nullable=True)
    _add_sets_to_fingerprints(db)


def _name_facts(db: sa.Connection, paradigm: str) -> None:
    """A baseline trial shows no item, and so has none."""
    build = "json_object" if db.dialect.name == "sqlite" else "json_build_object"
    members = ", ".join(f"'{name}', {column}" for name, column in _FACTS[paradigm].items())
    statement = f"""
        UPDATE trials SET facts = CAST({build}({members}) AS text)
        WHERE item <> '' AND session_id IN ({_SESSIONS_OF})
    """
    db.execute(sa.text(statement), {"paradigm": paradigm})


def _name_plan_fields(db: sa.Connection, paradigm: str) -> None:
    """The rows stay as they are: block, phase, unit, two images, and then search's cells."""
    records = sa.table(
        "session_records", sa.column("session_id"), sa.column("plan", sa.LargeBinary)
    )
    for session_id in db.scalars(sa.text(_SESSIONS_OF), {"paradigm": paradigm}).all():
        own = records.c.session_id == session_id
        rows = zlib.decompress(db.scalars(sa.select(records.c.plan).where(own)).one())
        width = np.load(io.BytesIO(rows), allow_pickle=False).shape[1]
        fields = {
            "images": {name: column for column, name in enumerate(_IMAGES[paradigm], 3)},
            "numbers": {"cells": [5, width]} if width > 5 else {},
        }
        plan = zlib.compress(json.dumps(fields).encode() + b"\n" + rows, 1)
        db.execute(records.update().where(own).values(plan=plan))


def _add_sets_to_fingerprints(db: sa.Connection) -> None:
    """A result now goes stale with its study's set. Those whose set has not changed stay fresh."""
    sets: dict[int, int | None] = dict(
        db.execute(sa.text("SELECT id, stimulus_set_id FROM studies")).all()
    )
    changed = defaultdict(set)
    later_changes = """
        SELECT jobs.id, audit_entries.study_id FROM jobs JOIN audit_entries
        ON audit_entries.action = 'study.stimuli' AND audit_entries.created_at > jobs.started_at
    """
    for job_id, study_id in db.execute(sa.text(later_changes)):
        changed[job_id].add(study_id)
    plain, documents = ("id", "kind", "study_id"), ("request", "outcome")
    jobs = sa.table(
        "jobs", *map(sa.column, plain), *(sa.column(name, sa.JSON) for name in documents)
    )
    done = sa.select(jobs.c.id).where(jobs.c.kind == "analysis", jobs.c.outcome.is_not(None))
    for job_id in db.scalars(done).all():
        job = db.execute(sa.select(jobs).where(jobs.c.id == job_id)).one()
        studies = [job.study_id, *job.request["other_study_ids"]]
        fingerprints = [
            digest if study in changed[job_id] else f"{digest}:{sets.get(study)}"
            for study, digest in zip(studies, job.outcome["fingerprints"], strict=True)
        ]
        outcome = job.outcome | {"fingerprints": fingerprints}
        db.execute(jobs.update().where(jobs.c.id == job_id).values(outcome=outcome))
