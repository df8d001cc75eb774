import os

import pytest
from playwright.sync_api import sync_playwright

from tests.backend.fixtures import *  # noqa: F403
from tests.browser import chromium
from tests.browser.lab import Lab
from tests.browser.participant import Participant


def require(found, name):
    """Skip without a browser, except in CI, which must run everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not on PATH")
    return found


@pytest.fixture(scope="module")
def playwright():
    # Not per session: Playwright keeps an event loop running, which would break asyncio.run().
    require(chromium.find(), "chromium")
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright):
    with chromium.launch(playwright) as launched:
        yield launched


@pytest.fixture
def context(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as fresh:
        fresh.set_default_timeout(60_000)
        fresh.add_init_script(chromium.RENDER_IN_TIME)
        yield fresh


@pytest.fixture
def page(context):
    """A tab in a new profile. An uncaught exception or a breach of the CSP fails the test."""
    faults = []
    context.on("weberror", lambda fault: faults.append(str(fault.error)))
    context.on(
        "console",
        lambda line: "Content Security Policy" in line.text and faults.append(line.text),
    )
    yield context.new_page()
    assert faults == []


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def person(page):
    return Participant(page)
