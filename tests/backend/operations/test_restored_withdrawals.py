import shutil

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.app import create_app
from popout.cli import main
from popout.operations import withdrawals
from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.tables.studies import Study
from popout_stimuli.errors import PopoutError
from tests.backend.fixtures import on_sqlite
from tests.backend.operations.test_backups import FIRST, blank, contents, table_names  # noqa: F401
from tests.backend.participants import Participant
from tests.backend.samples import create_study


@pytest.fixture
def study(client, db):
    create_study(client, settings={"practice_trials": 0}, status="open")
    return db.scalars(sa.select(Study)).one()


@pytest.fixture
def backup(settings, anonymous, study, tmp_path):
    """Two people took part before it was made, and the first of them withdrew afterwards."""
    people = [Participant(anonymous, study) for _ in range(2)]
    for person in people:
        person.send(person.record(0))
    back_up(settings, tmp_path / "before.zip")
    people[0].post("withdraw").raise_for_status()
    return tmp_path / "before.zip"


def sessions_with_trials(settings):
    return [trial["session_id"] for trial in contents(settings)["trials"].values()]


def test_a_restore_does_not_bring_back_someone_who_has_withdrawn(backup, blank):  # noqa: F811
    assert restore(blank, backup).withdrawn == 1
    assert sessions_with_trials(blank) == [2]
    assert contents(blank)["sessions"][1,]["status"] == "withdrawn"


@on_sqlite
def test_a_deleted_study_comes_back_without_them(backup, client, blank):  # noqa: F811
    for status in ("closed", "archived"):
        client.patch("/api/v1/studies/1", json={"status": status}).raise_for_status()
    client.delete("/api/v1/studies/1").raise_for_status()
    restore(blank, backup)
    assert sessions_with_trials(blank) == [2]


@on_sqlite
def test_the_command_says_when_the_old_installation_has_to_be_named(
    backup, settings, tmp_path, capsys
):
    moved = str(shutil.move(settings.data_dir, tmp_path / "moved"))
    command = ["restore", str(backup), "--data-dir"]
    assert main([*command, str(tmp_path / "unaware")]) == 0
    assert "anyone who withdrew after that is back" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "aware"), "--replacing", moved]) == 0
    assert f"repeated from {moved}/popout.db: 1." in capsys.readouterr().out
    assert sessions_with_trials(Settings(data_dir=tmp_path / "aware")) == [2]
    for mistyped in (f"{moved}2", "mysql://lab:hunter2@127.0.0.1/popout"):
        assert main([*command, str(tmp_path / "never"), "--replacing", mistyped]) == 1
        complaint = capsys.readouterr().err
        assert "--replacing" in complaint
        assert "hunter2" not in complaint


@on_sqlite
def test_another_installations_withdrawals_are_refused(backup, settings, blank):  # noqa: F811
    with pytest.raises(PopoutError, match=r"is not a backup of .*Nothing was restored"):
        restore(blank, FIRST, replacing=settings)
    assert table_names(blank) == []


@on_sqlite
def test_someone_else_who_was_given_the_same_name_is_kept(settings, anonymous, study, tmp_path):
    fork, last = (Settings(data_dir=tmp_path / name) for name in ("fork", "last"))
    back_up(settings, tmp_path / "empty.zip")
    restore(fork, tmp_path / "empty.zip")
    with TestClient(create_app(fork)) as elsewhere:
        Participant(elsewhere, study).post("withdraw").raise_for_status()
    namesake = Participant(anonymous, study)
    namesake.send(namesake.record(0))
    back_up(settings, tmp_path / "later.zip")
    assert restore(last, tmp_path / "later.zip", replacing=fork).withdrawn == 0
    assert sessions_with_trials(last) == [1]


def test_a_backup_cannot_send_the_databases_password_to_another_server():
    target = Settings(database_url="postgresql://lab:hunter2@127.0.0.1:5432/new")
    assert withdrawals.source_of("postgresql://lab:***@127.0.0.1:5433/old", target) is None
    beside = withdrawals.source_of("postgresql://lab:***@127.0.0.1:5432/old", target)
    assert beside.database == target.database.set(database="old")
