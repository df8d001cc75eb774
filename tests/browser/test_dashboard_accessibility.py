"""axe-core on every page in the route table, which must also fit a phone's screen."""

from pathlib import Path

import httpx
import pytest

from tests.backend.everything import populate, routes
from tests.backend.fixtures import on_sqlite
from tests.browser.conftest import require

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
NOT_DASHBOARD_PAGES = (
    "/api/",
    "/healthz",
    "/readyz",
    "/openapi.json",
    "/s/",
    "/export/",
    "/settings/trial",
)
# Lesser findings are advice, such as on the order of headings.
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""
WIDEST_CELL = """Math.max(0, ...[...document.querySelectorAll("tbody :is(th, td):not(:only-child)")]
  .map((cell) => cell.offsetWidth))"""

pytestmark = on_sqlite


@pytest.fixture
def findings(page, context, live_server, admin_and_headers):
    context.add_init_script(path=require(AXE.is_file() and AXE, "axe-core (from `npm ci`)"))
    context.set_extra_http_headers(admin_and_headers[1])

    def findings(path=None):
        if path:
            assert page.goto(live_server + path).status in (200, 404)
        found = page.evaluate(SERIOUS)
        if page.evaluate(WIDEST_CELL) > 1000:
            found.append("A long name pushes the rest of its row out of sight")
        page.set_viewport_size({"width": 360, "height": 740})
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append("It scrolls sideways on a phone")
        page.set_viewport_size({"width": 1280, "height": 800})
        return [f"{path}: {each}" for each in found]

    return findings


def test_no_page_has_a_serious_finding(findings, page, app, live_client, storage, make_account):
    found = [each for path in ("/studies", "/stimulus-sets", "/audit") for each in findings(path)]
    other, _ = make_account("other")
    everything = populate(live_client, storage, other.id)
    paths = [
        everything.url(path)
        for method, path in routes(app)
        if method == "GET" and not any(part in path for part in NOT_DASHBOARD_PAGES)
    ]
    assert len(paths) > 30
    invitation = live_client.post("/api/v1/invitations", json={"email": "new@example.org"})
    reset = live_client.post(f"/api/v1/accounts/{other.id}/reset-link")
    paths += [httpx.URL(each.json()["link"]).path for each in (invitation, reset)]
    found += [each for path in paths for each in findings(path)]

    findings("/account")
    page.get_by_label("Name", exact=True).fill(" ")
    page.get_by_role("button", name="Create token").click()
    page.get_by_role("alert").wait_for()
    assert found + findings() == []

    page.evaluate("document.querySelector('label').remove()")
    assert "label" in findings()[0]
