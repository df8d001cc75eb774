import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from popout.errors import UnavailableError
from popout.settings import Settings
from popout.storage.base import NEVER_REUSE_IDS
from popout.storage.database import Storage
from popout.storage.migrate import (
    changing_schema,
    known_revisions,
    open_storage,
    stored_revision,
    upgrade,
)
from popout.storage.tables import METADATA, is_ours
from popout.storage.tables.studies import Member, Study
from tests.backend.databases import free_port
from tests.backend.fixtures import on_sqlite


@pytest.fixture
def blank(dialect, request, tmp_path):
    """Settings that name a database with no tables."""
    url = request.getfixturevalue("postgres").create_database() if dialect != "sqlite" else None
    return Settings(data_dir=tmp_path / "new" / "folder", database_url=url)


def differences(connection):
    options = {"include_name": is_ours, "compare_server_default": True}
    return compare_metadata(MigrationContext.configure(connection, opts=options), METADATA)


def test_the_migrations_equal_the_models(storage):
    with storage.engine.connect() as connection:
        assert differences(connection) == []


def test_other_programs_tables_are_left_alone_but_a_changed_column_is_noticed(blank):
    storage = open_storage(blank)
    with storage.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE workflow_status (id TEXT)")
        assert differences(connection) == []
        connection.exec_driver_sql("ALTER TABLE accounts ADD COLUMN extra TEXT")
        assert [change[0] for change in differences(connection)] == ["remove_column"]
    storage.close()


START_ON_SIGNAL = """
import sys
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.migrate import open_storage
print(flush=True)
sys.stdin.read()
open_storage(Settings(database_url=sys.argv[1], data_dir=sys.argv[2])).close()
"""


def test_processes_that_start_together_migrate_once(blank):
    blank.data_dir.mkdir(parents=True)
    url = blank.database.render_as_string(hide_password=False)
    command = [sys.executable, "-c", START_ON_SIGNAL, url, blank.data_dir]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    with ThreadPoolExecutor(3) as pool:
        complaints = [errors for _, errors in pool.map(subprocess.Popen.communicate, processes)]
    assert complaints == [b""] * 3
    storage = open_storage(blank)
    with storage.engine.connect() as connection:
        assert stored_revision(connection) == known_revisions()[0]
    storage.close()


def test_a_newer_database_is_refused(blank):
    storage = open_storage(blank)
    with storage.transaction() as db:
        db.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    storage.close()
    with pytest.raises(UnavailableError, match="revision 9999, written by a newer Popout"):
        open_storage(blank)


def test_a_migration_that_fails_leaves_nothing_behind(blank):
    storage = Storage(blank.database)
    with storage.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE studies (id TEXT)")
    with pytest.raises(UnavailableError, match="already exists"):
        open_storage(blank)
    assert sa.inspect(storage.engine).get_table_names() == ["studies"]
    storage.close()


def test_an_unreachable_database_is_named_without_its_password():
    url = f"postgres://lab:hunter2@127.0.0.1:{free_port()}/popout"
    with pytest.raises(UnavailableError, match=r"lab:\*\*\*@127") as refusal:
        open_storage(Settings(database_url=url))
    assert "hunter2" not in str(refusal.value)


@on_sqlite
def test_a_table_that_is_rebuilt_keeps_the_rows_that_refer_to_it_and_its_last_id(
    storage, admin, monkeypatch
):
    with storage.transaction() as db:
        db.add_all(Study(name=name, paradigm="search", settings={}) for name in ("Kept", "Gone"))
        db.flush()
        db.add(Member(study_id=1, account_id=admin.id, role="owner"))
        db.execute(sa.delete(Study).filter_by(id=2))

    def rebuild(config, _):
        op = Operations(MigrationContext.configure(config.attributes["connection"]))
        with op.batch_alter_table("studies", table_kwargs=NEVER_REUSE_IDS) as studies:
            studies.alter_column("name", nullable=True)

    monkeypatch.setattr("alembic.command.upgrade", rebuild)
    with changing_schema(storage) as connection:
        upgrade(connection)
    with storage.transaction() as db:
        assert db.scalars(sa.select(Member.study_id)).all() == [1]
        db.add(new := Study(name="New", paradigm="search", settings={}))
        db.execute(sa.delete(Study).filter_by(id=1))
        assert (new.id, db.scalars(sa.select(Member)).all()) == (3, [])


@on_sqlite
def test_the_migrations_keep_ids_from_being_used_again(db):
    found = db.scalars(sa.text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"))
    wanted = {t.name for t in METADATA.sorted_tables if t.kwargs.get("sqlite_autoincrement")}
    assert set(found) == wanted


@on_sqlite
def test_a_migration_may_not_leave_a_row_that_refers_to_nothing(storage, admin):
    refused = pytest.raises(UnavailableError, match='"credentials" refers to one that "accounts"')
    with refused, changing_schema(storage) as connection:
        connection.exec_driver_sql("DELETE FROM accounts")
    with storage.session() as db:
        assert db.scalar(sa.text("SELECT count(*) FROM accounts")) == 1
