"""Input far past each stated limit, sent to a server and a worker that have little memory."""

import http.client
import io
import struct
import zipfile
import zlib
from contextlib import closing

import httpx
import psutil
import pytest
from PIL import Image

from popout_stimuli.images import encode_png
from tests.backend.fixtures import on_sqlite
from tests.backend.processes import Running, eventually
from tests.backend.samples import create_study, message, upload, zipped

MB = 2**20
SPARE_BYTES = 700 * MB
"""Beyond what the process holds when it has started."""


def cap_memory(process):
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES,) * 2)


def png_of_side(pixels):
    header = b"IHDR" + struct.pack(">IIBBBBB", pixels, pixels, 8, 6, 0, 0, 0)
    small = encode_png(Image.new("RGBA", (1, 1)))
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def zip_that_unpacks_to(files, size):
    """Its entries hold one byte each, and only claim the size."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(files):
            archive.writestr(f"{number}.png", b"0")
            archive.filelist[-1].file_size = size
    return buffer.getvalue()


@pytest.fixture
def capped(settings, admin_and_headers):
    with Running("serve", "--port", 0, settings=settings, OMP_NUM_THREADS="1") as server:
        url = server.says(r"Popout is at (\S+)")[1]
        server.says("is listening")
        with httpx.Client(base_url=url, headers=admin_and_headers[1], timeout=120) as client:
            client.get("/readyz")
            web = psutil.Process(server.process.pid)
            for process in (web, *web.children()):
                cap_memory(process)
            yield client


@on_sqlite
@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it needs Linux's prlimit")
def test_each_limit_is_named_in_a_refusal_and_the_server_goes_on(capped):
    def too_large(response):
        return message(response, 413)

    # Far more is promised than is sent, so the answer must come before the end.
    assert "32 MB" in answer_to_endless_body(capped)

    assert "9000 pixels a side" in too_large(upload(capped, {"vast.png": png_of_side(60_000)}))
    assert "128 MB a file" in too_large(
        upload(capped, {"a.zip": zip_that_unpacks_to(1, 4000 * MB)})
    )
    assert "4096 MB" in too_large(upload(capped, {"a.zip": zip_that_unpacks_to(500, 100 * MB)}))

    study = f"/api/v1/studies/{create_study(capped)['id']}"
    rows = zipped(
        {"trials.csv": b"participant,target,distractor,rt_s\n" + b"p,0,1,1\n" * 15_000_000}
    )
    refusal = too_large(capped.post(f"{study}/imports", files={"files": ("trials.zip", rows)}))
    assert "10,000,000 rows" in refusal

    dot = encode_png(Image.new("L", (1, 1)))
    many = upload(capped, {"a.zip": zipped({f"{n}.png": dot for n in range(15_000)})}).json()["id"]
    wanted = {"name": "All pairs", "paradigm": "search", "stimulus_set_id": many, "status": "open"}
    assert (
        "112,492,500 pairs; the limit is 1,000,000"
        in capped.post("/api/v1/studies", json=wanted).text
    )

    wanted = {"name": "search", "options": {"resamples": 10**10}}
    assert "10000" in message(capped.post(f"{study}/analyses", json=wanted), 422)

    mesh = b"ply\nformat ascii 1.0\nelement vertex 3\nelement face 2000000000\nend_header\n"
    meshes = {"meshes": ("meshes.zip", zipped({"a/vast.ply": mesh, "b/vast.ply": mesh}))}
    render = f"/api/v1/renders/{capped.post('/api/v1/renders', files=meshes).json()['id']}"
    eventually(lambda: capped.get(render).json()["finished_at"])
    assert "triangles; the limit is 5,000,000" in capped.get(render).json()["message"]

    assert capped.get("/readyz").status_code == 200
    assert len(capped.get("/api/v1/stimulus-sets").json()["items"]) == 2


def answer_to_endless_body(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=120)
    with closing(connection):
        headers = {
            "Authorization": client.headers["Authorization"],
            "Content-Type": "application/json",
            "Content-Length": str(100_000 * MB),
        }
        connection.request("POST", "/api/v1/studies", b" " * 1000, headers)
        with connection.getresponse() as response:
            assert response.status == 413
            return response.read().decode()
