"""Pages that change while they are open."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant, greys, make_study  # noqa: F401

pytestmark = on_sqlite


@pytest.fixture
def visit(page, context, live_server, admin_and_headers):
    context.set_extra_http_headers(admin_and_headers[1])
    context.add_init_script("const wait = setTimeout; setTimeout = (then) => wait(then, 200);")
    return lambda path: page.goto(live_server + path)


def test_typing_neither_stops_a_pages_updates_nor_is_lost(visit, page, anonymous, make_study):  # noqa: F811
    study = make_study()
    Participant(anonymous, study).finish()
    visit("/studies/1/sessions")
    page.get_by_label("Aim for").fill("0.7")
    second = Participant(anonymous, study)
    second.send(second.record(0))
    expect(page.locator("tbody tr")).to_have_count(2, timeout=60_000)
    page.keyboard.type("5")
    expect(page.get_by_label("Aim for")).to_have_value("0.75")

    visit("/studies/1/sessions/2")
    page.get_by_text("Consented to version").click()
    page.get_by_label("Reason").fill("Slow")
    second.send(*map(second.record, range(1, 6)))
    second.close()
    expect(page.locator("#live .heading .badge")).to_have_text("Complete", timeout=60_000)
    expect(page.get_by_label("Reason")).to_have_value("Slow")
    expect(page.locator("details[open]")).to_have_count(1)
    expect(page.locator("[data-refresh]")).to_have_count(0)


def test_the_end_of_a_sign_in_reloads_a_page_only_when_nothing_is_typed(
    visit,
    page,
    context,
    anonymous,
    make_study,  # noqa: F811
):
    Participant(anonymous, make_study())
    visit("/studies/1/sessions/1")
    page.get_by_label("Reason").fill("Slo")
    context.set_extra_http_headers({})
    for _ in range(2):
        page.wait_for_event("response", lambda response: response.status == 401)
    expect(page.get_by_label("Reason")).to_have_value("Slo")
    page.get_by_label("Reason").clear()
    expect(page.get_by_label("Password")).to_be_visible()


def test_choosing_a_rendered_set_suggests_recognition_until_one_chooses(visit, page, make_set):
    plain = greys(3)
    views = pd.DataFrame({"item": plain.names, "category": list("abc"), "angle": "0"})
    make_set(plain), make_set(plain.with_items(views))
    visit("/studies/new")
    menu, chosen = page.get_by_label("Stimulus set"), page.locator("[name=experiment]:checked")
    for set_id, experiment in (("2", "recognition/paper"), ("1", "search/paper")):
        menu.select_option(set_id)
        expect(chosen).to_have_value(experiment)
    page.locator("[value='search/quick']").check()
    menu.select_option("2")
    expect(chosen).to_have_value("search/quick")
