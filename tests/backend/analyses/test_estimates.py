import pandas as pd

from popout.cli import main
from popout.worker.execution import execute
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import new_study, upload


def imported(client, name, content):
    study = new_study(client)
    assert upload(client, study, content, name).is_success
    return study


@on_sqlite
def test_the_command_reads_its_pairs_from_a_file(client, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export = client.get(f"{study}/exports/trials?participants=simulated")
    (tmp_path / "trials.csv").write_bytes(export.content)
    names = pd.read_csv("trials.csv")["target"].unique()
    (tmp_path / "pairs.csv").write_text(f"item_a,item_b\n{names[0]},{names[1]}\n")
    assert main(["analyze", "estimate", "trials.csv", "--pairs", "pairs.csv", "--out", "out"]) == 0
    assert pd.read_csv("out/estimates.csv")["item_b"].tolist() == [names[1]]


@on_sqlite
def test_a_server_takes_no_path_for_a_table(client, study, tmp_path):
    (tmp_path / "pairs.csv").write_text("item_a,item_b\na,b\n")
    wanted = {"name": "estimate", "options": {"pairs": str(tmp_path / "pairs.csv")}}
    assert client.post(f"{study}/analyses", json=wanted).status_code == 422


@on_sqlite
def test_estimates_stay_estimates_through_an_import_and_an_export(
    client, storage, study, analysed, ask
):
    table = client.get(f"{analysed(study, 'estimate', use_images=False)}/tables/estimates/download")
    first = imported(client, "estimates.csv", table.content)
    again = imported(client, "export.csv", client.get(f"{first}/exports/trials").content)
    for each in first, again:
        job_id, address = ask(each, "search", "all")
        execute(storage, job_id)
        assert "These are estimates" in client.get(address).json()["message"]
    assert client.get(analysed(again, "structure", "all")).json()["status"] == "done"
