"""Simulated participants, whose sessions take the same path into the database as real ones."""

from collections import deque
from collections.abc import Iterator
from itertools import count

import numpy as np

from popout.paradigms.interface import Responder
from popout.sessions.assignments import Assignment, assignment_of
from popout.sessions.running import close
from popout.sessions.saving import Upload, store_uploads
from popout.sessions.scoring import Scored, score
from popout.sessions.starting import create_session
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage, lock
from popout.storage.tables.sessions import Kind
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of


def simulate_participants(
    storage: Storage, study_id: int, participants: int, seed: int = 0
) -> list[int]:
    """Store finished sessions, marked as simulated, and return their ids."""
    with storage.session() as db:
        study = db.get_one(Study, study_id)
        design = design_of(db, study)
    assert study.stimulus_set_id is not None  # or there would be no design
    make_person = design.simulator(load_set(storage, study.stimulus_set_id))
    ids = []
    for _ in range(participants):
        with storage.transaction() as db:
            lock(db, study := db.get_one(Study, study_id))
            session = create_session(db, study, Kind.SIMULATED)
            session.runs = 1
            assignment = assignment_of(db, session)
        # No lock is held meanwhile, so real participants' trials are not kept waiting.
        trials = list(
            _attempts(assignment, make_person(np.random.default_rng([seed, session.number])))
        )
        with storage.transaction() as db:
            store_uploads(db.connection(), [Upload(assignment, trials)])
            close(db, assignment, {1: len(trials)})
        ids.append(session.id)
    return ids


def _attempts(assignment: Assignment, respond: Responder) -> Iterator[Scored]:
    """Nothing was drawn, so they have no timing. Repeats go to the end of their block."""
    sequence = count()
    for block in range(assignment.plan.blocks):
        waiting = deque((slot, 1) for slot in assignment.plan.in_block(block))
        while waiting:
            slot, attempt = waiting.popleft()
            response, rt_ms = respond(assignment.plan[slot], attempt)
            trial = score(
                assignment,
                {
                    "run": 1, "seq": next(sequence), "slot": slot, "attempt": attempt,
                    "response": response, "rt_ms": rt_ms,
                    "spoiled": [], "shown": {}, "timing": None, "size": None,
                },
            )  # fmt: skip
            yield trial
            if not trial.settles:
                waiting.append((slot, attempt + 1))
