import time

import sqlalchemy as sa

from popout.storage import write_ahead_log
from popout.storage.database import leave_no_trace
from popout.storage.tables.accounts import Account
from tests.backend.fixtures import on_sqlite

pytestmark = on_sqlite


def is_on_disk(settings):
    files = (settings.data_dir / name for name in ("popout.db", "popout.db-wal"))
    return any(b"very-secret" in file.read_bytes() for file in files)


def erase(storage):
    with storage.transaction() as db:
        leave_no_trace(db)
        with db.begin_nested():
            db.execute(sa.update(Account).values(name="", email=""))


def test_what_was_erased_is_in_no_file(settings, storage, make_account):
    make_account("very-secret")
    assert is_on_disk(settings)
    erase(storage)
    assert not is_on_disk(settings)


def test_a_reader_only_puts_it_off(settings, storage, make_account, monkeypatch):
    monkeypatch.setattr(write_ahead_log, "RETRY_S", 0.01)
    make_account("very-secret")
    with storage.snapshot() as reader:
        reader.scalar(sa.select(Account.id))
        erase(storage)
        assert reader.scalar(sa.select(Account.name)) == "very-secret"
    deadline = time.monotonic() + 30
    while is_on_disk(settings):
        assert time.monotonic() < deadline
        time.sleep(0.01)
