"""Small things to put into a server, and a browser's way of talking to it."""

import io
import zipfile

import sqlalchemy as sa
from PIL import Image, ImageDraw

from popout.sessions.simulation import simulate_participants
from popout.storage.tables.sessions import Kind, StudySession
from popout_stimuli.images import encode_png

PASSWORD = "correct horse battery"
BROWSER = {"Accept": "text/html", "Origin": "http://testserver"}


def shape(number, background="black"):
    """A PNG of a polygon that no other number gives."""
    image = Image.new("RGB", (64, 64), background)
    ImageDraw.Draw(image).regular_polygon((32, 32, 20), 3 + number % 5, 7 * number, fill="white")
    return encode_png(image)


def shapes(count=4):
    return {f"{number:03}.png": shape(number) for number in range(count)}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(client, files, items=None, headers=None, **fields):
    parts = [("files", each) for each in files.items()]
    parts += [("items", ("table.csv", items))] if items else []
    data = {"name": "Shapes", **fields}
    return client.post("/api/v1/stimulus-sets", data=data, files=parts, headers=headers)


def create_study(client, files=None, **fields):
    """A search study of a new set of shapes."""
    body = {"name": "Shapes", "paradigm": "search", **fields}
    body.setdefault("stimulus_set_id", upload(client, files or shapes()).json()["id"])
    response = client.post("/api/v1/studies", json=body)
    assert response.status_code == 201, response.text
    return response.json()


def take_part(storage, study, count):
    """Sessions that the server takes for real ones."""
    ids = simulate_participants(storage, study["id"], count)
    with storage.transaction() as db:
        db.execute(sa.update(StudySession).where(StudySession.id.in_(ids)).values(kind=Kind.REAL))
    return ids


def message(response, status):
    """The message of a refusal that must have this status."""
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]
