"""The cap bounds who finishes, and no one visitor keeps the others out."""

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.sessions import sources
from popout.storage.tables.sessions import SessionRun, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import RefusedUpload
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import (
    PROLIFIC,
    Participant,
    arrive,
    from_prolific,
    let_time_pass,
    refusal,
)


@pytest.fixture
def elsewhere(app, anonymous):
    """Gives a client whose address is of another source than `anonymous`'s."""

    def client_for(study):
        taken = sources.source_of(study, "testclient")
        address = next(a for a in ("a", "b", "c") if sources.source_of(study, a) != taken)
        client = TestClient(app, client=(address, 1))
        client.portal = anonymous.portal
        return client

    return client_for


def test_abandoned_sessions_that_all_come_back_do_not_pass_the_cap(anonymous, make_study, storage):
    study, people = make_study(recruiting={"max_participants": 2}), []
    for _ in range(3):
        let_time_pass(storage, 31)
        people += [Participant(anonymous, study).begin() for _ in range(2)]
    assert people[0].reload().run["status"] == "full"
    assert people[1].send(people[1].record(1))["status"] == "full"
    assert [one.finish()["status"] for one in people] == ["full"] * 4 + ["complete"] * 2


@on_sqlite
def test_someone_who_comes_back_takes_a_place_that_has_come_free(anonymous, make_study, storage):
    study = make_study(recruiting={"max_participants": 1})
    first = Participant(anonymous, study).begin()
    let_time_pass(storage, 31)
    Participant(anonymous, study).post("withdraw")
    assert first.send(first.record(1))["status"] == "active"
    assert refusal(arrive(anonymous, study)) == "full"


@on_sqlite
def test_a_code_that_was_given_keeps_its_place_through_a_withdrawal(anonymous, make_study):
    study = make_study(recruiting={"max_participants": 1})
    person = Participant(anonymous, study)
    person.finish()
    person.post("withdraw").raise_for_status()
    assert refusal(arrive(anonymous, study)) == "full"


@pytest.mark.parametrize("minutes", [0, 6])
def test_prolific_s_replacement_gets_the_place_and_share_of_whoever_left(
    anonymous, make_study, storage, db, minutes
):
    shared_out = {"items": 4, "pairs": {"per_participant": 3}}
    study = make_study(**shared_out, recruiting=PROLIFIC | {"max_participants": 2})
    stayer, leaver = (Participant(anonymous, study, params=from_prolific(n)).begin() for n in "ab")
    stayer.send(stayer.record(1))
    replacement = Participant(anonymous, study, params=from_prolific("c")).begin()
    let_time_pass(storage, minutes)
    stayer.send(stayer.record(2))
    statuses = [one.finish()["status"] for one in (replacement, leaver, stayer)]
    assert statuses == ["complete", "full", "complete"]
    assert db.scalars(sa.select(StudySession.share).order_by(StudySession.id)).all() == [0, 1, 1]


@on_sqlite
def test_one_too_many_from_prolific_is_stopped_early_and_costs_nobody_their_place(
    anonymous, make_study, storage
):
    study = make_study(recruiting=PROLIFIC | {"max_participants": 1})
    first, extra = (Participant(anonymous, study, params=from_prolific(n)).begin() for n in "ab")
    let_time_pass(storage, 6)
    first.send(first.record(1))
    assert extra.send(extra.record(1))["status"] == "full"
    assert first.finish()["status"] == "complete"


def test_one_visitor_s_empty_sessions_keep_nobody_else_out(
    anonymous, make_study, elsewhere, monkeypatch
):
    monkeypatch.setattr(sources, "MAX_EMPTY_SESSIONS", 3)
    capped, uncapped = make_study(recruiting={"max_participants": 2}), make_study()
    for _ in range(2):
        arrive(anonymous, capped).raise_for_status()
    assert refusal(arrive(anonymous, capped)) == "full"
    people = [Participant(elsewhere(capped), capped) for _ in range(2)]
    assert [one.finish()["status"] for one in people] == ["complete"] * 2

    for _ in range(4):
        Participant(anonymous, uncapped).begin()
    assert [arrive(anonymous, uncapped).status_code for _ in range(3)] == [200] * 3
    assert refusal(arrive(anonymous, uncapped)) == "too_many"
    assert arrive(elsewhere(uncapped), uncapped).status_code == 200


def test_a_household_s_addresses_are_one_source():
    def source(address):
        return sources.source_of(Study(code="c0de"), address)

    assert source("2001:db8::1") == source("2001:db8::2") != source("2001:db8:0:1::1")
    assert source("::ffff:192.0.2.1") == source("192.0.2.1") != source("::ffff:192.0.2.2")


@on_sqlite
def test_page_loads_and_refused_uploads_take_little_room_and_never_cost_the_code(
    anonymous, make_study, db
):
    person = Participant(anonymous, make_study())
    long = {str(n): "x" * 500 for n in range(4)}
    assert person.post("runs", environment=long).status_code == 422
    for _ in range(35):
        person = person.reload()
    assert len(db.scalars(sa.select(SessionRun)).all()) == 30
    for batch in range(4):
        assert len(person.send(*([batch, n, "x" * 2000] for n in range(200)))["refused"]) == 200
    kept = db.scalars(sa.select(RefusedUpload.content)).all()
    assert len(kept) == 106
    assert 70_000 < sum(map(len, kept)) < 80_000
    assert person.finish()["status"] == "complete"


def test_a_source_is_kept_until_the_first_trial_or_for_a_day(anonymous, make_study, storage):
    def kept():
        sources.forget_old(storage)
        with storage.session() as db:
            has_source = sa.select(StudySession.source.is_not(None)).order_by(StudySession.id)
            return db.scalars(has_source).all()

    study = make_study()
    Participant(anonymous, study).begin()
    Participant(anonymous, study).send("not a trial")
    assert kept() == [False, True]
    let_time_pass(storage, 24 * 60)
    assert kept() == [False, False]
