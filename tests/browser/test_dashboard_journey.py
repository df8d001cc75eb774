"""An experimenter's first day, on `popout serve` with its worker, and with no code."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from popout_analysis.too_fast import MIN_RT_MS
from tests.backend.samples import PASSWORD, zipped
from tests.browser.lab import squares
from tests.browser.participant import Participant

expect.set_options(timeout=60_000)


@pytest.fixture
def setup_link(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("POPOUT_")}
    command = [
        sys.executable,
        "-um",
        "popout",
        "serve",
        "--port",
        "0",
        "--data-dir",
        tmp_path / "data",
    ]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if "/join/" in line)
        finally:
            server.terminate()


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_from_the_first_sign_in_to_a_downloaded_report(setup_link, page, context, tmp_path):
    page.goto(setup_link)
    page.get_by_label("Your name").focus()
    for text in ("First", "first@example.org", PASSWORD):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    press(page, "Sign out")
    page.get_by_label("Email").fill("first@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")

    images = squares(4)
    archive = tmp_path / "squares.zip"
    archive.write_bytes(zipped({name: images.read(name) for name in images.names}))
    press(page, "Upload images", "link")
    page.get_by_label("Name", exact=True).fill("Squares")
    page.get_by_label("Images or zip").set_input_files(archive)
    page.get_by_label("Background").fill("black")
    press(page, "Upload")
    expect(page.locator(".gallery img")).to_have_count(4)

    press(page, "Create a study", "link")
    page.get_by_label("Name", exact=True).fill("Colours")
    page.get_by_label(re.compile("Oddball search.*two-minute")).check()
    press(page, "Create draft")
    expect(page.get_by_text("4 items make 6 pairs, fewer than the 15")).to_be_visible()

    pairs = tmp_path / "pairs.csv"
    pairs.write_text("item_a,item_b\nitem0000,item0001\nitem0002,item0003\n")
    press(page, "Change settings", "link")
    page.get_by_label("Pairs", exact=True).select_option("list")
    expect(page.get_by_label("Sample size")).to_be_hidden()
    page.get_by_label("Listed pairs").set_input_files(pairs)
    page.get_by_text("More settings").click()
    for label in ("Practice trials", "Fixation (ms)", "Pause between trials (ms)"):
        page.get_by_label(label).fill("0")
    page.get_by_label("Time limit (ms)").fill("120000")
    page.get_by_label("Full screen").uncheck()
    press(page, "Save settings")
    expect(page.get_by_role("status")).to_have_text("Saved.")

    press(page, "Overview", "link")
    with page.expect_popup() as preview:
        press(page, "Preview")
    preview.value.wait_for_load_state()
    previewer = Participant(preview.value)
    previewer.proceed()
    previewer.search()
    preview.value.close()

    press(page, "Open to participants")
    link = page.get_by_label("Participants’ link").input_value()
    with context.new_page() as tab:
        participant = Participant(tab)
        participant.begin(link)
        searched = set()  # A trial that a late frame spoils comes back.
        while participant.proceed() == "array":
            tab.wait_for_timeout(MIN_RT_MS + 50)  # or the analysis would leave them out
            array = participant.search()
            searched.add((array.target, array.distractor))
        assert len(searched) == 4

    page.reload()
    expect(page.locator("#methods")).to_contain_text("1 participant began the oddball search task")
    press(page, "Sessions", "link")
    expect(page.get_by_role("row", name=re.compile("P0+1"))).to_contain_text("Complete")
    press(page, "Settings", "link")
    expect(page.get_by_label("Rows", exact=True)).to_be_disabled()

    press(page, "Analyses", "link")
    page.locator("a[href$='/analyses/new/search']").click()
    press(page, "Start the analysis")
    with page.expect_download(timeout=180_000) as download:
        page.get_by_role("link", name="Download the report").click(timeout=180_000)
    report = download.value.path().read_text("utf-8")
    assert "item0002" in report
    # The participant's four, and not the preview's one.
    used = page.locator(".stat", has_text="Trials used").locator("dd")
    assert used.inner_text().split()[0] == "4"
