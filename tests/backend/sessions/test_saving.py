import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from popout.sessions import writer
from popout.sessions.assignments import find_assignment
from popout.sessions.saving import Upload, store_uploads
from popout.sessions.scoring import judge
from popout.storage.tables.trials import Trial
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import SIZE, TIMING, Participant


def stored(db):
    return db.scalars(sa.select(Trial).order_by(Trial.session_id, Trial.run, Trial.seq)).all()


def test_the_server_scores_what_its_plan_showed_and_keeps_every_attempt(anonymous, make_study, db):
    person = Participant(anonymous, make_study())
    where = {"positions_deg": [[1.5, -2.0]]}
    person.send(
        person.record(0, right=False, correct=True, shown=where),
        person.record(0, attempt=2, response=None, rt_ms=None),
        person.record(0, attempt=3, rt_ms=90.0),
    )
    rows = stored(db)
    assert [(row.correct, row.too_fast, row.overlap) for row in rows] == [
        (False, False, False), (False, False, False), (True, True, False),
    ]  # fmt: skip
    assert json.loads(rows[0].facts)["target"].endswith(f"/{person.seen(0, 'target')}.png")
    assert json.loads(rows[0].facts)["distractor"].endswith(f"/{person.seen(0, 'distractor')}.png")
    shown = where | {"target_cell": person.slots[0]["cells"][0]}
    assert json.loads(rows[0].details) == {"shown": shown, "timing": TIMING, "size": SIZE}


def test_a_trial_sent_again_is_one_row_whatever_the_order(anonymous, make_study, db):
    person = Participant(anonymous, make_study())
    first, second, third = (person.record(slot) for slot in range(3))
    for upload in [(first, first), (third,), (first, second, third), (second,)]:
        assert person.send(*upload)["refused"] == []
    assert [row.seq for row in stored(db)] == [0, 1, 2]


def test_an_old_tab_s_trial_is_kept_and_flagged_and_the_tab_is_told(anonymous, make_study, db):
    old = Participant(anonymous, make_study())
    new = old.reload()
    new.send(new.record(0))
    assert old.send(old.record(0), old.record(1))["newest_run"] == 2
    assert [(row.run, row.slot, row.overlap) for row in stored(db)] == [
        (1, 0, True), (1, 1, False), (2, 0, False),
    ]  # fmt: skip


def test_a_bad_row_fails_alone_and_shows_as_a_gap(anonymous, client, make_study, db):
    study = make_study(items=5)
    person = Participant(anonymous, study)
    faults = [
        {"response": "le\0ft"}, {"response": "up"}, {"shown": {"note": "\ud800"}},
        {"rt_ms": float("nan")}, {"rt_ms": -1}, {"rt_ms": None}, {"rt_ms": 60_000},
        {"shown": {"target_cell": 99}}, {"shown": {"big": "x" * 20_000}}, {"timing": None},
    ]  # fmt: skip
    bad = [person.record(n, **fault) for n, fault in enumerate(faults)]
    bad += [bad[0] | {"slot": 999}, bad[0] | {"response": "left", "run": 1000}, "nonsense"]
    good = person.record(10, shown={"note": "\0"})
    for _ in range(2):
        body = json.dumps({"trials": [*bad, good]})
        receipt = anonymous.post("/api/v1/session/trials", content=body, headers=person.headers)
        assert [one["index"] for one in receipt.json()["refused"]] == list(range(len(bad)))
    assert [row.slot for row in stored(db)] == [10]
    session = client.get(f"/api/v1/studies/{study.id}/sessions/1").json()
    assert (session["trials"], session["refused"]) == (1, len(bad))
    assert any("neither left nor right" in one["reason"] for one in session["refused_uploads"])


@on_sqlite
def test_a_record_too_deep_to_read_back_is_refused_and_a_wide_one_is_not(
    anonymous, client, make_study
):
    study = make_study()
    person = Participant(anonymous, study)
    deep = person.record(0, shown={"note": json.loads("[" * 220 + "]" * 220)})
    wide = person.record(1, shown={"positions_deg": [[0, 1]] * 220})
    assert [one["index"] for one in person.send(deep, wide)["refused"]] == [0]
    listed = client.get(f"/api/v1/studies/{study.id}/trials").json()["items"]
    assert [one["slot"] for one in listed] == [1]


@on_sqlite
def test_only_a_well_formed_upload_with_a_session_s_token_is_read(anonymous, client, make_study):
    person, url = Participant(anonymous, make_study()), "/api/v1/session/trials"
    assert anonymous.post(url, json={"trials": []}).status_code == 401
    assert client.post(url, json={"trials": []}).status_code == 401
    assert anonymous.get("/api/v1/studies", headers=person.headers).status_code == 401
    assert person.post("trials", trials=[{}] * 201).status_code == 413
    for body in ("", "[]", '{"trials": 1}', "[" * 100_000):
        assert anonymous.post(url, content=body, headers=person.headers).status_code == 422


@on_sqlite
def test_a_session_cannot_grow_without_limit(anonymous, make_study):
    person = Participant(anonymous, make_study())
    uploads = ([person.record(0) for _ in range(200)] for _ in range(4))
    assert [person.post("trials", trials=own).status_code for own in uploads] == [
        200,
        200,
        200,
        413,
    ]


@on_sqlite
def test_nothing_is_acknowledged_when_the_commit_fails(anonymous, app, make_study, db):
    def full(_):
        raise sa.exc.OperationalError("COMMIT", None, OSError("The disk is full"))

    person = Participant(anonymous, make_study())
    record = person.record(0)
    sa.event.listen(app.state.storage.engine, "commit", full)
    assert person.post("trials", trials=[record]).status_code == 503
    assert stored(db) == []
    sa.event.remove(app.state.storage.engine, "commit", full)
    person.send(record)
    assert len(stored(db)) == 1


def test_uploads_share_a_commit_and_one_that_the_database_rejects_fails_alone(
    anonymous, make_study, storage, db
):
    study = make_study()
    people = [Participant(anonymous, study) for _ in range(4)]
    assignments = [find_assignment(db, person.token) for person in people]
    commits = []
    sa.event.listen(storage.engine, "commit", commits.append)

    async def save(slot, break_one):
        group = writer.Writer(storage)
        trials = [
            judge(assignment, one.record(slot))
            for assignment, one in zip(assignments, people, strict=True)
        ]
        if break_one:
            trials[1].row["phase"] = None
        answers = [
            group.save(Upload(assignment, [t]))
            for assignment, t in zip(assignments, trials, strict=True)
        ]
        outcomes = await asyncio.gather(*answers, return_exceptions=True)
        await group.close()
        return [isinstance(outcome, dict) for outcome in outcomes]

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left a loop in this one
        assert thread.submit(asyncio.run, save(0, False)).result() == [True] * 4
        assert len(commits) == 1
        assert thread.submit(asyncio.run, save(1, True)).result() == [True, False, True, True]
    assert len(stored(db)) == 7


def test_several_writers_racing_with_the_same_trials_store_and_count_each_once(
    anonymous, client, make_study, storage, db
):
    study = make_study(items=4)
    people = [Participant(anonymous, study) for _ in range(3)]
    sent = [(find_assignment(db, one.token), [one.record(n) for n in range(12)]) for one in people]

    def write(direction):
        for n in range(12):
            uploads = [
                Upload(assignment, [judge(assignment, records[n])])
                for assignment, records in sent[::direction]
            ]
            with storage.engine.begin() as connection:
                store_uploads(connection, uploads)

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write, [1, -1, 1, -1]))
    progress = client.get(f"/api/v1/studies/{study.id}/progress").json()
    assert (len(stored(db)), progress["trials"], progress["overlaps"]) == (36, 36, 0)
