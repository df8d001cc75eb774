"""One caller's slow requests do not keep the others waiting."""

import asyncio
import threading

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from popout.trials.exports.service import Export
from popout.web import read_ahead
from popout.web.dependencies import Database
from popout.web.forms import Posted
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, create_study

pytestmark = on_sqlite

PIECES = [bytes([number]) * 300_000 for number in range(5)]
EXPORT = "/api/v1/studies/1/exports/trials"


@pytest.fixture
def download(app, client, monkeypatch):
    """Downloads an export, and takes nothing after the first piece until `go_on` is set."""
    create_study(client)
    monkeypatch.setattr("popout.trials.exports.service.export", lambda *_: Export("a.csv", PIECES))

    async def download(go_on, begun=None):
        headers = [(b"authorization", client.headers["authorization"].encode())]
        scope = {"type": "http", "method": "GET", "path": EXPORT, "query_string": b""}
        scope |= {"headers": headers, "asgi": {"spec_version": "2.4"}}
        got = []

        async def send(message):
            got.append(message)
            if len(got) == 2:
                if begun:
                    begun.release()
                await go_on.wait()

        await app(scope, None, send)
        is_whole = not got[-1].get("more_body")
        return b"".join(message.get("body", b"") for message in got), is_whole

    return download


def test_downloads_that_stop_reading_block_no_export(client, download):
    async def run():
        go_on, begun = asyncio.Event(), asyncio.Semaphore(0)
        stalled = [asyncio.create_task(download(go_on, begun)) for _ in range(8)]
        async with asyncio.timeout(60):
            for _ in stalled:
                await begun.acquire()
        go_on.set()
        return await asyncio.gather(*stalled)

    assert client.portal.call(run) == [(b"".join(PIECES), True)] * 8
    assert read_ahead.ReadAhead._bytes_in_all == 0


@pytest.mark.parametrize("room", [0, 2**30])
def test_a_reader_that_takes_nothing_is_cut_off(client, download, monkeypatch, room):
    monkeypatch.setattr(read_ahead, "MAX_WAITING_BYTES", room)
    assert client.get(EXPORT).content == b"".join(PIECES)
    monkeypatch.setattr(read_ahead, "PATIENCE_S", 0.01)
    content, is_whole = client.portal.call(download, asyncio.Event())
    assert (len(content), is_whole) == (2**18, False)


@pytest.mark.parametrize("slow", ["account", "sign-in"])
def test_slow_requests_leave_turns_for_the_others(app, client, make_account, monkeypatch, slow):
    done, begun = threading.Event(), threading.Event()

    def dawdle(*_):
        begun.set()
        done.wait(60)

    @app.post("/account-work")
    def work(_: Database):
        dawdle()

    monkeypatch.setattr("popout.accounts.passwords.check_password", dawdle)
    path, headers = ("/sign-in", BROWSER)
    if slow == "account":
        path, headers = "/account-work", make_account("greedy")[1]

    async def run():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://testserver") as http:
            form = {"email": "a@example.org", "password": "guess"}
            asked = asyncio.gather(
                *(http.post(path, headers=headers, data=form) for _ in range(30))
            )
            await asyncio.to_thread(begun.wait)
            await asyncio.sleep(0.3)
            try:
                async with asyncio.timeout(30):
                    colleague = await http.get("/api/v1/studies", headers=client.headers)
                    participant = await http.get("/api/v1/participate/unknown")
            finally:
                done.set()
                await asked
        return colleague.status_code, participant.status_code

    assert client.portal.call(run) == (200, 404)


def test_no_form_holds_a_turn_while_it_arrives(app):
    (posted,) = (marker.dependency for marker in Posted.__metadata__)
    places = {
        (route.path, place)
        for route in iter_route_contexts(app.routes)
        if route.methods == {"POST"}
        for place, needed in enumerate(route.dependant.dependencies)
        if needed.call is posted
    }
    assert ("/sign-in", 0) in places
    assert [path for path, place in places if place] == []
