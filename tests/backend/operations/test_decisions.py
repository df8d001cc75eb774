import json
import shutil
import zipfile
from collections import Counter
from contextlib import closing

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.app import create_app
from popout.cli import main
from popout.operations import old_database
from popout.operations import restore as restoring
from popout.operations.archive import MANIFEST, Manifest
from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.migrate import changing_schema, stored_revision, upgrade
from popout.storage.tables.studies import Member, Study
from popout_stimuli.errors import PopoutError
from tests.backend.fixtures import add_account, on_sqlite
from tests.backend.operations import simulated
from tests.backend.operations.test_backups import FIRST, blank, contents, table_names  # noqa: F401
from tests.backend.participants import Participant
from tests.backend.samples import BROWSER, PASSWORD, create_study, shapes, take_part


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
    assert restore(blank, backup).changes == {"withdrawals": 1}
    assert sessions_with_trials(blank) == [2]
    assert contents(blank)["sessions"][1,]["status"] == "withdrawn"


def delete_study(client, number):
    for status in ("closed", "archived"):
        client.patch(f"/api/v1/studies/{number}", json={"status": status})
    client.delete(f"/api/v1/studies/{number}").raise_for_status()


@on_sqlite
def test_a_deleted_study_is_brought_back_without_them(backup, client, blank):  # noqa: F811
    delete_study(client, 1)
    client.delete("/api/v1/stimulus-sets/1").raise_for_status()
    restore(blank, backup, bring_back=[1])
    assert sessions_with_trials(blank) == [2]
    assert contents(blank)["studies"][1,]["stimulus_set_id"] == 1


def test_whatever_was_taken_away_later_is_taken_away_again(settings, blank, tmp_path):  # noqa: F811
    simulated.populate(settings)
    app = create_app(settings)
    with TestClient(app) as client:
        storage = app.state.storage
        client.headers.update(add_account(storage, "admin", is_admin=True)[1])
        removed, _ = add_account(storage, "removed", study_id=1, role="editor")
        demoted, _ = add_account(storage, "demoted", is_admin=True, study_id=1, role="editor")
        _, joins = add_account(storage, "simulated.analyst")
        create_study(client, shapes(6), status="open")
        (doomed,) = take_part(storage, {"id": 3}, 1)
        client.put(f"/api/v1/studies/3/sessions/{doomed}/exclusion", json={"reason": "A name"})
        signing_in = {"email": simulated.EMAIL, "password": PASSWORD}
        client.post("/sign-in", data=signing_in, headers=BROWSER)
        back_up(settings, tmp_path / "before.zip")

        delete_study(client, 3)
        client.get("/api/v1/studies/1", headers=joins).raise_for_status()
        reset = client.post("/api/v1/accounts/1/reset-link").json()["link"]
        client.post(reset, data={"new_password": "another password"}, headers=BROWSER)
        client.post("/sign-out", headers=BROWSER | {"Authorization": ""})
        for method, path, body in [
            ("PATCH", f"/accounts/{demoted.id}", {"is_admin": False, "is_active": False}),
            ("DELETE", f"/studies/1/members/{removed.id}", None),
            ("DELETE", "/invitations/1", None),
            ("DELETE", "/studies/1/links/1", None),
            ("PUT", "/studies/1/sessions/4/exclusion", {"reason": "Asleep"}),
            ("POST", "/studies/1/analyses/2/cancel", None),
            ("DELETE", "/studies/1/analyses/1", None),
            ("DELETE", "/studies/1/imports/1", None),
            ("PATCH", "/studies/1", {"status": "closed", "recruiting": {"max_participants": 5}}),
            ("DELETE", "/stimulus-sets/3", None),
            ("DELETE", "/stimulus-sets/1/tables/1", None),
        ]:
            client.request(method, f"/api/v1{path}", json=body).raise_for_status()
        with storage.transaction() as db:
            db.get_one(Member, (1, demoted.id)).role = "analyst"
    changes = restore(blank, tmp_path / "before.zip").changes
    assert changes == {
        "accounts deactivated": 1, "administrators demoted": 1, "passwords changed": 1,
        "API tokens revoked": 2, "sign-ins ended": 1, "invitations ended": 1,
        "studies deleted": 1, "studies closed": 1, "changes to recruiting": 1,
        "members removed": 1, "members demoted": 1, "links revoked": 1, "exclusions": 1,
        "imports deleted": 1, "results deleted": 1, "jobs cancelled": 1, "stimulus sets deleted": 1,
        "reasons for exclusions erased": 1, "model tables deleted": 1, "exclusions ended": 1,
    }  # fmt: skip
    old, new = contents(settings), contents(blank)
    logs = {"audit_entries", "password_attempts"}
    # The one who joined is only invited again, and the job ended at another moment.
    differing = {name for name in old if old[name] != new[name]} - logs
    assert differing == {"members", "member_invitations", "jobs"}
    assert {key: row["role"] for key, row in new["members"].items()} == {
        (1, 1): "owner",
        (1, demoted.id): "analyst",
    }
    assert [job["status"] for job in new["jobs"].values()] == ["cancelled"]
    logged = [row for row in new["audit_entries"].values() if row["action"] == "restore.decision"]
    assert Counter(row["details"]["decision"] for row in logged) == changes
    in_study = [row["details"] for row in logged if row["study_id"] == 1]
    assert {"decision": "members removed", "email": removed.email} in in_study
    assert {"decision": "links revoked", "link_id": 1} in in_study
    assert {"decision": "exclusions", "participant": new["sessions"][4,]["participant"]} in in_study
    assert "A name" not in repr(new["audit_entries"])
    assert new["link_keys"][1,]["revoked_at"]


@on_sqlite
def test_the_old_database_may_be_at_the_first_revision(blank, tmp_path):  # noqa: F811
    old = Settings(data_dir=tmp_path / "old", database_url=None)
    with closing(Storage(old.database)) as storage, zipfile.ZipFile(FIRST) as archive:
        with changing_schema(storage) as connection, pytest.MonkeyPatch.context() as patch:
            patch.setattr(restoring, "upgrade", lambda db, *_: upgrade(db, "0001"))
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            restoring._load(connection, FIRST, archive, manifest, lambda *_: None)
            connection.exec_driver_sql("DELETE FROM link_keys")
            connection.exec_driver_sql("DELETE FROM credentials")
        # In this backup, the one real participant has not yet come.
        with zipfile.ZipFile(tmp_path / "earlier.zip", "w") as earlier:
            for name, table in manifest.tables.items():
                key = "id" if name == "sessions" else "session_id"
                lines = archive.read(f"tables/{name}.jsonl").splitlines(keepends=True)
                if key in table.columns:
                    lines = [ln for ln in lines if json.loads(ln)[table.columns.index(key)] != 4]
                table.rows = len(lines)
                earlier.writestr(f"tables/{name}.jsonl", b"".join(lines))
            earlier.writestr(MANIFEST, manifest.model_dump_json())
        restored = restore(blank, tmp_path / "earlier.zip", replacing=old)
        assert restored.changes == {"API tokens revoked": 1, "links revoked": 1}
        assert restored.carried == {"sessions": 1, "trials": 2}
        assert json.loads(contents(blank)["trials"][4, 1, 0]["facts"]).keys() == {
            "target",
            "distractor",
        }
        with storage.engine.connect() as connection:
            assert stored_revision(connection) == "0001"


def test_without_the_old_database_every_members_secret_ends(blank):  # noqa: F811
    restore(blank, FIRST, without_old_database=True)
    rows = contents(blank)
    assert rows["credentials"] == rows["invitations"] == {}
    assert [bool(link["revoked_at"]) for link in rows["link_keys"].values()] == [True]
    assert rows["session_tokens"]


@on_sqlite
def test_the_command_says_when_the_old_installation_has_to_be_named(
    backup, settings, tmp_path, capsys
):
    moved = str(shutil.move(settings.data_dir, tmp_path / "moved"))
    command = ["restore", str(backup), "--data-dir"]
    assert main([*command, str(tmp_path / "unaware")]) == 1
    assert "--without-old-database" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "unaware"), "--without-old-database"]) == 0
    assert "anyone who withdrew after that is back" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "aware"), "--replacing", moved]) == 0
    assert f"repeated from {moved}/popout.db: 1.\n  withdrawals: 1" in capsys.readouterr().out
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
    assert restore(last, tmp_path / "later.zip", replacing=fork).changes == {"studies paused": 1}
    assert sessions_with_trials(last) == [1]


def test_a_backup_cannot_send_the_databases_password_to_another_server():
    target = Settings(database_url="postgresql://lab:hunter2@127.0.0.1:5432/new")
    assert old_database.source_of("postgresql://lab:***@127.0.0.1:5433/old", target) is None
    beside = old_database.source_of("postgresql://lab:***@127.0.0.1:5432/old", target)
    assert beside.database == target.database.set(database="old")
