from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from popout.storage.base import now
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Status
from popout.studies.recruiting import RecruitingSettings
from popout_stimuli.errors import InputError
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import PROLIFIC, Participant, arrive, from_prolific, key_of, refusal

SHARED_OUT = {"items": 4, "pairs": {"per_participant": 2}}  # three shares
SONA_URL = "https://sona.example/webstudy_credit.aspx?experiment_id=1&credit_token=4e4&survey_code="


def shares(db):
    return db.scalars(sa.select(StudySession.share).order_by(StudySession.id)).all()


def test_a_crowd_at_once_fills_the_shares_evenly_and_stops_at_the_cap(anonymous, make_study, db):
    study = make_study(**SHARED_OUT, recruiting={"max_participants": 12})
    with ThreadPoolExecutor(16) as crowd:
        answers = list(crowd.map(lambda _: arrive(anonymous, study), range(16)))
    assert [refusal(one) for one in answers if one.status_code != 200] == ["full"] * 4
    assert Counter(shares(db)) == {0: 4, 1: 4, 2: 4}
    assert anonymous.get(f"/api/v1/participate/{study.code}").json()["state"] == "full"


def test_previews_take_no_place_and_an_abandoned_one_is_handed_out_again(
    anonymous, client, make_study, storage, db
):
    study = make_study(**SHARED_OUT, recruiting={"max_participants": 3})
    link = client.post(f"/api/v1/studies/{study.id}/links", json={"purpose": "preview"}).json()[0]
    assert Participant(anonymous, study, key=key_of(link)).run["preview"]
    finisher, leaver, _ = (Participant(anonymous, study) for _ in range(3))
    finisher.finish()
    assert refusal(arrive(anonymous, study)) == "full"
    with storage.transaction() as own:
        long_ago = sa.update(StudySession).values(last_seen_at=now() - timedelta(minutes=31))
        own.execute(long_ago.where(StudySession.id < 4))
    Participant(anonymous, study)
    assert shares(db) == [0, 0, 1, 2, 1]
    assert leaver.finish()["status"] == "full"


@on_sqlite
def test_a_start_whose_answer_was_lost_finds_its_session(anonymous, make_study, db):
    study = make_study()
    first, again = (Participant(anonymous, study, client_key="k" * 32) for _ in range(2))
    assert (again.run["participant"], again.run["run"]) == (first.run["participant"], 2)
    assert first.send(first.record(0))["refused"] == []


@on_sqlite
def test_a_draft_takes_previews_only_and_they_end_when_it_changes(anonymous, client, make_study):
    study = make_study(status=Status.DRAFT)
    url = f"/api/v1/studies/{study.id}"
    assert refusal(arrive(anonymous, study)) == "not_open"
    link = client.post(f"{url}/links", json={"purpose": "preview"}).json()[0]
    preview = Participant(anonymous, study, key=key_of(link))
    client.patch(url, json={"settings": {"trials_per_pair": 4}}).raise_for_status()
    assert "has changed" in preview.post("runs").json()["error"]["message"]


@on_sqlite
def test_someone_under_way_can_finish_a_study_that_has_closed(anonymous, client, make_study):
    study = make_study()
    person = Participant(anonymous, study)
    client.patch(f"/api/v1/studies/{study.id}", json={"status": "closed"}).raise_for_status()
    assert refusal(arrive(anonymous, study)) == "not_open"
    assert person.reload().finish()["status"] == "complete"


def test_a_single_use_link_makes_one_session_and_can_be_revoked(anonymous, client, make_study):
    study, other = make_study(recruiting={"entry": "single_use"}), make_study()
    url = f"/api/v1/studies/{study.id}"
    used, revoked = client.post(f"{url}/links", json={"count": 2}).json()
    client.delete(f"{url}/links/{revoked['id']}").raise_for_status()
    for place, key in [(study, None), (study, key_of(revoked)), (other, key_of(used))]:
        assert refusal(arrive(anonymous, place, key=key)) == "bad_link"
    assert [Participant(anonymous, study, key=key_of(used)).run["run"] for _ in range(2)] == [1, 2]
    assert [link["session_id"] for link in client.get(f"{url}/links").json()["items"]] == [1]
    assert client.get(f"{url}/invitation").json()["url"] is None


@on_sqlite
def test_a_laboratory_id_alone_does_not_open_its_session_but_a_resume_link_does(
    anonymous, client, make_study
):
    study = make_study(recruiting={"entry": "laboratory"})
    computer = {"client_key": "k" * 32}
    assert refusal(arrive(anonymous, study, laboratory_id=" ")) == "missing_id"
    first = Participant(anonymous, study, laboratory_id="ab01", **computer)
    second = Participant(anonymous, study, laboratory_id="ab02", **computer)
    assert first.run["participant"] != second.run["participant"]
    assert refusal(arrive(anonymous, study, laboratory_id=" AB01")) == "already_taken_part"
    link = client.post(f"/api/v1/studies/{study.id}/sessions/1/link").json()
    resumed = Participant(anonymous, study, key=key_of(link))
    assert resumed.run["participant"] == first.run["participant"]


@on_sqlite
def test_prolific_s_ids_fill_the_link_and_its_submission_resumes(anonymous, client, make_study):
    study = make_study(recruiting=PROLIFIC)
    link = client.get(f"/api/v1/studies/{study.id}/invitation").json()["url"]
    unfilled = dict(part.split("=") for part in link.partition("?")[2].split("&"))
    assert unfilled == {n: f"{{{{%{n}%}}}}" for n in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")}
    assert refusal(arrive(anonymous, study, params=unfilled)) == "missing_id"
    params = {"PROLIFIC_PID": "5f0c", "STUDY_ID": "77aa", "SESSION_ID": "0b1d"}
    assert [Participant(anonymous, study, params=params).run["run"] for _ in range(2)] == [1, 2]
    guess = params | {"SESSION_ID": "ffff"}
    assert refusal(arrive(anonymous, study, params=guess)) == "already_taken_part"
    for reason, code in [("no_consent", "NO"), ("unsuitable_device", "DEVICE")]:
        left = anonymous.post(f"/api/v1/participate/{study.code}/exit", json={"reason": reason})
        assert left.json()["code"] == code


@on_sqlite
def test_sona_s_credit_link_comes_only_at_the_end_with_the_survey_code(anonymous, make_study):
    study = make_study(recruiting={"entry": "sona", "sona_credit_url": f"{SONA_URL}XXXX"})
    early = anonymous.post(f"/api/v1/participate/{study.code}/exit", json={"reason": "no_consent"})
    finisher, leaver = (Participant(anonymous, study, params={"survey_code": n}) for n in "78")
    assert early.json() == leaver.post("withdraw").json() == {"code": None, "url": None}
    assert finisher.finish()["exit"]["url"] == f"{SONA_URL}7"


@on_sqlite
def test_consent_is_kept_as_it_was_read_and_answers_are_checked(anonymous, client, make_study):
    questions = [
        {"name": "age", "prompt": "Age?", "kind": "number", "required": True},
        {"name": "hand", "prompt": "Hand?", "kind": "choice", "choices": ["left", "right"]},
    ]
    study = make_study(recruiting={"consent": {"text": "First"}, "questions": questions})
    url = f"/api/v1/studies/{study.id}"
    faults = arrive(anonymous, study, answers={"hand": "third"}).json()["error"]["fields"]
    assert set(faults) == {"answers.age", "answers.hand"}
    Participant(anonymous, study, answers={"age": "31", "unasked": "x"})
    client.patch(url, json={"recruiting": {"consent": {"version": "2", "text": "Second"}}})
    assert arrive(anonymous, study, answers={"age": "31"}).status_code == 422
    session = client.get(f"{url}/sessions/1").json()
    assert (session["consent_version"], session["consent_text"]) == ("1", "First")
    assert session["answers"] == {"age": "31", "hand": ""}


@on_sqlite
@pytest.mark.parametrize("edits", [[("1", "Second")], [("2", "Second"), ("1", "Third")]])
def test_nobody_is_recorded_as_agreeing_to_words_that_they_did_not_see(
    anonymous, client, make_study, edits
):
    study = make_study(recruiting={"consent": {"text": "First"}})
    url, info = f"/api/v1/studies/{study.id}", f"/api/v1/participate/{study.code}"
    for version, text in edits:
        read = anonymous.get(info).json()["consent"]["version"]
        client.patch(url, json={"recruiting": {"consent": {"version": version, "text": text}}})
        assert {arrive(anonymous, study, consent_version=v).status_code for v in ("1", read)} == {
            422
        }
    Participant(anonymous, study, consent_version=anonymous.get(info).json()["consent"]["version"])
    session = client.get(f"{url}/sessions/1").json()
    assert (session["consent_version"], session["consent_text"]) == edits[-1]


@on_sqlite
def test_a_visitor_learns_where_they_stand_before_consent(anonymous, client, make_study):
    study = make_study(recruiting=PROLIFIC | {"max_participants": 1})

    def ask(route="arrival", **body):
        return anonymous.post(f"/api/v1/participate/{study.code}/{route}", json=body)

    assert refusal(ask()) == "missing_id"
    assert refusal(ask(key="cut off")) == "bad_link"
    newcomer = ask(params=from_prolific("ann")).json()
    assert newcomer["token"] is None
    assert newcomer["study"]["recruiter_url"] == "https://app.prolific.com/submissions"
    assert client.get(f"/api/v1/studies/{study.id}/sessions").json()["items"] == []

    ann = Participant(anonymous, study, params=from_prolific("ann"))
    assert ask(params=from_prolific("ann")).json()["token"]
    for reason in ("no_consent", "unsuitable_device"):
        assert (
            refusal(ask("exit", params=from_prolific("ann"), reason=reason)) == "already_taken_part"
        )
    ann.finish()
    on_a_phone = ask("exit", params=from_prolific("ann"), reason="unsuitable_device")
    assert on_a_phone.json()["code"] == "DONE"
    assert refusal(ask(params=from_prolific("bob"))) == "full"
    client.patch(f"/api/v1/studies/{study.id}", json={"status": "closed"})
    assert refusal(ask(params=from_prolific("bob"))) == "not_open"


@on_sqlite
@pytest.mark.parametrize("entry", ["open", "single_use", "laboratory"])
def test_changing_the_way_in_strands_nobody(anonymous, client, make_study, entry):
    study = make_study(recruiting=PROLIFIC)
    url = f"/api/v1/studies/{study.id}"
    Participant(anonymous, study, params=from_prolific("ann"))
    unpaid = {"entry": entry, "prolific": {"completed_code": ""}}
    assert "under way" in client.patch(url, json={"recruiting": unpaid}).json()["error"]["message"]
    client.patch(url, json={"recruiting": {"entry": entry}}).raise_for_status()
    again = Participant(anonymous, study, params=from_prolific("ann"))
    assert (again.run["run"], again.finish()["exit"]["code"]) == (2, "DONE")


@on_sqlite
def test_a_finished_laboratory_id_is_refused_on_its_own_computer_too(anonymous, make_study):
    study, computer = make_study(recruiting={"entry": "laboratory"}), {"client_key": "k" * 32}
    Participant(anonymous, study, laboratory_id="S01", **computer)
    Participant(anonymous, study, laboratory_id="s01", **computer).finish()
    assert (
        refusal(arrive(anonymous, study, laboratory_id="S01", **computer)) == "already_taken_part"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"entry": "prolific"}, "completed_code"),
        ({"prolific": {"completed_code": "A", "no_consent_code": "A"}}, "must differ"),
        ({"prolific": {"screened_out_code": "A", "unsuitable_device_code": "A"}}, "must differ"),
        ({"entry": "sona"}, "sona_credit_url"),
        ({"sona_credit_url": "javascript:credit_token=1"}, "completion URL"),
        ({"texts": {"buton.begin": "Los"}}, 'nearest is "button.begin"'),
        ({"questions": [{"name": "a", "prompt": "?"}] * 2}, "same name"),
    ],
)
def test_recruiting_that_could_not_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        RecruitingSettings(**settings)


@on_sqlite
def test_the_words_around_the_consent_are_part_of_it_and_it_cannot_be_blank(
    anonymous, client, make_study
):
    study = make_study()
    url, blank = f"/api/v1/studies/{study.id}", {"recruiting": {"consent": {"text": " "}}}
    client.patch(url, json={"recruiting": {"texts": {"button.begin": "Go"}}}).raise_for_status()
    assert arrive(anonymous, study).status_code == 200
    client.patch(url, json={"recruiting": {"texts": {"consent.text": "Unpaid"}}}).raise_for_status()
    assert arrive(anonymous, study).status_code == 422
    assert client.patch(url, json=blank).status_code == 422
    stored_blank = make_study(status=Status.DRAFT, **blank)
    draft = f"/api/v1/studies/{stored_blank.id}"
    assert "consent text" in client.patch(draft, json={"status": "open"}).text


@on_sqlite
def test_the_published_schema_says_what_a_trial_record_is(anonymous, make_study):
    route = anonymous.get("/openapi.json").json()["paths"]["/api/v1/session/trials"]["post"]
    trial = route["requestBody"]["content"]["application/json"]["schema"]["properties"]["trials"]
    record = Participant(anonymous, make_study()).record(0)
    assert trial["items"]["required"] == list(record)
    assert trial["items"]["properties"]["timing"]["anyOf"][0]["required"] == list(record["timing"])
