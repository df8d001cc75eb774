"""A refused form keeps what was typed, stays on its page, and speaks in its own labels."""

import pytest

from popout.storage.tables.studies import Study
from tests.backend.dashboard.filling import OpenForm, alerts, parsed
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, create_study, take_part

pytestmark = on_sqlite

STUDY = "/api/v1/studies/1"
AGE = {"questions.0.name": "age", "questions.0.prompt": "Age?"}


@pytest.mark.parametrize(
    ("tab", "theirs", "mine"),
    [
        ("recruiting", {"consent.text": "Approved."}, {"max_participants": "7"}),
        ("recruiting", AGE, {"debrief": "Thanks."}),
        ("recruiting/texts", {"button.begin": "Los"}, {"button.again": "Nochmal"}),
        ("settings", {"display.distance_cm": "57"}, {"timeout_ms": "4321"}),
        ("settings/about", {"description": "Notes"}, {"name": "Renamed"}),
    ],
)
def test_a_stale_save_is_refused_and_the_next_keeps_both_peoples_changes(client, tab, theirs, mine):
    create_study(client)
    address = f"/studies/1/{tab}"
    first, second = (OpenForm.at(client, address) for _ in range(2))
    assert "Saved." in first.send(theirs).text
    stored = client.get(STUDY).json()
    answer = second.send(mine)
    assert (answer.status_code, client.get(STUDY).json()) == (409, stored)
    assert "someone saved changes" in alerts(answer)[0]
    assert "Saved." in OpenForm.on(client, answer).send().text
    values = OpenForm.at(client, address).values()
    assert {name: values[name][0] for name in theirs | mine} == theirs | mine


def test_a_slip_does_not_use_up_the_warning_and_a_clash_quotes_the_other_value(client):
    create_study(client)
    form = OpenForm.at(client, "/studies/1/recruiting")
    client.patch(STUDY, json={"recruiting": {"max_participants": 9}})
    slip = form.send({"max_participants": "0"})
    clash = OpenForm.on(client, slip).send({"max_participants": "7"})
    assert alerts(clash)[1:] == [
        'Most participants: This has been changed to "9". Saving replaces that.'
    ]
    OpenForm.on(client, clash).send()
    assert client.get(STUDY).json()["recruiting"]["max_participants"] == 7


def test_two_people_who_edit_the_questions_each_keep_their_own_rows(client):
    questions = [{"name": name, "prompt": "?"} for name in ("age", "eyes", "town")]
    create_study(client, recruiting={"questions": questions})
    first, second = (OpenForm.at(client, "/studies/1/recruiting") for _ in range(2))
    theirs = {"0.prompt": "Theirs", "1.remove": "on", "2.prompt": "Town?", "3.name": "sleep"}
    mine = {"0.prompt": "Mine", "3.name": "hand"}
    for form, typed in [(first, theirs), (second, mine)]:
        answer = form.send({f"questions.{k}": v for k, v in (typed | {"3.prompt": "New"}).items()})
    assert alerts(answer)[1:] == [
        "Questions: This has been changed, and now shows both people's changes. "
        'You both changed "age". Saving replaces their change to it.'
    ]
    OpenForm.on(client, answer).send()
    saved = client.get(STUDY).json()["recruiting"]["questions"]
    expected = [("age", "Mine"), ("town", "Town?"), ("hand", "New"), ("sleep", "New")]
    assert [(one["name"], one["prompt"]) for one in saved] == expected


def test_two_people_who_each_add_a_factor_keep_both(client):
    create_study(client)
    first, second = (OpenForm.at(client, "/studies/1/settings") for _ in range(2))
    first.send({"factors.0.name": "set_size", "factors.0.levels": "4\n8"})
    answer = second.send({"factors.0.name": "exposure_ms", "factors.0.levels": "100\n200"})
    OpenForm.on(client, answer).send()
    saved = client.get(STUDY).json()["settings"]["factors"]
    assert [one["name"] for one in saved] == ["exposure_ms", "set_size"]


def test_the_api_refuses_a_change_that_names_an_old_revision(client):
    read = {"revision": create_study(client)["revision"]}
    assert client.patch(STUDY, json=read | {"status": "open"}).status_code == 200
    for change in ({"recruiting": {"debrief": "Bye"}}, {"settings": {"rows": 3}}, {"name": "New"}):
        newer = client.patch(STUDY, json=read | change).raise_for_status().json()
        assert client.patch(STUDY, json=read | {"description": "Late"}).status_code == 409
        assert client.get(STUDY).json() == newer
        read = {"revision": newer["revision"]}
    assert client.patch(STUDY, json={"description": "Unconditional"}).status_code == 200


SLIPS = [
    ("recruiting", {"questions.0.prompt": "Age?"},
     "Question 1 · Name: This cannot be empty. Type a short name of small letters"),
    ("recruiting", AGE | {"questions.0.name": "Your age"},
     "Question 1 · Name: 'Your age' will not do. Type a short name"),
    ("recruiting", AGE | {"questions.0.choices": "1\r\n2"},
     "Question 1 · Choices: A text question shows no choices"),
    ("recruiting",
     AGE | {"questions.0.kind": "number", "questions.0.minimum": "9", "questions.0.maximum": "1"},
     "Question 1: No number is at least 9 and at most 1"),
    ("recruiting", {"consent.text": " "}, "Consent · Consent text: This cannot be empty"),
    ("recruiting", {"entry": "prolific"}, "Recruiting on Prolific needs “Prolific · Completed”"),
    ("recruiting", {"prolific.visit_codes": "A1\r\nB 2"},
     "Prolific · Earlier visits: Line 2: 'B 2' will not do. Type only the code"),
    ("recruiting/texts", {"button.begin": " "}, "Button · begin: This cannot be empty"),
    ("recruiting/texts", {"sit.text": "Etwa {zm} cm"},
     'Sit · text: "{zm}" would be shown as it is, and not filled in. Here you can use {cm}'),
    ("recruiting/texts", {"sit.text": "Etwa {cm cm"}, 'Sit · text: "{cm" would be shown'),
    ("settings", {"pairs.choose": "sample"}, "Pairs: A sample of pairs needs “Sample size”"),
    ("settings", {"left_key": "z"}, "Key for left: 'z' will not do. Type KeyA to KeyZ"),
    ("recruiting", {"prolific.visit_codes": "A1, B2"},
     "Prolific · Earlier visits: Line 1: 'A1, B2' will not do. Type only the code, such as "
     "C1A2B3D4, and not its address. Put one on each line"),
    ("settings", {"factors.0.levels": "4"},
     'A factor needs a name. Choose from "set_size", "target_present", "distractor_kinds"'),
    ("settings", {"factors.0.name": "set_size", "factors.0.levels": "4, 8"},
     'The factor "set_size": "4, 8" should be one number. Put each level on a line of its own.'),
    ("settings", {"rows": ""}, "Rows: This cannot be empty. Type a number"),
]  # fmt: skip


def test_a_slip_is_named_as_the_form_names_it_and_nothing_typed_is_lost(client):
    study = create_study(client)
    for tab, typed, expected in SLIPS:
        answer = OpenForm.at(client, f"/studies/1/{tab}").send(typed)
        (alert,) = alerts(answer)
        assert alert.startswith(expected)
        values = OpenForm.on(client, answer).values()
        assert {name: values[name][0] for name in typed} == typed
        for link in parsed(answer).select("[role=alert] a"):
            assert parsed(answer).find(id=link["href"][1:]), link
    assert client.get(STUDY).json() == study


def test_a_refused_form_does_not_claim_to_hold_a_file(client):
    create_study(client)
    files = {"pairs.listed": ("pairs.csv", "item_a,item_b\n000,001\n")}
    typed = {"pairs.choose": "list", "rows": "0"}
    answer = OpenForm.at(client, "/studies/1/settings").send(typed, files=files)
    assert "Choose the files again" in alerts(answer)[-1]
    assert "1 row now" not in answer.text


def test_wording_from_an_earlier_release_still_opens_saves_and_copies(client, storage):
    create_study(client)
    question = {"name": "age", "prompt": "Age?", "choices": ["unused"]}
    with storage.transaction() as db:
        db.get_one(Study, 1).recruiting = {"questions": [question], "texts": {"button.begin": ""}}
    assert "Saved." in OpenForm.at(client, "/studies/1/recruiting").send({"debrief": "Bye"}).text
    assert client.post(f"{STUDY}/duplicate").status_code == 201


def test_saving_texts_keeps_translations_that_the_page_could_not_show(client):
    texts = {"category.dog": "Hund"}
    create_study(client, paradigm="recognition", stimulus_set_id=None, recruiting={"texts": texts})
    OpenForm.at(client, "/studies/1/recruiting/texts").send({"button.begin": "Los"})
    assert client.get(STUDY).json()["recruiting"]["texts"] == texts | {"button.begin": "Los"}


def test_a_refused_click_returns_to_its_page_which_says_why_once(client, storage):
    (session,) = take_part(storage, create_study(client), 1)
    page = f"/studies/1/sessions/{session}"
    for method, last, path, data, expected in [
        ("POST", page, f"{page}/exclude", {"reason": " "}, "Reason: This cannot be empty"),
        ("POST", "/studies/1", "/studies/1/status", {"status": "closed"}, "can become only"),
        (
            "GET",
            "/studies/1/export",
            "/studies/1/export/rsatoolbox?participants=simulated",
            None,
            "no ",
        ),
    ]:
        headers = BROWSER | {"Referer": f"http://testserver{last}?saved"}
        answer = client.request(method, path, data=data, headers=headers)
        assert str(answer.url) == f"http://testserver{last}"
        assert expected in alerts(answer)[0]
        assert alerts(client.get(last, headers=BROWSER)) == []


def test_saving_an_archived_study_keeps_the_typing(client):
    create_study(client, status="archived")
    for tab, name in [("recruiting", "debrief"), ("recruiting/texts", "button.begin")]:
        answer = OpenForm.at(client, f"/studies/1/{tab}").send({name: "Typed"})
        assert alerts(answer) == ["An archived study cannot be changed. Restore it first."]
        assert OpenForm.on(client, answer).values()[name] == ["Typed"]


@pytest.mark.parametrize("address", ["/s/0123456789abcdef", "/s/", "/s/0123/and%20so%20on"])
def test_a_participants_bad_link_gets_a_participants_page(anonymous, address):
    answer = anonymous.get(address, headers=BROWSER)
    assert (answer.status_code, parsed(answer).h1.text) == (404, "This link does not work")
    assert not parsed(answer).select("a")
