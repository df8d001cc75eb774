import json

import pytest

from popout.cli import main
from popout.studies.settings_file import read_settings
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import create_study, message, shape, shapes, upload

TYPED = """\
# As a person would type it.
name: Größe 2027
paradigm: Search
images: pictures
recruiting: {language: no, max_participants: 010}
settings:
  pairs:
    choose: list
    listed:
      - [000, 001]
      - [002, 000]
    per_participant:
  display: {fullscreen: No}
"""


def send(client, content, **data):
    return client.post("/api/v1/studies/from-file", files={"file": ("s.yaml", content)}, data=data)


def test_an_exported_study_imports_equal(client):
    study = create_study(
        client,
        name="null",
        description='Two\n\n"lines": 😀 ',
        settings={"pairs": {"choose": "list", "listed": [["000", "001"]]}, "jitter_deg": 1e-5},
        recruiting={"language": "no", "debrief": "~", "prolific": {"completed_code": "007"}},
    )
    exported = client.get(f"/api/v1/studies/{study['id']}/settings-file")
    copy = send(client, exported.content, stimulus_set_id=study["stimulus_set_id"]).json()
    assert {key for key in copy if copy[key] != study[key]} == {
        "id",
        "link",
        "created_at",
        "revision",
    }


def test_the_command_stores_the_folder_and_prints_an_open_link(
    settings, client, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("POPOUT_DATABASE_URL", settings.database_url or "")
    (tmp_path / "pictures").mkdir()
    for name, content in shapes(3).items():
        (tmp_path / "pictures" / name).write_bytes(content)
    (tmp_path / "study.yaml").write_text(TYPED, "utf-8")
    where = ["--data-dir", str(settings.data_dir), "--public-url", "http://testserver"]
    assert main(["study", "create", str(tmp_path / "study.yaml"), *where]) == 0
    study = client.get("/api/v1/studies/1").json()
    assert (study["status"], study["link"]) == ("open", capsys.readouterr().out.strip())
    assert study["settings"]["pairs"]["listed"] == [["000", "001"], ["002", "000"]]
    assert study["settings"]["display"]["fullscreen"] is False
    assert (study["recruiting"]["language"], study["recruiting"]["max_participants"]) == ("no", 10)


@on_sqlite
def test_the_server_never_reads_a_folder_that_a_file_names(client):
    assert "only `popout study create` can read" in message(send(client, TYPED.encode()), 422)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    expected = read_settings(NamedBytes("s.yaml", TYPED.encode()))
    as_json = json.dumps(expected.model_dump(mode="json"), indent="\t", ensure_ascii=False)
    for text in (TYPED, as_json):
        saved = text.replace("\n", "\r\n").encode(encoding)
        assert read_settings(NamedBytes("s", saved)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "should hold settings"),
        ("name: a\nname: b\n", 'line 2: "name" is given twice'),
        ("name: a\n\tparadigm: b\n", "line 2: .*Indent with spaces"),
        ('{"name": "a",\n}', "line "),
        ("name: a\nparadigm: search\nseeed: 1\n", "seeed: There is no such field"),
        ("a: &x [1]\nb: [*x, *x]\n", "line 2: aliases"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: " + "[" * 11 + "]" * 11, "limit of 10 levels"),
        ("name: !!python/object/apply:os.getcwd []\n", "name: This should be a valid string"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_place(text, words):
    with pytest.raises(InputError, match=f"^s.yaml.*{words}"):
        read_settings(NamedBytes("s.yaml", text.encode()))


@on_sqlite
def test_a_file_knows_its_set_by_content(client):
    study = create_study(client, shapes(3))
    file = client.get(f"/api/v1/studies/{study['id']}/settings-file").content
    same_names = upload(client, shapes(3) | {"001.png": shape(9)}, name="Others").json()["id"]
    assert send(client, file).json()["stimulus_set_id"] == study["stimulus_set_id"]
    refusal = message(send(client, file, stimulus_set_id=same_names), 422)
    assert '"Shapes" (3 images), but "Others" (3 images) has other images' in refusal
    copy = upload(client, shapes(3), name="Uploaded again").json()["id"]
    assert send(client, file, stimulus_set_id=copy).json()["stimulus_set_id"] == copy
    unnamed = file.partition(b"stimulus_set:")[0]
    assert send(client, unnamed, stimulus_set_id=same_names).status_code == 201
