import io

import numpy as np
import sqlalchemy as sa
from fastapi.testclient import TestClient
from PIL import Image

from popout.app import create_app
from popout.settings import Settings
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage
from popout.storage.migrate import changing_schema, upgrade
from tests.backend.fixtures import add_account
from tests.backend.samples import upload
from tests.stimuli.image_samples import LINEAR_GREY, with_profile

ROWS = [
    "accounts VALUES (1, 'a@example.org', 'a', NULL, 0, 1, '2027-01-01 00:00:00')",
    "images (digest, created_at, content) VALUES ('d', '2027-01-01 00:00:00', :content)",
    "stimulus_sets VALUES (1, 'A', 1, '', '#000000', '[0,0,8,8]', '[]', 1, '2027-01-01 00:00:00')",
    "items VALUES (1, 1, 'a.png', 'd', '{}')",
]


def test_a_set_of_the_first_revision_keeps_the_pixels_that_its_participants_saw(tmp_path):
    content = with_profile(Image.new("L", (8, 8), 100), "PNG", LINEAR_GREY)
    settings = Settings(data_dir=tmp_path, database_url=None)
    first = Storage(settings.database)
    with changing_schema(first) as connection:
        upgrade(connection, "0001")
        for row in ROWS:
            connection.execute(sa.text(f"INSERT INTO {row}"), {"content": content})
    first.close()
    with TestClient(app := create_app(settings)) as client:
        client.headers.update(add_account(app.state.storage, "admin", is_admin=True)[1])
        upload(client, {"a.png": content}, background="black").raise_for_status()
        for number, grey in [(1, 100), (2, 168)]:
            sent = client.get(f"/api/v1/stimulus-sets/{number}/items/{number}/image").content
            assert np.max(Image.open(io.BytesIO(sent))) == grey
            assert np.max(load_set(app.state.storage, number).square("a.png", 8)) == grey
