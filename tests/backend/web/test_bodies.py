import json
import re

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from popout.analyses.schemas import REQUESTS
from popout.app import create_app
from popout.web.bodies import KB, LARGER, MB, USUAL, _outline, limit_of
from tests.backend.everything import routes
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import create_study, message

AS_JSON = {"Content-Type": "application/json"}


def changes(app):
    found = [(method, path) for method, path in routes(app) if method not in ("GET", "HEAD")]
    return [(method, path, path.removeprefix("/api/v1")) for method, path in found]


@on_sqlite
def test_no_route_reads_past_its_limit(app, client):
    """Each is promised a byte too many. It must refuse them unread, or have no use for them."""

    async def ask(method, url, size, kind):
        headers = {**client.headers, "content-length": str(size), "content-type": kind}
        scope = {
            "type": "http", "method": method, "path": url, "query_string": b"",
            "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
        }  # fmt: skip
        sent = []

        async def receive():
            read.append(f"{method} {url}")
            return {"type": "http.request"}

        async def send(message):
            sent.append(message)

        await app(scope, receive, send)
        return sent[0]["status"]

    read, refused = [], set()
    for method, path, short in changes(app):
        url, limit = re.sub(r"\{\w+\}", "9", path), limit_of(method, short)
        files = 1024 * MB if limit.files is None else limit.files or limit.size
        for size, kind in [
            (limit.size, "application/json"),
            (limit.size, "application/x-www-form-urlencoded"),
            (files, "multipart/form-data; boundary=b"),
        ]:
            if client.portal.call(ask, method, url, size + 1, kind) == 413:
                refused.add(short)
    assert read == []
    assert {"/session/runs", "/participate/{code}/exit", "/sign-in", "/renders/new"} <= refused


@on_sqlite
def test_every_larger_limit_is_of_a_route_and_few_are_public(app):
    named = [f"{method} {short}" for method, _, short in changes(app)]
    assert [each for each in LARGER if not any(re.fullmatch(each, n) for n in named)] == []
    assert {name for name in named if limit_of(*name.split()).is_public} == {
        "POST /session/trials",
        "POST /participate/{code}/sessions",
    }
    assert limit_of("POST", "/a-new-route") == USUAL


@on_sqlite
@pytest.mark.parametrize("declares_length", [True, False])
def test_only_an_account_may_send_a_large_body(settings, admin_and_headers, declares_length):
    def send(path, size, headers):
        start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'
        body = start + b" " * size + b"\r\n--b--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=b", **headers}
        return client.post(path, content=body if declares_length else iter([body]), headers=headers)

    token = admin_and_headers[1]
    with TestClient(create_app(settings.model_copy(update={"max_upload_mb": 2}))) as client:
        assert "64 KB" in message(send("/api/v1/stimulus-sets", 65 * KB, {}), 401)
        assert "name" in message(send("/api/v1/stimulus-sets", MB, token), 422)
        assert "2 MB" in message(send("/api/v1/stimulus-sets", 3 * MB, token), 413)
        assert "64 KB" in message(send("/api/v1/tokens", 65 * KB, token), 413)


@on_sqlite
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_many_small_values_are_refused_before_they_are_parsed(client, encoding):
    def refusal(path, body):
        content = json.dumps(body, ensure_ascii=False).encode(encoding)
        return message(client.post(f"/api/v1{path}", content=content, headers=AS_JSON), 413)

    keys = {"\u2022": 0} | dict.fromkeys(range(330_000), 0)  # in UTF-16, the first holds a quote
    assert "64 KB" in refusal("/session/runs", {"environment": keys})
    assert "2,000 values" in refusal("/participate/code/exit", {"params": [0] * 3000})
    assert "20,000 values" in refusal("/studies", keys)
    assert "256 KB" in refusal("/studies/1/analyses", {"options": {"models": ["m"] * 300_000}})


@on_sqlite
def test_a_long_list_of_pairs_is_taken(client):
    listed = [[f'a "{n}", [b]', "\\"] for n in range(30_000)]
    wanted = {"pairs": {"choose": "list", "listed": listed}}
    study = create_study(client, stimulus_set_id=None, settings=wanted)
    assert study["settings"]["pairs"]["listed"] == listed


@hypothesis_settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('"\\,[{ aé')), st.sampled_from([None, 2]))
def test_what_strings_hold_is_not_counted(texts, indent):
    body = json.dumps(texts, indent=indent, ensure_ascii=False).encode()
    assert _outline(body) == b"[" + b",".join([b'"'] * len(texts)) + b"]"


def test_no_analysis_takes_more_splits_or_resamples_than_is_stated():
    most = {
        (name, option): schema["maximum"]
        for name, request in REQUESTS.items()
        for part in request.model_json_schema()["$defs"].values()
        for option, schema in part.get("properties", {}).items()
        if option in ("splits", "resamples", "permutations")
    }
    assert ("symmetry", "resamples") in most
    assert [option for option, limit in most.items() if limit > 10_000] == []
