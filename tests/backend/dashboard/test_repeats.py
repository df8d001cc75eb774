"""What counts as the same form again. `test_every_form.py` sends each one twice."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from popout.web import once
from tests.backend.dashboard.filling import OpenForm
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import create_study


def names(client):
    return sorted(study["name"] for study in client.get("/api/v1/studies").json()["items"])


def test_clicks_that_arrive_together_all_lead_to_one_study(client):
    form = OpenForm.at(client, "/studies/new")
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(form.send, [{"name": "One"}] * 4))
    assert len({answer.raise_for_status().url for answer in answers}) == 1
    assert names(client) == ["One"]


@on_sqlite
def test_other_contents_or_a_page_loaded_afresh_are_no_repeat(client):
    form = OpenForm.at(client, "/studies/new")
    form.send({"name": "One"})
    form.send({"name": "Two"})
    OpenForm.at(client, "/studies/new").send({"name": "One"})
    assert names(client) == ["One", "One", "Two"]


@on_sqlite
def test_a_later_click_on_the_same_page_makes_new_links(client, monkeypatch):
    create_study(client)
    monkeypatch.setattr(once, "DOWNLOAD_REMEMBERED", timedelta(seconds=-1))
    sent = {"count": "1", "once": "the same key"}
    first, second = (client.post("/studies/1/recruiting/links", data=sent) for _ in range(2))
    assert "#key=" in first.text
    assert first.text != second.text
