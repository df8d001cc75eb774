import csv

from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant

pytestmark = on_sqlite


def test_the_form_saves_the_way_in_and_keeps_edited_texts(client, make_study):
    study = make_study("recognition")
    page, api = f"/studies/{study.id}/recruiting", f"/api/v1/studies/{study.id}"
    texts = client.post(f"{page}/texts", data={"category.dog": "Hund", "button.begin": "Begin"})
    assert "Hund" in texts.text
    assert "search.keys" not in texts.text
    unfinished = client.post(page, data={"entry": "prolific"})
    assert (unfinished.status_code, "needs “Prolific · Completed”" in unfinished.text) == (
        422,
        True,
    )
    saved = client.post(page, data={"entry": "prolific", "prolific.completed_code": "DONE"})
    assert "?PROLIFIC_PID=" in saved.text
    assert client.get(api).json()["recruiting"]["texts"] == {"category.dog": "Hund"}


def test_downloaded_preview_and_resume_links_all_work(anonymous, client, make_study):
    study = make_study(recruiting={"entry": "single_use"})
    page = f"/studies/{study.id}"
    rows = csv.DictReader(
        client.post(f"{page}/recruiting/links", data={"count": 3}).text.splitlines()
    )
    link = next(rows)["url"]
    assert not Participant(anonymous, study, key=link.partition("#key=")[2]).run["preview"]
    assert "1 of 3 have been used" in client.get(f"{page}/recruiting").text
    preview = client.post(f"{page}/preview", follow_redirects=False).headers["location"]
    assert Participant(anonymous, study, key=preview.partition("#key=")[2]).run["preview"]
    key = client.post(f"{page}/sessions/1/link").text.partition("#key=")[2].partition('"')[0]
    assert Participant(anonymous, study, key=key).run["run"] == 2
