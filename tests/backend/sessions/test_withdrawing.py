"""Only the participant, or an owner, erases a session."""

import io

import pandas as pd
import pytest

from tests.backend.fixtures import on_sqlite
from tests.backend.participants import PROLIFIC, Participant, arrive, from_prolific, key_of, refusal


def audited(client, study):
    entries = client.get(f"/api/v1/studies/{study.id}/audit").json()["items"]
    return [(entry["action"], entry["email"]) for entry in reversed(entries)]


@on_sqlite
def test_the_ids_that_an_editor_downloads_erase_nothing(anonymous, client, make_study):
    study = make_study(recruiting=PROLIFIC)
    url = f"/api/v1/studies/{study.id}"
    ann = Participant(anonymous, study, params=from_prolific("ann"))
    ann.finish()
    table = client.get(f"{url}/participants?recruiter_ids=true").content
    row = pd.read_csv(io.BytesIO(table)).iloc[0]
    params = {"PROLIFIC_PID": row["recruiter_id"], "SESSION_ID": row["SESSION_ID"]}
    for client_key in (None, row["SESSION_ID"]):
        editor = Participant(anonymous, study, params=params, client_key=client_key)
        assert not editor.post("standing", client_key=client_key).json()["may_withdraw"]
        assert editor.post("withdraw").status_code == 403
    assert client.get(f"{url}/progress").json()["trials"] == 6
    assert ann.post("withdraw").status_code == 200


@pytest.mark.parametrize("ending", ["revoked", "removed", "demoted"])
def test_an_editor_s_link_erases_nothing_is_audited_and_ends_with_its_tokens(
    anonymous, client, make_study, make_account, ending
):
    study = make_study()
    url = f"/api/v1/studies/{study.id}"
    make_account("owner", study_id=study.id, role="owner")
    editor, headers = make_account("editor", study_id=study.id, role="editor")
    own = Participant(anonymous, study)
    link = anonymous.post(f"{url}/sessions/1/link", headers=headers).json()
    holder = Participant(anonymous, study, key=key_of(link)).begin()
    assert holder.post("withdraw").status_code == 403
    assert audited(client, study)[-1] == ("links.resume", editor.email)
    assert editor.email in client.get(f"/studies/{study.id}/recruiting/links").text

    if ending == "revoked":
        client.post(f"/studies/{study.id}/recruiting/links/{link['id']}/revoke").raise_for_status()
    elif ending == "removed":
        client.delete(f"{url}/members/{editor.id}").raise_for_status()
    else:
        demoted = {"email": editor.email, "role": "analyst"}
        client.post(f"{url}/members", json=demoted).raise_for_status()
    assert refusal(arrive(anonymous, study, key=key_of(link))) == "bad_link"
    assert holder.post("trials", trials=[holder.record(1)]).status_code == 401
    assert [one["works"] for one in client.get(f"{url}/links").json()["items"]] == [False]
    assert own.reload().finish()["status"] == "complete"


@on_sqlite
def test_an_owner_s_link_lends_the_owner_s_right_under_their_name(
    anonymous, client, make_study, admin
):
    study = make_study()
    Participant(anonymous, study).begin()
    link = client.post(f"/api/v1/studies/{study.id}/sessions/1/link").json()
    Participant(anonymous, study, key=key_of(link)).post("withdraw").raise_for_status()
    assert audited(client, study)[-1] == ("session.withdraw", admin.email)


@on_sqlite
def test_a_single_use_link_lets_only_its_first_browser_withdraw(anonymous, client, make_study):
    study = make_study(recruiting={"entry": "single_use"})
    url = f"/api/v1/studies/{study.id}/links"
    (link,) = client.post(url, json={}).json()
    own, copy = (Participant(anonymous, study, key=key_of(link)) for _ in range(2))
    assert copy.post("withdraw").status_code == 403
    client.delete(f"{url}/{link['id']}").raise_for_status()
    assert own.post("withdraw").status_code == 200


@on_sqlite
def test_neither_the_reason_for_an_exclusion_nor_an_id_outlives_a_withdrawal(
    anonymous, client, make_study, settings
):
    study = make_study(recruiting={"entry": "laboratory"})
    people = [Participant(anonymous, study, laboratory_id=f"lab-id-{n}").begin() for n in "xy"]
    for session, name in enumerate(["Xanthippe", "Yolanda"], 1):
        url = f"/api/v1/studies/{study.id}/sessions/{session}/exclusion"
        client.put(url, json={"reason": f"{name} fell asleep"}).raise_for_status()
    people[0].post("withdraw").raise_for_status()
    files = b"".join(path.read_bytes() for path in settings.data_dir.glob("popout.db*"))
    traces = [b"lab-id-x", b"Xanthippe", b"lab-id-y", b"Yolanda"]
    assert [trace in files for trace in traces] == [False, False, True, True]


@on_sqlite
def test_the_participants_table_has_no_empty_session_and_no_way_into_one_under_way(
    anonymous, client, make_study
):
    study = make_study(recruiting=PROLIFIC)
    ann, bob, _ = (Participant(anonymous, study, params=from_prolific(name)) for name in "abc")
    ann.finish()
    bob.begin()
    table = client.get(f"/api/v1/studies/{study.id}/participants?recruiter_ids=true").content
    rows = pd.read_csv(io.BytesIO(table), keep_default_na=False)[["recruiter_id", "SESSION_ID"]]
    assert rows.to_numpy().tolist() == [["a", from_prolific("a")["SESSION_ID"]], ["b", ""]]


@on_sqlite
def test_an_editor_s_link_gains_nothing_from_their_promotion(
    anonymous, client, make_study, make_account
):
    study = make_study()
    url = f"/api/v1/studies/{study.id}"
    editor, headers = make_account("editor", study_id=study.id, role="editor")
    Participant(anonymous, study)
    link = anonymous.post(f"{url}/sessions/1/link", headers=headers).json()
    client.post(f"{url}/members", json={"email": editor.email, "role": "owner"}).raise_for_status()
    holder = Participant(anonymous, study, key=key_of(link))
    assert [holder.post(route).status_code for route in ("leave", "withdraw")] == [403, 403]


@on_sqlite
@pytest.mark.parametrize(("trials", "answer"), [(0, 200), (1, 409)])
def test_withdrawing_a_session_with_no_trial_thaws_the_settings(
    anonymous, client, make_study, trials, answer
):
    study = make_study()
    url, change = f"/api/v1/studies/{study.id}", {"settings": {"trials_per_pair": 4}}
    person = Participant(anonymous, study)
    person.send(*map(person.record, range(trials)))
    assert client.patch(url, json=change).status_code == 409
    client.post(f"{url}/sessions/1/withdrawal").raise_for_status()
    assert client.patch(url, json=change).status_code == answer
    assert person.post("standing").json()["status"] == "withdrawn"
    assert client.get(f"{url}/progress").json()["trials"] == 0
