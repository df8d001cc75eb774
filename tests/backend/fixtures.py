"""A database, the application and its clients.

Whatever uses `settings` runs on SQLite and on PostgreSQL. A test that has nothing to do with
storage picks one with `@on_sqlite` or `@on_postgres`.
"""

import os
import shutil
from functools import partial

import httpx
import pytest
from fastapi.testclient import TestClient

from popout.accounts import credentials
from popout.app import create_app
from popout.settings import Settings
from popout.stimulus_sets.store import save_set
from popout.storage.migrate import open_storage
from popout.storage.tables.accounts import Account, CredentialKind
from popout.storage.tables.studies import Member, Role
from tests.backend import databases
from tests.backend.server import serving

on_sqlite = pytest.mark.parametrize("dialect", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    if databases.postgres_programs() is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PostgreSQL's server programs (initdb, pg_ctl) are not installed")
    with databases.PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    return databases.migrated(postgres.create_database())


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "popout.db"
    databases.migrated(f"sqlite:///{path}")
    return path


@pytest.fixture(params=["sqlite", "postgresql"])
def dialect(request):
    return request.param


@pytest.fixture
def settings(dialect, request, tmp_path):
    """Settings that name a migrated database with no rows."""
    folder = tmp_path / "popout-data"
    folder.mkdir()
    if dialect == "sqlite":
        shutil.copy(request.getfixturevalue("migrated_sqlite"), folder / "popout.db")
        return Settings(data_dir=folder, database_url=None)
    url = request.getfixturevalue("migrated_postgres")
    databases.empty_postgres(url)
    return Settings(data_dir=folder, database_url=url)


@pytest.fixture
def storage(settings):
    storage = open_storage(settings)
    yield storage
    storage.close()


@pytest.fixture
def db(storage):
    """A session of the test's own. Commit it before the application should see its changes."""
    with storage.session() as session:
        yield session


def add_account(storage, name, *, is_admin=False, study_id=None, role=None):
    """An account, perhaps with a role in a study, and the headers that carry its API token."""
    with storage.transaction() as db:
        account = Account(email=f"{name}@example.org", name=name, is_admin=is_admin)
        _, token = credentials.issue(db, account, CredentialKind.API_TOKEN, "tests")
        if study_id:
            db.add(Member(study_id=study_id, account_id=account.id, role=Role(role)))
    return account, {"Authorization": f"Bearer {token}"}


@pytest.fixture
def make_account(storage):
    return partial(add_account, storage)


@pytest.fixture
def admin_and_headers(make_account):
    return make_account("admin", is_admin=True)


@pytest.fixture
def admin(admin_and_headers):
    return admin_and_headers[0]


@pytest.fixture
def app(settings):
    return create_app(settings)


@pytest.fixture
def anonymous(app):
    """A client with no credentials. Entering it starts the application."""
    with TestClient(app) as client:
        yield client


@pytest.fixture
def client(app, anonymous, admin_and_headers):
    """A client of the same running application, with the administrator's API token."""
    client = TestClient(app, headers=admin_and_headers[1])
    client.portal = anonymous.portal
    client.app_state.update(anonymous.app_state)
    return client


@pytest.fixture
def live_server(settings):
    """The URL of the application on a real port."""
    with serving(create_app(settings)) as url:
        yield url


@pytest.fixture
def live_client(live_server, admin_and_headers):
    with httpx.Client(base_url=live_server, headers=admin_and_headers[1], timeout=60) as client:
        yield client


@pytest.fixture
def make_set(storage, admin):
    """Stores a `StimulusSet` and returns its row."""

    def make(stimuli, name="Shapes"):
        with storage.transaction() as db:
            return save_set(db, stimuli, name=name, owner_id=admin.id, source="Drawn by a test")

    return make
