from pathlib import Path

import pytest
from starlette.testclient import TestClient

from popout.web.static import Static

SCRIPT = """/**
 * A note.
 */
const glob = "/**/*.png"; // beside code
  // on its own line
/** @type {Image} */ (picture).src = "http://host/";
"""


@pytest.fixture
def client(tmp_path: Path):
    (tmp_path / "one.js").write_text(SCRIPT, encoding="utf-8", newline="\n")
    return TestClient(Static(directory=tmp_path))


def test_a_script_loses_its_comments_and_keeps_its_code_on_the_same_lines(client):
    response = client.get("/one.js")
    assert response.headers["content-encoding"] == "gzip"
    assert response.text.splitlines() == [
        *[""] * 3,
        'const glob = "/**/*.png"; // beside code',
        "",
        ' (picture).src = "http://host/";',
    ]
    assert client.get("/one.js", headers={"accept-encoding": "identity"}).text == SCRIPT


def test_a_browser_s_copy_serves_until_the_file_changes(client, tmp_path):
    held = {"if-none-match": client.get("/one.js").headers["etag"]}
    assert client.get("/one.js", headers=held).status_code == 304
    (tmp_path / "one.js").write_text("upgraded();", encoding="utf-8")
    assert client.get("/one.js", headers=held).text == "upgraded();"
