"""From a recruiter's site to the study, and back."""

import pytest

from popout.studies.invitation import public_link
from tests.browser.lab import squares
from tests.browser.participant import Participant
from tests.browser.recruiters import Prolific, Sona
from tests.browser.test_runner_size import match_card

RECRUITING = {"entry": "prolific", "prolific": Prolific.CODES, "max_participants": 1}


@pytest.fixture
def phone(playwright, browser):
    with browser.new_context(**playwright.devices["Pixel 7"]) as context:
        yield Participant(context.new_page())


def go_back(person):
    with person.page.expect_navigation():
        person.click("main a")


def test_prolific_refills_a_returned_place_at_once_and_pays_one_person(lab, person, phone):
    study = lab.study("search", squares(2), recruiting=RECRUITING)
    prolific = Prolific(public_link(study, lab.url), places=1)
    prolific.send("ann", phone.page)
    assert phone.after() == "unsuitable"
    go_back(phone)

    prolific.send("bob", person.page)
    person.proceed()
    person.search()
    lab.wait_for_trials(study, 1)
    bobs_link = person.page.url
    prolific.submissions["bob"] = "RETURNED"

    prolific.send("cat", person.page)
    person.finish()
    person.page.get_by_text("Withdraw from the study", exact=True).click()
    assert "code or credit stays yours" in person.page.inner_text("dialog")
    person.page.get_by_text("Keep my answers").click()
    cats_link = person.page.url
    go_back(person)
    assert prolific.submissions == {"ann": "RETURNED", "bob": "RETURNED", "cat": "AWAITING REVIEW"}

    phone.page.goto(cats_link)
    assert (phone.after(), phone.page.inner_text("output")) == ("complete", "DONE")
    phone.page.get_by_text("Withdraw from the study", exact=True).click()
    assert phone.page.locator("dialog button:visible").all_inner_texts() == ["Keep my answers"]
    for link in (bobs_link, bobs_link.replace("bob", "dan")):
        person.page.goto(link)
        assert person.after() == "full"
        assert person.page.get_attribute("main a", "href") == "https://app.prolific.com/submissions"


def test_a_session_has_one_outcome_whatever_the_screen(lab, person, phone):
    display = {"calibration": "card", "min_scale": 0.75}
    study = lab.study("search", squares(2), recruiting=RECRUITING, display=display)
    Prolific(public_link(study, lab.url), places=1).send("ann", person.page)
    assert person.leave(match_card(person, 900)) == "too_small"
    phone.page.goto(person.page.url)
    assert (phone.after(), phone.page.locator("output").count()) == ("unsuitable", 0)
    person.click("main button", "Leave the study")
    person.until("unsuitable")
    assert [(one["status"], one["has_place"]) for one in lab.sessions(study)] == [
        ("unsuitable", False)
    ]
    person.page.reload()
    assert (person.after(), person.page.inner_text("output")) == ("unsuitable", "DEV")


def test_sona_grants_credit_unasked_once_the_debrief_has_been_seen(lab, page, person):
    debrief = "\n\n".join(["Thanks."] * 40)
    recruiting = {"entry": "sona", "sona_credit_url": Sona.CREDIT_URL, "debrief": debrief}
    study = lab.study("search", squares(2), recruiting=recruiting)
    sona = Sona(public_link(study, lab.url))
    page.add_init_script(
        "{ const wait = setTimeout;"  # the time to read is skipped
        "setTimeout = (f, ms, ...rest) => wait(f, ms > 3e4 && ms < 6e4 ? 0 : ms, ...rest) }"
    )
    sona.send("1234", page)
    person.finish()
    assert "You get your credit only by going back" in page.inner_text("main")
    page.wait_for_timeout(300)
    assert sona.credited == []
    with page.expect_navigation():
        page.mouse.wheel(0, 10_000)
    assert sona.credited == ["1234"]
