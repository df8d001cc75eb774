import io
import zipfile
from datetime import timedelta
from unicodedata import normalize

import numpy as np
import pytest
import sqlalchemy as sa
from PIL import Image

from popout.dashboard.stimulus_sets import sample_items
from popout.stimulus_sets import image_store, uploads
from popout.stimulus_sets.store import load_set
from popout.storage.base import now
from popout.storage.tables.stimulus_sets import StoredImage, StoredSet
from popout_stimuli.images import encode_png
from popout_stimuli.two_part import two_part_set
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import create_study, message, shape, shapes, upload, zipped

SETS = "/api/v1/stimulus-sets"


def count(db, table):
    return db.scalar(sa.select(sa.func.count()).select_from(table))


def items(client, stored, **query):
    return client.get(f"{SETS}/{stored['id']}/items", params=query).json()["items"]


def test_a_set_comes_back_from_the_database_as_it_went_in(client, storage):
    stored = client.post(f"{SETS}/two-part", json={}).json()
    drawn, loaded = two_part_set(), load_set(storage, stored["id"])
    assert (loaded.names, loaded.background) == (drawn.names, drawn.background)
    assert loaded.bounding_box == drawn.bounding_box
    assert loaded.items.to_dict() == drawn.items.to_dict()
    assert list(loaded.map(loaded.read)) == list(map(drawn.read, drawn.names))


def test_a_zip_as_macos_makes_it_gives_its_images_and_item_table(client):
    archive = zipped(
        {
            "My set/cat/007.png": shape(0, "#336699"),
            "My set/dog/chXXien.PNG": shape(1, "#336699"),
            "My set/dog/unlisted.png": shape(2, "#336699"),
            "My set/Items.csv": "Item;Size\n007;007\nchéien;=1+1\n".encode("cp1252"),
            "My set/notes.txt": b"",
            "My set/.DS_Store": b"",
            "__MACOSX/My set/cat/._007.png": b"not an image",
        }
    ).replace(b"chXXien", "chéien".encode())  # UTF-8, without the flag that says so
    stored = upload(client, {"set.zip": archive}).json()
    assert (stored["background"], stored["columns"]) == ("#336699", ["size"])
    assert "does not list them: 1." in stored["source"]
    assert "not images: 1, such as 'notes.txt'" in stored["source"]
    found = [(item["name"], item["attributes"]["size"]) for item in items(client, stored)]
    assert found == [("007", "007"), ("chéien", "=1+1")]
    assert [item["name"] for item in items(client, stored, search="CH")] == ["chéien"]
    assert items(client, stored, search="%") == []


def test_an_image_is_kept_once_and_until_its_last_set_goes(client, db):
    first, second = upload(client, shapes(3)).json(), upload(client, shapes(2)).json()
    assert count(db, StoredImage) == 3
    client.delete(f"{SETS}/{first['id']}")
    assert count(db, StoredImage) == 2
    create_study(client, stimulus_set_id=second["id"])
    assert "A study uses" in message(client.delete(f"{SETS}/{second['id']}"), 409)


def test_others_can_write_while_a_sets_images_are_erased(client, storage, monkeypatch):
    stored, left = upload(client, shapes(3)).json(), []

    def look_from_another_connection(db):
        db.commit()
        with storage.session() as other:
            left.append((count(other, StoredSet), count(other, StoredImage)))

    monkeypatch.setattr(image_store, "_CHUNK_BYTES", 0)
    monkeypatch.setattr(image_store, "commit_and_make_way", look_from_another_connection)
    client.delete(f"{SETS}/{stored['id']}")
    assert left == [(0, 2), (0, 1), (0, 0)]


def test_an_upload_survives_the_deletion_of_a_set_with_the_same_images(
    client, storage, monkeypatch
):
    first, save_images = upload(client, shapes(2)).json(), image_store.save_images

    def save_as_the_first_set_goes(*arguments):
        digests = save_images(*arguments)
        assert client.delete(f"{SETS}/{first['id']}").status_code == 204
        return digests

    monkeypatch.setattr(image_store, "save_images", save_as_the_first_set_goes)
    loaded = load_set(storage, upload(client, shapes(3)).json()["id"])
    assert {name: loaded.read(name) for name in loaded.names} == shapes(3)


def test_an_upload_erases_only_old_images_that_no_set_holds(client, db):
    upload(client, shapes(1))
    image_store.save_images(db, ["old"], str.encode)
    db.execute(sa.update(StoredImage).values(created_at=now() - timedelta(hours=25)))
    image_store.save_images(db, ["recent"], str.encode)
    upload(client, {"other.png": shape(1)})
    assert set(db.scalars(sa.select(StoredImage.content))) == {shape(0), shape(1), b"recent"}


def test_a_sets_sample_is_spread_through_it(client, db):
    table = "item\n" + "".join(f"{number:03}.png\n" for number in (*range(4, 9), *range(4)))
    sets = [upload(client, shapes(2)).json(), upload(client, shapes(9), table.encode()).json()]
    few, many = ([item["id"] for item in items(client, stored)] for stored in sets)
    found = sample_items(db, [None, *(stored["id"] for stored in sets)], 4)
    assert found == {sets[0]["id"]: few, sets[1]["id"]: many[1::2]}


@on_sqlite
def test_pictures_are_laid_on_the_background_and_thumbnails_lose_the_margins(client):
    image = Image.new("RGBA", (400, 400))
    image.paste((0, 0, 0, 255), (190, 190, 210, 210))
    stored = upload(client, {"dot.png": encode_png(image)}, background="white").json()
    url = f"{SETS}/{stored['id']}/items/{items(client, stored)[0]['id']}"
    whole, small = (
        np.asarray(Image.open(io.BytesIO(client.get(f"{url}/{kind}").content)))
        for kind in ("image", "thumbnail")
    )
    assert (whole == 0).mean() == 20**2 / 400**2
    assert (small == 0).mean() > 0.6
    other = upload(client, shapes(1)).json()
    assert (
        client.get(url.replace(f"/{stored['id']}/", f"/{other['id']}/") + "/image").status_code
        == 404
    )


@on_sqlite
def test_a_set_is_shared_only_through_a_study(client, make_account):
    study = create_study(client)
    url = f"{SETS}/{study['stimulus_set_id']}"
    _, stranger = make_account("stranger")
    _, member = make_account("member", study_id=study["id"], role="analyst")
    assert client.get(SETS, headers=stranger).json()["items"] == []
    borrowed = {"name": "Mine", "paradigm": "search", "stimulus_set_id": study["stimulus_set_id"]}
    assert client.post("/api/v1/studies", json=borrowed, headers=stranger).status_code == 404
    assert client.get(url, headers=member).status_code == 200


def understated(content):
    """A zip whose directory says that its entry is far smaller than it is."""
    archive = zipped({"a.png": content})
    return archive.replace(len(content).to_bytes(4, "little"), (100).to_bytes(4, "little"))


GOOD = shapes(2)
BAD_UPLOADS = [
    (GOOD | {"bad.png": shape(3)[:60]}, 422, "bad.png is corrupt"),
    (GOOD | {"a.svg": b"<svg><script>alert(1)</script></svg>"}, 422, "a.svg is in a format"),
    (GOOD | {"a.png": b"<svg><script>alert(1)</script></svg>"}, 422, "a.png is corrupt, or is not"),
    (GOOD | {"items.csv": b"item\n000.png\n01.png\n"}, 422, 'nearest name is "001.png"'),
    (GOOD | {"more.zip": zipped(GOOD)}, 422, 'Two files are called "000.png"'),
    ({"notes.txt": b"words"}, 422, "no images"),
    ({"a.zip": b"PK nonsense"}, 422, "not a zip"),
    ({"a.zip": zipped({"../a.png": shape(0)})}, 422, "points outside"),
    ({"a.zip": zipped({"/tmp/a.png": shape(0)})}, 422, "points outside"),
    ({"a.zip": zipped({"a\nb.png": shape(0)})}, 422, "control character"),
    ({"a.zip": zipped(GOOD, zipfile.ZIP_BZIP2)}, 422, "unusually compressed"),
    ({"a.zip": understated(bytes(3_000_001))}, 422, "corrupt in the zip"),
    ({"a.zip": zipped({f"{n}.png": bytes(2**20) for n in range(5)})}, 413, "unpack to over"),
    ({"a.zip": zipped({f"{n}.png": b"" for n in range(11)})}, 413, "too many files"),
    ({"a.zip": zipped({"a" * 2000: b""})}, 413, "too many files"),
    ({"wide.png": encode_png(Image.new("1", (9001, 2)))}, 413, "9001 x 2 pixels"),
]


@on_sqlite
def test_a_bad_upload_is_explained_and_stores_nothing(client, db, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UNPACKED_BYTES", 4 * 2**20)
    monkeypatch.setattr(uploads, "MAX_ENTRIES", 10)
    for files, status, words in BAD_UPLOADS:
        assert words in message(upload(client, files), status)
    assert count(db, StoredImage) == count(db, StoredSet) == 0


@on_sqlite
@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["pets/dog/1.png", "cat/1.png"], ["cat/1.png", "dog/1.png"]),
        (["images/1.png", "images/2.png"], ["1.png", "2.png"]),
    ],
)
def test_zips_keep_the_folders_that_tell_them_apart(client, paths, names):
    upload(client, {f"{n}.zip": zipped({path: shape(n)}) for n, path in enumerate(paths)})
    items = client.get("/api/v1/stimulus-sets/1/items").json()["items"]
    assert [item["name"] for item in items] == names


def test_search_finds_a_name_in_any_script_and_case(client):
    names = ["Кошки (1).png", "E\u0301te\u0301 50%.png", "οδός.png", "猫.png"]
    upload(client, {name: shape(number) for number, name in enumerate(names)})
    for name, typed in zip(names, ["КОШКИ (", "été 50%", "ΔΌΣ", "猫."], strict=True):
        found = client.get("/api/v1/stimulus-sets/1/items", params={"search": typed}).json()
        assert [normalize("NFC", item["name"]) for item in found["items"]] == [
            normalize("NFC", name)
        ]


@on_sqlite
def test_only_an_editor_may_use_a_studys_set_in_another(client, make_account):
    create_study(client)
    wanted = {"name": "Mine", "paradigm": "search", "stimulus_set_id": 1}
    (analyst, theirs), (_, editors) = (
        make_account(role, study_id=1, role=role) for role in ("analyst", "editor")
    )
    assert "as an analyst" in message(
        client.post("/api/v1/studies", json=wanted, headers=theirs), 403
    )
    own = client.post("/api/v1/studies", json=wanted | {"stimulus_set_id": None}, headers=theirs)
    url = f"/api/v1/studies/{own.json()['id']}"
    assert client.patch(url, json={"stimulus_set_id": 1}, headers=theirs).status_code == 403
    assert client.post("/api/v1/studies", json=wanted, headers=editors).status_code == 201
    image = "/api/v1/stimulus-sets/1/items/1/image"
    assert client.get(image, headers=theirs).status_code == 200
    client.delete(f"/api/v1/studies/1/members/{analyst.id}")
    assert client.get(image, headers=theirs).status_code == 404
