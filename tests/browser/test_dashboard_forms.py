"""What only a browser shows of the forms."""

import httpx
import pytest
from playwright.sync_api import expect

from popout.accounts import credentials
from popout.accounts.access import SIGN_IN_COOKIE
from popout.accounts.passwords import hash_password
from popout.storage.tables.accounts import Account, CredentialKind
from tests.backend.samples import PASSWORD, shape
from tests.browser.lab import BLUE, squares

expect.set_options(timeout=60_000)

_SQUARES_SHARE = """(canvas, blue) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, at) => at % 4 === 2 && value === blue).length / (data.length / 4);
}"""


@pytest.fixture(autouse=True)
def signed_in(lab, context):
    with lab.storage.transaction() as db:
        admin = db.get_one(Account, lab.admin.id)
        admin.password_hash = admin.password_hash or hash_password(PASSWORD)
        _, secret = credentials.issue(db, admin, CredentialKind.SIGN_IN)
    context.add_cookies([{"name": SIGN_IN_COOKIE, "value": secret, "url": lab.url}])


def test_an_upload_sent_after_the_sign_in_ended_arrives_once_signed_in(lab, context, page):
    page.goto(f"{lab.url}/stimulus-sets/new")
    page.get_by_label("Name", exact=True).fill("Late")
    padding = bytes(100_000)  # a stranger's body of this size is refused before it is read
    files = [
        {"name": f"{n}.png", "mimeType": "image/png", "buffer": shape(n) + padding} for n in (0, 1)
    ]
    page.get_by_label("Images or zip").set_input_files(files)
    context.clear_cookies()
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Upload").click()
    page.get_by_label("Email").fill(lab.admin.email)
    for password in ("not the password", PASSWORD):
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in and finish").click()
        if password != PASSWORD:
            expect(page.get_by_role("alert")).to_contain_text("the password is wrong")
    expect(page.locator("h1")).to_have_text("Late")
    expect(page.locator(".gallery img")).to_have_count(2)


def test_a_double_click_downloads_one_file_and_a_later_click_another(lab, page):
    study = lab.study("search", squares(2))
    page.goto(f"{lab.url}/studies/{study.id}/recruiting")
    button, files = page.get_by_role("button", name="Make and download"), set()
    for click in (button.dblclick, button.click):
        with page.expect_download() as download:
            click()
        files.add(download.value.path().read_text("utf-8"))
        expect(page.locator("form[aria-busy]")).to_have_count(0)
    listed = f"{lab.url}/api/v1/studies/{study.id}/links"
    links = httpx.get(listed, headers=lab.headers, trust_env=False).json()["items"]
    assert (len(files), len(links)) == (2, 40)


@pytest.mark.parametrize(
    ("paradigm", "frame", "label", "typed", "before", "after"),
    [
        # 16 squares of 3°, then of 1.5°, on a field a tenth wider than the array's 21°.
        ("search", 1, "Item size (°)", "1.5", 16 * (3 / 23.1) ** 2, 16 * (1.5 / 23.1) ** 2),
        ("recognition", 1, "Image size (°)", "9", (6 / 18) ** 2, (9 / 18) ** 2),
    ],
)
def test_the_picture_of_a_trial_follows_what_is_typed(
    lab, page, paradigm, frame, label, typed, before, after
):
    page.goto(f"{lab.url}/studies/{lab.study(paradigm, squares(8)).id}/settings")
    canvas = page.locator("#trial canvas").nth(frame)
    assert canvas.evaluate(_SQUARES_SHARE, BLUE) == pytest.approx(before, rel=0.1)
    page.get_by_label(label).fill(typed)
    assert canvas.evaluate(_SQUARES_SHARE, BLUE) == pytest.approx(after, rel=0.1)


def test_a_fault_in_a_folded_setting_unfolds_it(lab, page):
    page.goto(f"{lab.url}/studies/{lab.study('search', squares(2)).id}/settings")
    fold = page.get_by_text("More settings")
    # The browser finds the first fault, and the server the second.
    for label, wrong, right in [("Fixation (ms)", "-1", "0"), ("Key for left", "z", "KeyZ")]:
        field = page.get_by_label(label)
        expect(field).to_be_hidden()
        fold.click()
        field.fill(wrong)
        fold.click()
        page.get_by_role("button", name="Save settings").click()
        expect(field).to_be_visible()
        field.fill(right)
        fold.click()
