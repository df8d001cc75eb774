import json
import os
import shutil
import tracemalloc
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import popout_migrations
from popout.accounts.invitations import setup_link
from popout.app import create_app
from popout.cli import main
from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage import migrate
from popout.storage.database import Storage
from popout.storage.migrate import known_revisions, open_storage
from popout.storage.tables import METADATA
from popout.storage.tables.stimulus_sets import StoredImage
from popout.worker.execution import execute
from popout_stimuli.errors import PopoutError
from tests.backend.fixtures import on_sqlite
from tests.backend.operations import simulated
from tests.backend.participants import Participant, make_study  # noqa: F401
from tests.backend.samples import BROWSER, PASSWORD

FIRST = simulated.BACKUPS / "simulated-0001.zip"


@pytest.fixture
def blank(dialect, request, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if dialect != "sqlite" else None
    return Settings(data_dir=tmp_path / "blank", database_url=url)


def contents(settings):
    """Every row, as the application reads it."""
    with closing(open_storage(settings)) as storage, storage.session() as db:
        return {
            name: {tuple(row[key.name] for key in table.primary_key): dict(row)
                   for row in db.execute(table.select()).mappings()}
            for name, table in METADATA.tables.items()
        }  # fmt: skip


def table_names(settings):
    with closing(Storage(settings.database)) as storage:
        return sa.inspect(storage.engine).get_table_names()


def rewritten(path, name, change):
    with zipfile.ZipFile(FIRST) as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


def test_every_table_comes_back_equal_from_sqlite_to_postgresql_and_back(postgres, tmp_path):
    first, last = (Settings(data_dir=tmp_path / name) for name in ("first", "last"))
    between = Settings(database_url=postgres.create_database())
    simulated.populate(first)
    expected = contents(first)
    assert [name for name, rows in expected.items() if not rows] == []
    assert expected["jobs"][2,]["status"] == "running"
    expected["jobs"][2,] |= {
        "status": "queued",
        "message": "Restored from a backup. It will carry on where it stopped.",
    }
    for number, (source, target) in enumerate([(first, between), (between, last)]):
        back_up(source, tmp_path / f"{number}.zip")
        restore(target, tmp_path / f"{number}.zip", replacing=source)
        assert contents(target) == expected


@pytest.mark.parametrize("path", sorted(simulated.BACKUPS.glob("*.zip")), ids=lambda p: p.stem)
def test_a_kept_backup_opens_and_its_study_goes_on(blank, path):
    restore(blank, path, without_old_database=True)
    app = create_app(blank)
    with TestClient(app, headers={"Origin": BROWSER["Origin"]}) as client:
        client.post("/sign-in", data={"email": simulated.EMAIL, "password": PASSWORD})

        def get(path):
            return client.get(f"/api/v1/studies/1{path}").raise_for_status()

        assert get("").json()["description"] == simulated.AWKWARD
        (halfway,) = get("/sessions").json()["items"]
        assert (halfway["trials"], halfway["mean_rt_s"]) == (2, pytest.approx(0.80617284))
        assert "Simulated" in get("/analyses/1/files/report.html").text
        execute(app.state.storage, 2)
        before, after = (get(f"/analyses/{n}/tables/pairs").json()["items"] for n in (1, 2))
        assert len(before) == 6
        assert [p["dissimilarity"] for p in after] == pytest.approx(
            [p["dissimilarity"] for p in before]
        )
        client.patch("/api/v1/studies/1", json={"status": "open"}).raise_for_status()
        code = get("").json()["link"].partition("?")[0].rpartition("/")[2]
        study = type("Study", (), {"code": code})
        newcomer = Participant(
            client,
            study,
            consent_version=get("").json()["recruiting"]["consent"]["version"],
            params={"PROLIFIC_PID": "5252525252525252525252b2"},
        )
        assert newcomer.finish()["status"] == "complete"
        # The audit log still speaks of study 2, so no other may get its number.
        another = client.post("/api/v1/studies", json={"name": "Next", "paradigm": "search"})
        assert another.json()["id"] > 2


def test_the_newest_revision_has_a_kept_backup():
    assert (simulated.BACKUPS / f"simulated-{known_revisions()[0]}.zip").is_file()


LATER_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "later", {newest!r}
def upgrade():
    op.alter_column("stimulus_sets", "source", new_column_name="origin")
    op.execute("UPDATE stimulus_sets SET origin = 'Was: ' || origin")
"""


@pytest.fixture
def later_popout(tmp_path, monkeypatch):
    """Popout as it would be with one more migration."""
    scripts = shutil.copytree(Path(popout_migrations.__file__).parent, tmp_path / "scripts")
    (scripts / "versions" / "later.py").write_text(
        LATER_MIGRATION.format(newest=known_revisions()[0])
    )
    usual = migrate.alembic_config

    def config(connection=None):
        changed = usual(connection)
        changed.set_main_option("script_location", str(scripts))
        return changed

    monkeypatch.setattr(migrate, "alembic_config", config)
    known_revisions.cache_clear()
    yield
    known_revisions.cache_clear()


def test_a_later_popout_backs_up_without_migrating_and_migrates_as_it_restores(
    settings, make_study, later_popout, blank, tmp_path  # noqa: F811
):  # fmt: skip
    make_study()
    assert back_up(settings, tmp_path / "old.zip").revision == known_revisions()[1]
    restore(blank, tmp_path / "old.zip", without_old_database=True)
    with closing(Storage(blank.database)) as storage, storage.session() as db:
        assert migrate.is_current(storage)
        assert db.execute(sa.text("SELECT name, origin FROM stimulus_sets")).all() == [
            ("Shapes", "Was: Drawn by a test")
        ]


def test_a_backup_is_of_one_instant_and_keeps_no_trial_waiting(
    settings, anonymous, make_study, blank, tmp_path  # noqa: F811
):  # fmt: skip
    study = make_study()
    Participant(anonymous, study).finish()
    at_the_start = contents(settings)
    back_up(settings, tmp_path / "live.zip", lambda *_: Participant(anonymous, study).finish())
    assert len(contents(settings)["sessions"]) == 1 + len(at_the_start)
    restore(blank, tmp_path / "live.zip", without_old_database=True)
    restored = contents(blank)
    differing = {name for name in restored if restored[name] != at_the_start[name]}
    assert differing == {"credentials", "studies", "audit_entries"}  # ended, paused and logged


def test_memory_does_not_grow_with_the_installation(settings, db, blank, tmp_path):
    db.add_all(StoredImage(digest=str(n), content=bytes([n]) * 500_000) for n in range(80))
    db.commit()
    peaks = []

    def trace_images(_, message):
        if tracemalloc.is_tracing():
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        if message.endswith(" images"):
            tracemalloc.start()

    back_up(settings, tmp_path / "large.zip", trace_images)
    restore(blank, tmp_path / "large.zip", trace_images)
    assert [peak < 15e6 for peak in peaks] == [True, True]
    assert contents(blank)["images"]["79",]["content"] == b"O" * 500_000


def test_an_installation_in_use_is_not_replaced(settings, admin):
    before = contents(settings)
    with pytest.raises(PopoutError, match="already holds accounts, and a restore replaces nothing"):
        restore(settings, FIRST)
    assert contents(settings) == before


def test_a_failed_restore_changes_nothing_and_a_new_server_does_not_count_as_in_use(
    blank, tmp_path
):
    orphans = rewritten(
        tmp_path / "orphans.zip", "tables/trials.jsonl", lambda t: t.replace(b"[1,", b"[99,")
    )
    with pytest.raises(PopoutError, match=r'(rows 1 to \d+|A row) of "trials"'):
        restore(blank, orphans, without_old_database=True)
    assert table_names(blank) == []
    with closing(open_storage(blank)) as storage, storage.transaction() as db:
        setup_link(db, "")
    before = contents(blank)
    with pytest.raises(PopoutError, match="Nothing was"):
        restore(blank, orphans, without_old_database=True)
    assert contents(blank) == before
    restore(blank, FIRST, without_old_database=True)
    assert len(contents(blank)["sessions"]) == 4


@on_sqlite
def test_a_damaged_or_newer_backup_is_refused(blank, tmp_path):
    def refusal(path):
        with pytest.raises(PopoutError) as caught:
            restore(blank, path, without_old_database=True)
        assert table_names(blank) == []
        return str(caught.value)

    path = tmp_path / "bad.zip"
    path.write_bytes(FIRST.read_bytes()[:-100])
    assert "cut short" in refusal(path)
    whole = rewritten(path, "", None).read_bytes()
    path.write_bytes(whole.replace(b"812.3456789012345", b"912.3456789012345"))
    assert 'damaged, in its table "trials"' in refusal(path)
    rewritten(path, "tables/items.jsonl", lambda text: text.partition(b"\n")[2])
    assert 'damaged, in its table "items"' in refusal(path)
    rewritten(path, "manifest.json", lambda t: json.dumps(json.loads(t) | {"revision": "9999"}))
    assert "revision 9999, written by a newer Popout" in refusal(path)


@on_sqlite
def test_the_commands_write_a_private_file_and_replace_none(settings, admin, tmp_path, capsys):
    file, here = str(tmp_path / "popout.zip"), ["--data-dir", str(settings.data_dir)]
    assert main(["backup", file, *here]) == 0
    if os.name != "nt":  # where a file takes its folder's permissions
        assert Path(file).stat().st_mode & 0o777 == 0o600
    assert main(["restore", file, "--data-dir", str(tmp_path / "copy")]) == 0
    assert "Restored 2 rows of" in capsys.readouterr().out
    assert main(["backup", file, *here]) == 1
    assert "replaces nothing" in capsys.readouterr().err
    assert main(["backup", f"{file}2", "--data-dir", str(tmp_path / "mistyped")]) == 1
    assert "There is no database at" in capsys.readouterr().err
    assert not (tmp_path / "mistyped").exists()


@on_sqlite
def test_a_backup_that_fails_leaves_no_file(settings, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        back_up(settings, tmp_path / "popout.zip")
    assert list(tmp_path.glob("popout.zip*")) == []
