"""What participants did after a backup, as `popout restore` keeps it or reports it."""

import sqlite3
import tracemalloc
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.app import create_app
from popout.cli import main
from popout.operations import carrying
from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.tables.trials import Trial
from tests.backend.fixtures import on_postgres, on_sqlite
from tests.backend.operations.test_backups import contents, table_names
from tests.backend.participants import (  # noqa: F401
    PROLIFIC,
    Participant,
    arrive,
    from_prolific,
    key_of,
    make_study,
    refusal,
)

SLOTS = 6  # three items, in both orders


@pytest.fixture
def new_study(make_study):  # noqa: F811
    return make_study


@pytest.fixture
def lab(settings, app, client, tmp_path, capsys, monkeypatch):
    """Backs the installation up, restores it by the command, and serves the result."""
    file, new = tmp_path / "backup.zip", Settings(data_dir=tmp_path / "new", database_url=None)

    def run(*options, into=new):
        with monkeypatch.context() as patch:
            patch.setenv("POPOUT_DATABASE_URL", into.database.render_as_string(False))
            assert main(["restore", str(file), *options]) == 0
        return capsys.readouterr()

    @contextmanager
    def serve(which=new):
        with TestClient(create_app(which), headers=client.headers) as http:
            yield http

    return SimpleNamespace(
        back_up=lambda: back_up(settings, file), restore=run, serve=serve, new=new, file=file
    )


def change(client, study, **changes):
    client.patch(f"/api/v1/studies/{study.id}", json=changes).raise_for_status()


def link_to(client, study):
    (link,) = client.post(f"/api/v1/studies/{study.id}/links", json={}).raise_for_status().json()
    return key_of(link)


def carry_on(person, http):
    """The page that stayed open sends the slots after its first, and closes."""
    person.http = http
    person.send(*(person.record(slot) for slot in range(person.made, SLOTS)))
    return person.close()


def test_everything_that_participants_did_comes_over_to_the_other_engine(
    lab, new_study, anonymous, client, settings, dialect, postgres, make_account
):
    def recruit(name, http=anonymous):
        return Participant(http, paid, params=from_prolific(name))

    paid = new_study(recruiting=PROLIFIC)
    capped = new_study(recruiting={"max_participants": 1})
    linked = new_study(recruiting={"entry": "single_use"})
    finishes, leaves, regrets, pauses = (recruit(name).begin() for name in "abcd")
    used = link_to(client, linked)
    lab.back_up()

    assert carry_on(finishes, anonymous)["exit"]["code"] == "DONE"
    leaves.post("leave").raise_for_status()
    carry_on(regrets, anonymous)
    regrets.post("withdraw").raise_for_status()
    pauses = pauses.reload()
    pauses.send(pauses.record(0), pauses.record(1), {"not": "a trial"})
    recruit("withdraws").begin().post("withdraw").raise_for_status()
    under_way = recruit("under-way").begin()
    Participant(anonymous, capped).finish()
    Participant(anonymous, linked, key=used).finish()
    unused = link_to(client, linked)
    later_account, _ = make_account("later", is_admin=True)

    new = Settings(database_url=postgres.create_database()) if dialect == "sqlite" else lab.new
    said = lab.restore("--replacing", address(settings), into=new)
    assert "Carried over: 4 sessions, 4 completions and 20 trials." in said.out
    assert said.err == ""
    before, after = contents(settings), contents(new)
    differing = {name for name in before if before[name] != after[name]}
    assert differing == {"accounts", "credentials", "audit_entries"}
    assert before["audit_entries"].items() <= after["audit_entries"].items()
    assert not after["accounts"][later_account.id,]["is_active"]
    with lab.serve(new) as http:
        assert carry_on(under_way, http)["exit"]["code"] == "DONE"
        assert carry_on(pauses, http)["exit"]["code"] == "DONE"
        assert recruit("b", http).run["exit"]["code"] == "DEVICE"
        assert recruit("withdraws", http).run["status"] == "withdrawn"
        assert refusal(arrive(http, capped)) == "full"
        assert Participant(http, linked, key=used).run["status"] == "complete"
        assert Participant(http, linked, key=unused).run["participant"].startswith("P002-")
        assert recruit("newcomer", http).run["participant"].startswith("P007-")
    assert max(contents(new)["sessions"]) == (10,)


def address(settings):
    url = settings.database
    return url.database if url.get_backend_name() == "sqlite" else url.render_as_string(False)


@on_sqlite
def test_a_shut_way_in_stays_shut_and_later_words_and_codes_stay(lab, new_study, client):
    leaked, paid = new_study(), new_study(recruiting=PROLIFIC)
    lab.back_up()
    change(client, leaked, recruiting={"entry": "single_use"})
    later = {"consent": {"text": "Newer words"}, "prolific": {"completed_code": "NEWER"}}
    change(client, paid, recruiting=later)
    assert "changes to recruiting: 2" in lab.restore().out
    with lab.serve() as http:
        assert refusal(arrive(http, leaked)) == "bad_link"
        assert arrive(http, paid, params=from_prolific("a")).status_code == 422  # the former words
        consent = http.get(f"/api/v1/participate/{paid.code}").json()["consent"]
        assert consent["text"] == "Newer words"
        person = Participant(
            http, paid, params=from_prolific("a"), consent_version=consent["version"]
        )
        assert person.finish()["exit"]["code"] == "NEWER"


@on_sqlite
def test_a_later_study_without_real_trials_is_named_without_a_count(lab, new_study):
    lab.back_up()
    new_study()
    assert lab.restore().err.splitlines() == [
        'Warning: study 1, "Greys", has no real trials, and stays in the old database: '
        "the backup does not hold it."
    ]


@on_sqlite
def test_what_stays_behind_is_counted_and_its_names_are_not_given_again(
    lab, new_study, anonymous, client
):
    redesigned = new_study(recruiting={"entry": "single_use"})
    used, unused = link_to(client, redesigned), link_to(client, redesigned)
    lab.back_up()
    change(client, redesigned, settings={"practice_trials": 2})
    lost = Participant(anonymous, redesigned, key=used).begin()
    client.put("/api/v1/studies/1/sessions/1/exclusion", json={"reason": "A name"})
    later = new_study()
    Participant(anonymous, later).finish()
    Participant(anonymous, later).begin()
    assert lab.restore().err.splitlines() == [
        'Warning: study 1, "Greys", leaves 1 session, 0 completions and 1 trial in the old '
        "database: its design has changed since the backup.",
        'Warning: study 2, "Greys", leaves 2 sessions, 1 completion and 7 trials in the old '
        "database: the backup does not hold it.",
    ]
    with lab.serve() as http:
        assert refusal(arrive(http, redesigned, key=unused)) == "not_open"
        change(http, redesigned, status="open")
        assert refusal(arrive(http, redesigned, key=used)) == "bad_link"
        assert (
            Participant(http, redesigned, key=unused).run["participant"]
            != (lost.run["participant"])
        )
        another = http.post("/api/v1/studies", json={"name": "Next", "paradigm": "search"})
    assert another.json()["id"] == 3
    assert list(contents(lab.new)["sessions"]) == [(4,)]
    assert "A name" not in repr(contents(lab.new))


@on_sqlite
def test_without_the_old_database_someone_under_way_finishes_and_no_name_is_reused(
    lab, new_study, anonymous
):
    study = new_study(recruiting=PROLIFIC)
    stays, reloads = (Participant(anonymous, study, params=from_prolific(n)).begin() for n in "ab")
    lab.back_up()
    sent = [stays.record(1), stays.record(2)]
    stays.send(*sent)
    reloads.send(reloads.record(1))
    lost = Participant(anonymous, study, params=from_prolific("lost"))
    assert "studies paused: 1" in lab.restore("--without-old-database").out
    with lab.serve() as http:
        assert carry_on(stays, http)["missing"] == 2
        stays.send(*sent)
        assert stays.close()["exit"]["code"] == "DONE"
        again = Participant(http, token=reloads.token)
        again.send(*(again.record(slot) for slot in range(1, SLOTS)))
        assert again.close()["exit"]["code"] == "DONE"
        assert refusal(arrive(http, study, params=from_prolific("new"))) == "not_open"
        with closing(sqlite3.connect(lab.new.database.database)) as new, new:
            new.execute("UPDATE studies SET status = 'open'")
        newcomer = Participant(http, study, params=from_prolific("new"))
    assert newcomer.run["participant"] != lost.run["participant"]
    assert max(contents(lab.new)["sessions"])[0] > 100_000
    assert len(contents(lab.new)["trials"]) == 2 * SLOTS


def copy_of(settings, path):
    with closing(sqlite3.connect(settings.database.database)) as old:
        old.execute("VACUUM INTO ?", [str(path)])
    return path


@on_sqlite
def test_a_damaged_database_gives_what_can_be_read_and_is_not_changed(
    lab, new_study, anonymous, settings, tmp_path
):
    study = new_study()
    early = Participant(anonymous, study).begin()
    lab.back_up()
    Participant(anonymous, study).finish()
    for person in (Participant(anonymous, study), early):
        carry_on(person, anonymous)
    old = copy_of(settings, tmp_path / "damaged.db")
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("UPDATE trials SET received_at = 'garbled' WHERE session_id = 1 AND seq = 3")
        db.execute("UPDATE sessions SET tally = '{garbled' WHERE id = 3")
        (size,) = db.execute("PRAGMA page_size").fetchone()
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'imports'").fetchone()
    with old.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    as_found = old.read_bytes()
    said = lab.restore("--replacing", str(old))
    assert "Carried over: 1 session, 2 completions and 6 trials." in said.out
    assert "0 completions and 5 trials in the old database: they cannot be read" in said.err
    assert "old database's imports, sessions, trials could not be read" in said.err
    assert old.read_bytes() == as_found
    sessions = contents(lab.new)["sessions"].values()
    assert [(one["outcome"], one["tally"]["trials"]) for one in sessions] == [
        ("complete", 1),
        ("complete", SLOTS),
    ]


@on_postgres
def test_an_error_in_postgresql_does_not_end_the_reading(lab, new_study, anonymous, db, settings):
    study = new_study()
    lab.back_up()
    for _ in range(2):
        Participant(anonymous, study).finish()
    db.execute(sa.text("UPDATE session_runs SET started_at = 'infinity' WHERE session_id = 1"))
    db.commit()
    said = lab.restore("--replacing", address(settings))
    assert "Carried over: 2 sessions, 2 completions and 12 trials." in said.out
    assert "old database's session_runs could not be read" in said.err
    assert list(contents(lab.new)["session_runs"]) == [(2, 1)]


@on_sqlite
def test_a_database_that_parted_from_the_backup_earlier_takes_nothing_back(
    lab, new_study, anonymous, client, settings, tmp_path
):
    study = new_study()
    first, _ = (Participant(anonymous, study).begin() for _ in range(2))
    stale = copy_of(settings, tmp_path / "stale.db")
    first.send(first.record(1))
    client.put("/api/v1/studies/1/sessions/2/exclusion", json={"reason": "Asleep"})
    change(client, study, status="closed", recruiting={"entry": "single_use"})
    lab.back_up()
    with lab.serve(Settings(database_url=f"sqlite:///{stale}")) as elsewhere:
        first.http = elsewhere
        first.send(first.record(2))
    said = lab.restore("--replacing", str(stale))
    assert "0 completions and 1 trial in the old database: they conflict" in said.err
    backed_up, restored = contents(settings), contents(lab.new)
    assert {name for name in restored if restored[name] != backed_up[name]} == {"audit_entries"}


@on_sqlite
def test_a_restore_that_fails_while_carrying_stores_nothing(lab, new_study, anonymous, monkeypatch):
    study = new_study()
    lab.back_up()
    Participant(anonymous, study).finish()

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(carrying, "_forget_reasons_of_the_absent", no_space)
    with pytest.raises(OSError, match="No space"):
        restore(lab.new, lab.file)
    assert table_names(lab.new) == []


@on_sqlite
def test_memory_does_not_grow_with_what_is_carried_over(lab, new_study, anonymous, db):
    study = new_study()
    lab.back_up()
    for _ in range(20):
        Participant(anonymous, study).begin()
    db.execute(sa.update(Trial).values(details="x" * 1_000_000))
    db.commit()

    def trace(_, message):
        if "old database" in message:
            tracemalloc.start()

    try:
        assert restore(lab.new, lab.file, trace).carried["trials"] == 20
        assert tracemalloc.get_traced_memory()[1] < 12e6
    finally:
        tracemalloc.stop()
