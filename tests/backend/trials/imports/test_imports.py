import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import pytest
import sqlalchemy as sa
from bs4 import BeautifulSoup

from popout import analyze, read_trials
from popout.cli import main
from popout.storage import database
from popout.storage.base import now
from popout.storage.tables.accounts import AuditEntry
from popout.storage.tables.imports import Import, ImportChunk
from popout.storage.tables.studies import Study
from popout.trials import import_store
from popout.trials.imports import service
from popout_stimuli.tables import NamedBytes
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import HEADER, TRIALS, new_study, number, upload


@pytest.fixture
def study(client):
    return new_study(client)


@pytest.fixture
def times(storage, study):
    def counted():
        with storage.session() as db:
            frame = import_store.imported_frame(db, db.get(Study, number(study)))
        return [] if frame is None else sorted(frame["rt_s"])

    return counted


def count(db, table):
    return db.scalar(sa.select(sa.func.count()).select_from(table))


def test_trials_count_from_the_commit_until_the_import_is_deleted(client, study, times, db):
    batch = upload(client, study, TRIALS, commit=False).json()
    assert (batch["state"], batch["trials"], batch["preview"]["median_rt_s"]) == (
        "preview",
        3,
        1.25,
    )
    assert batch["preview"]["first_rows"][0] == ["007", "a.png", "b.png", "0.5", "true"]
    assert times() == client.get(f"{study}/imports").json()["items"] == []

    for _ in range(2):
        assert client.post(f"{study}/imports/{batch['id']}/commit").json()["state"] == "stored"
    assert times() == [0.5, 1.25, 2]

    assert client.delete(f"{study}/imports/{batch['id']}").status_code == 204
    assert (times(), count(db, ImportChunk)) == ([], 0)
    actions = db.scalars(sa.select(AuditEntry.action).where(AuditEntry.action.contains("import")))
    assert sorted(actions) == ["import.delete", "trials.import"]


@on_sqlite
def test_one_bad_row_stores_nothing(client, study, db):
    files = [
        ("files", ("good.csv", TRIALS)),
        ("files", ("bad.csv", HEADER + "s,a,b,1\ns,a,b,-1\n")),
    ]
    response = client.post(f"{study}/imports", files=files, data={"commit": True})
    assert response.status_code == 422
    assert 'bad.csv, row 3: rt_s "-1" is negative' in response.json()["error"]["message"]
    assert count(db, Import) == 0


@on_sqlite
@pytest.mark.parametrize("options", ["{", "[]", '{"rt_unit": "min"}', '{"keep": ["x"]}'])
def test_bad_options_are_refused(client, study, options):
    files = {"files": ("t.csv", TRIALS)}
    assert (
        client.post(f"{study}/imports", files=files, data={"options": options}).status_code == 422
    )


@on_sqlite
def test_trials_that_are_sent_again_are_not_doubled(client, study, times):
    upload(client, study, TRIALS)
    resaved = "participant;target;distractor;rt_ms\nNA;a.png;b.png;2000\n007;a.png;b.png;500\n"
    for again in (TRIALS, resaved):
        assert upload(client, study, again).json()["state"] == "duplicate"
    grown = upload(client, study, TRIALS + "007,a.png,b.png,0.5\nnew,a.png,b.png,3\n").json()
    assert (grown["trials"], grown["preview"]["left_out"]) == (2, {"already imported": 3})
    assert times() == [0.5, 0.5, 1.25, 2, 3]


@on_sqlite
def test_a_second_session_keeps_a_trial_that_it_shares_by_chance(client, study, times):
    upload(client, study, TRIALS)
    second = upload(client, study, HEADER + "007,a.png,b.png,0.5\n007,b.png,a.png,4\n").json()
    assert "already has other trials of 007" in second["preview"]["warnings"][0]
    assert times() == [0.5, 0.5, 1.25, 2, 4]


def test_previews_of_one_file_committed_at_once_store_it_once(client, study, times):
    ids = [upload(client, study, TRIALS, commit=False).json()["id"] for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda one: client.post(f"{study}/imports/{one}/commit").json(), ids)
    assert sorted(answer["state"] for answer in answers) == ["duplicate", "duplicate", "stored"]
    assert times() == [0.5, 1.25, 2]


@on_sqlite
def test_a_preview_that_another_import_has_overtaken_is_refused(client, study, times):
    waiting = upload(client, study, TRIALS + "new,a.png,b.png,3\n", commit=False).json()
    upload(client, study, TRIALS)
    assert client.post(f"{study}/imports/{waiting['id']}/commit").status_code == 409
    assert times() == [0.5, 1.25, 2]


def test_an_interrupted_import_held_no_lock_counts_for_nothing_and_is_swept(
    study, storage, db, times, monkeypatch
):
    pauses = []

    def write_and_then_die(_):
        with storage.transaction() as other:  # as a participant's trial would
            other.execute(sa.update(Study).values(description="written between chunks"))
        pauses.append(times())
        if len(pauses) == 2:
            raise KeyboardInterrupt

    table = read_trials(NamedBytes("t.csv", TRIALS.encode()), "search")
    with monkeypatch.context() as patch:
        patch.setitem(import_store._CHUNK_ROWS, "trials", 1)
        patch.setattr(database, "time", SimpleNamespace(sleep=write_and_then_die))
        with pytest.raises(KeyboardInterrupt):
            service.stage(db, db.get(Study, number(study)), table)
    service.sweep(db)
    assert (pauses, count(db, ImportChunk)) == ([[], []], 2)

    service.stage(db, db.get(Study, number(study)), table).state = "stored"
    db.execute(sa.update(Import).values(created_at=now() - 2 * service.PREVIEW_LIFE))
    service.sweep(db)
    assert (count(db, Import), count(db, ImportChunk), times()) == (1, 1, [0.5, 1.25, 2])


@on_sqlite
def test_dissimilarities_and_times_do_not_share_a_study(client, study):
    upload(client, study, TRIALS)
    assert upload(client, study, "item_a,item_b,dissimilarity\na,b,1\n").status_code == 409


@on_sqlite
def test_an_item_cannot_gain_a_second_category(client):
    study = new_study(client, "recognition")
    header = "observer,item,category,response\n"
    assert upload(client, study, header + "p,1.png,dog,dog\n").status_code == 201
    assert 'item \\"1.png\\" has' in upload(client, study, header + "q,1.png,cat,cat\n").text


@on_sqlite
def test_a_zip_is_read_as_a_folder(client, study, times):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("lab/trials.csv", TRIALS)
        file.writestr("lab/items.csv", "item,part\na.png,1\n")
        file.writestr("lab/a.png", "")
    assert upload(client, study, archive.getvalue(), "lab.zip").json()["files"] == ["trials.csv"]
    assert times() == [0.5, 1.25, 2]


def test_a_matlab_files_images_become_the_studys_at_the_commit(client, study, db, reference_data):
    content = (reference_data / "search/two-part/L2_natunat.mat").read_bytes()
    batch = upload(client, study, content, "L2.mat", commit=False).json()
    assert (batch["trials"], batch["preview"]["images"]) == (23_616, 98)
    assert client.get("/api/v1/stimulus-sets").json()["items"] == []
    client.post(f"{study}/imports/{batch['id']}/commit")
    assert db.get(Study, number(study)).stimulus_set.item_count == 98


@on_sqlite
def test_an_import_is_reached_only_through_its_own_study(client, study):
    batch = upload(client, study, TRIALS).json()
    assert client.delete(f"{new_study(client)}/imports/{batch['id']}").status_code == 404


@on_sqlite
def test_the_pages_explain_a_fault_then_preview_import_and_export(client, study, times):
    page = study.removeprefix("/api/v1")
    files = {"files": ("<b>.csv", TRIALS.replace("rt_s", "rt"))}
    assert "No trials yet" in client.get(f"{page}/export").text
    refused = client.post(f"{page}/import", files=files)
    assert (refused.status_code, "seconds or in milliseconds" in refused.text) == (422, True)
    assert "“Unit of times” set to ms" in refused.text
    preview = client.post(f"{page}/import", files=files, data={"rt_unit": "s"})
    assert ("Import 3 trials" in preview.text, times()) == (True, [])
    assert "&lt;b&gt;.csv" in client.post(f"{preview.url}/commit").text
    assert "rsatoolbox" in client.get(f"{page}/export").text
    assert client.get(f"{page}/export/csv").text.splitlines()[1] == "007,a.png,b.png,0.5,true"


@on_sqlite
def test_the_command_previews_and_imports(study, settings, times, tmp_path, capsys):
    (tmp_path / "t.csv").write_text(TRIALS.replace("rt_s", "latency"))
    command = ["import", str(number(study)), str(tmp_path / "t.csv")]
    command += ["--data-dir", str(settings.data_dir)]
    assert main(command) == 1
    assert 'no column "rt_s"' in capsys.readouterr().err
    assert (main([*command, "--column", "rt_s=latency", "--preview"]), times()) == (0, [])
    assert "3 trials, 2 participants, 2 items" in capsys.readouterr().out
    assert (main([*command, "--column", "rt_s=latency"]), times()) == (0, [0.5, 1.25, 2])


@on_sqlite
def test_repeats_are_found_across_chunks_and_in_any_order(client, study, times, monkeypatch):
    def rows(*trials):
        return HEADER + "".join(f"{who},a,b,{rt_s}\n" for who, rt_s in trials)

    with monkeypatch.context() as patch:
        patch.setitem(import_store._CHUNK_ROWS, "trials", 2)
        upload(client, study, rows("p1", "q2", "p1", "q3", "p4", "r5"))
        # p's file has grown, q has had a second session, and r is the same.
        batch = upload(client, study, rows("q2", "p4", "p1", "r5", "p1", "s6", "p1", "q7")).json()
    assert (batch["trials"], batch["preview"]["left_out"]) == (4, {"already imported": 4})
    assert times() == [1, 1, 1, 2, 2, 3, 4, 5, 6, 7]


@on_sqlite
def test_an_item_that_two_imports_spell_differently_is_one_item(client, study, db):
    upload(client, study, TRIALS)
    upload(client, study, HEADER + "other,a,b,1\n")
    assert set(import_store.imported_frame(db, db.get(Study, number(study)))["target"]) == {
        "a.png",
        "b.png",
    }


@on_sqlite
def test_deleting_a_files_first_version_does_not_leave_a_hole_in_its_second(client, study, times):
    first, grown = (upload(client, study, TRIALS + more).json() for more in ("", "new,a,b,3\n"))
    refused = client.delete(f"{study}/imports/{first['id']}")
    assert (refused.status_code, times()) == (409, [0.5, 1.25, 2, 3])
    for batch in (grown, first):
        assert client.delete(f"{study}/imports/{batch['id']}").status_code == 204


@on_sqlite
def test_the_export_page_offers_simulated_trials_where_only_those_were_imported(client, study):
    batch = upload(client, study, HEADER.replace("\n", ",simulated\n") + "s,a,b,1,true\n").json()
    page = study.removeprefix("/api/v1")
    assert "1 simulated" in client.get(f"{page}/import/{batch['id']}").text
    chosen = BeautifulSoup(client.get(f"{page}/export").text, "html.parser")
    assert chosen.select_one("[name=participants] [selected]")["value"] == "simulated"


@on_sqlite
def test_networks_are_no_participants(client):
    study = new_study(client, "recognition")
    rows = (
        "observer,kind,item,category,response\nann,human,1.png,dog,dog\nnet,model,1.png,dog,dog\n"
    )
    preview = upload(client, study, rows).json()["preview"]
    assert (preview["participants"], preview["models"]) == (1, ["net"])
    assert client.get(f"{study}/methods").json()["counts"]["imported_participants"] == 1
    bids = zipfile.ZipFile(io.BytesIO(client.get(f"{study}/exports/bids").content))
    assert bids.read("participants.tsv") == b"participant_id\tname\nsub-001\tann\n"
    assert b"\nnet,model," in bids.read("derivatives/models/trials.csv")


@on_sqlite
def test_a_files_facts_are_kept_and_tell_its_trials_apart(client):
    study = new_study(client, "recognition")

    def send(*durations):
        rows = "".join(f"ann;{n}.png;dog;dog;{ms}\n" for n, ms in enumerate(durations))
        return upload(client, study, "observer;item;category;response;duration\n" + rows).json()

    assert [send(*one)["trials"] for one in (("0.5", 2), (4, 8), ("0,50", "2,0"))] == [2, 2, 0]
    exported = pd.read_csv(io.StringIO(client.get(f"{study}/exports/trials").text))
    assert exported["duration"].tolist() == [0.5, 2, 4, 8]


@on_sqlite
def test_a_second_experiments_s01_is_another_person_also_after_its_file_grows(client, study):
    def rows(pair, *times):
        return HEADER + "".join(f"{who},{pair},{rt}\n" for who in ("s01", "s02") for rt in times)

    upload(client, study, rows("a,b", 1))
    (warning,) = upload(client, study, rows("c,d", 2)).json()["preview"]["warnings"]
    assert 'another experiment, "trials (2)"' in warning
    assert upload(client, study, rows("c,d", 2, 3)).json()["trials"] == 2
    bids = zipfile.ZipFile(io.BytesIO(client.get(f"{study}/exports/bids").content))
    people = [pd.read_csv(bids.open(n), sep="\t") for n in bids.namelist() if n.endswith("beh.tsv")]
    assert [one["rt_s"].tolist() for one in people] == [[1], [1], [2, 3], [2, 3]]
    export = NamedBytes("t.csv", client.get(f"{study}/exports/trials").content)
    assert analyze("search", export).summary["participants"] == 4


@on_sqlite
def test_files_that_partly_overlap_add_only_the_new_trials(client, study, times):
    def rows(numbers):
        return HEADER + "".join(f"s,a,b,{n}\n" for n in numbers)

    upload(client, study, rows(range(1, 11)))
    assert upload(client, study, rows(range(5, 14))).json()["trials"] == 3
    assert times() == list(range(1, 14))
    (warning,) = upload(client, study, rows([2, 20, 1]), commit=False).json()["preview"]["warnings"]
    assert "2 of them are identical" in warning


@on_sqlite
@pytest.mark.parametrize(
    ("mark", "said"), [("practice", "marked otherwise"), ("excluded", "still")]
)
def test_new_marks_on_stored_trials_are_said_to_change_nothing(client, study, mark, said):
    upload(client, study, HEADER + "s,a,b,1\nt,a,b,2\n")
    marked = HEADER.replace("\n", f",{mark}\n") + "s,a,b,1,0\nt,a,b,2,1\n"
    (warning,) = upload(client, study, marked).json()["preview"]["warnings"]
    assert said in warning
