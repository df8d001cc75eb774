import re
from datetime import UTC, datetime

from bs4 import BeautifulSoup

from tests.backend.analyses.conftest import analysed, ask, study  # noqa: F401
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant
from tests.backend.trials.imports.studies import upload

pytestmark = on_sqlite


def test_overview_and_sessions_give_one_accuracy_after_an_exclusion(anonymous, client, make_study):
    greys = make_study()
    for slips in (1, 2):
        person = Participant(anonymous, greys)
        person.send(*(person.record(slot, response=None, rt_ms=None) for slot in range(slips)))
        person.send(*(person.record(slot) for slot in range(slips, 6)))
    client.post("/studies/1/sessions/2/exclude", data={"reason": "Asleep"}).raise_for_status()
    assert "83.3% correct" in client.get("/studies/1").text
    assert "<dt>Accuracy</dt><dd>83.3%" in client.get("/studies/1/sessions").text


def test_a_result_its_report_and_its_files_say_what_they_are_of(client, study, analysed):  # noqa: F811
    before = datetime.now(UTC)
    address = analysed(study, outliers="mad", splits=2)
    report = client.get(f"{address}/files/report.html")
    day = f"({before:%Y-%m-%d}|{datetime.now(UTC):%Y-%m-%d})"
    for text in (report.text, client.get(address.removeprefix("/api/v1")).text):
        assert "Of the simulated participants in the study “Shapes”." in text
        assert "from 5 participants" in text
        assert re.search(f"Analysed on {day}", text)
        assert "Outliers: mad." in text
    table = client.get(f"{address}/tables/pairs/download")
    for response, name in ((report, "report.html"), (table, "pairs.csv")):
        saved_as = response.headers["content-disposition"]
        assert re.search(f'"Shapes-search-simulated-{day}-no1-{name}"', saved_as)


def test_the_analysis_form_offers_the_participants_that_the_study_has(client, study):  # noqa: F811
    def offered():
        page = client.get("/studies/1/analyses/new/search").text
        return BeautifulSoup(page, "html.parser").select_one("[name=participants] [selected]")[
            "value"
        ]

    assert offered() == "simulated"
    upload(client, study, "participant,target,distractor,rt_s\np,a,b,1\n").raise_for_status()
    assert offered() == "real"
