from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from popout.settings import load_settings
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, Role, Study
from popout_stimuli.errors import InputError
from tests.backend.fixtures import on_sqlite

COUNT = sa.select(sa.func.count(Account.id))


@on_sqlite
def test_sqlite_syncs_every_commit_to_its_write_ahead_log(db):
    assert db.scalar(sa.text("PRAGMA journal_mode")) == "wal"
    assert db.scalar(sa.text("PRAGMA synchronous")) == 2  # FULL


def test_foreign_keys_are_enforced(db, admin):
    db.add(Member(study_id=99, account_id=admin.id, role=Role.OWNER))
    with pytest.raises(sa.exc.IntegrityError):
        db.flush()


def test_a_transaction_that_has_read_can_write_after_another_commits(storage, make_account):
    with storage.transaction() as db:
        assert db.scalar(COUNT) == 0
        make_account("meanwhile")
        db.add(Account(email="later@example.org", name="later"))
        assert db.scalar(COUNT) == 2


def test_a_snapshot_does_not_see_later_commits(storage, make_account):
    with storage.snapshot() as db:
        assert db.scalar(COUNT) == 0
        make_account("meanwhile")
        assert db.scalar(COUNT) == 0


def test_long_settings_are_parsed_once_and_again_when_they_change(storage):
    def read():
        with storage.session() as db:
            return db.scalar(sa.select(Study.settings))

    listed = [["a.png", "b.png"]] * 10_000
    with storage.transaction() as db:
        db.add(Study(name="Listed", paradigm="search", settings={"listed": listed}))
    assert read() is read()
    changed = {"listed": [*listed[1:], ["a.png", "c.png"]]}
    with storage.transaction() as db:
        db.execute(sa.update(Study).values(settings=changed))
    assert read() == changed


def test_a_released_savepoint_still_rolls_back_with_its_transaction(db):
    with db.begin_nested():
        db.add(Account(email="a@example.org", name="a"))
    db.rollback()
    assert db.scalar(COUNT) == 0


def test_no_update_is_lost_under_a_lock(storage, admin, db):
    def append(_):
        with storage.transaction() as own:
            account = own.get(Account, admin.id)
            lock(own, account)
            account.name += "+"

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(24)))
    assert db.get(Account, admin.id).name == "admin" + "+" * 24


def test_an_instant_comes_back_in_utc(db):
    noon_in_india = datetime(2027, 1, 2, 12, tzinfo=timezone(timedelta(hours=5.5)))
    db.add(Account(email="a@example.org", name="a", created_at=noon_in_india))
    stored = db.scalar(sa.select(Account.created_at))
    assert (stored, stored.tzinfo) == (datetime(2027, 1, 2, 6, 30, tzinfo=UTC), UTC)


def test_flags_override_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("POPOUT_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("POPOUT_PUBLIC_URL", "http://ignored.example.org")
    monkeypatch.setenv("POPOUT_DATABASE_URL", "")
    settings = load_settings(data_dir=None, public_url="https://Lab.example.org:443/")
    assert settings.database.database == str(tmp_path / "popout.db")
    assert settings.public_url == "https://lab.example.org"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("database_url", "mysql://u:hunter2@h/d"),
        ("public_url", "example.org"),
        ("max_upload_mb", 0),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=f"POPOUT_{name.upper()}: ") as refusal:
        load_settings(**{name: value})
    assert "hunter2" not in str(refusal.value)
