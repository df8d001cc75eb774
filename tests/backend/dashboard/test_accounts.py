import re

import pytest

from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, PASSWORD

pytestmark = on_sqlite

EMAIL = "new@example.org"


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/accounts/invitations", {"email": EMAIL}),
        ("/accounts/1/reset-link", {}),
        ("/account/tokens", {"name": "Notebook"}),
    ],
)
def test_a_new_secret_is_shown_once_by_a_page_that_is_safe_to_reload(client, path, form):
    shown = client.post(path, data=form, headers=BROWSER)
    (secret,) = re.findall(r"popout_[\w-]{43}", shown.text)
    assert shown.request.method == "GET"
    assert secret not in client.get(shown.url, headers=BROWSER).text


def test_a_second_click_on_create_account_signs_in_too(client, anonymous):
    link = client.post("/api/v1/invitations", json={"email": EMAIL}).json()["link"]
    form = {"name": "New", "email": EMAIL, "password": PASSWORD, "once": "the page's key"}
    for _ in range(2):
        anonymous.cookies.clear()
        assert anonymous.post(link, data=form, headers=BROWSER).url.path == "/studies"
    other = anonymous.post(link, data=form | {"password": "another password"}, headers=BROWSER)
    assert "has been used" in other.text


def test_removing_a_member_and_making_an_administrator_are_confirmed(client, make_account):
    client.post("/api/v1/studies", json={"name": "Mine", "paradigm": "search"})
    make_account("new", study_id=1, role="analyst")
    for path, question in [("/accounts", "will own every"), ("/studies/1/members", "loses this")]:
        assert f'data-confirm="{EMAIL} {question}' in client.get(path, headers=BROWSER).text
