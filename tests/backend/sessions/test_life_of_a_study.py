"""People come and go, and so do members and settings. The rules hold after every step."""

import random
import secrets
from dataclasses import dataclass, field

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from popout.storage.tables.sessions import SessionRecord, StudySession
from popout.storage.tables.trials import Trial
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import (
    PROLIFIC,
    Participant,
    arrive,
    from_prolific,
    key_of,
    let_time_pass,
)

CAP, SLOTS, GAP_MIN = 2, 6, 30
ENTRIES = ["prolific", "open", "laboratory"]


@dataclass
class Person:
    """What happened to them, as they saw it."""

    page: Participant
    arrival: dict
    read: str
    id: int
    sent: int = 0
    done: set = field(default_factory=set)
    codes: set = field(default_factory=set)
    first_visit_ended: int | None = None  # in the minutes that the test has let pass
    finished: bool = False
    withdrew: bool = False
    excluded: bool = False

    def told(self, way_back):
        if way_back and way_back["code"]:
            self.codes.add(way_back["code"])


class Life(RuleBasedStateMachine):
    def __init__(self, http, owner, storage, study, editor):
        super().__init__()
        self.http, self.owner, self.storage, self.study = http, owner, storage, study
        self.editor, self.as_editor = editor
        self.url, self.link = f"/api/v1/studies/{study.id}", f"/api/v1/participate/{study.code}"
        self.people, self.links, self.is_member = [], [], True
        self.minute = 0
        self.consent = http.get(self.link).json()["consent"]

    def change(self, **recruiting):
        self.owner.patch(self.url, json={"recruiting": recruiting}).raise_for_status()

    @initialize(seed=st.integers())
    def open_with_two(self, seed):
        self.random = random.Random(seed)
        self.change(entry=self.random.choice(ENTRIES))
        for _ in range(CAP):
            self.someone_arrives(stale=False)

    @rule()
    def something_happens(self):
        """Drawn here, since in so few examples Hypothesis would keep to a few simple events."""
        choice, person = self.random.choice, self.random.choice(self.people)
        events = [
            (4, self.works, person, choice([SLOTS, SLOTS, 2]), choice([False, False, True])),
            (2, self.time_passes_and_someone_arrives, choice([31, 31, 6])),
            (2, self.someone_arrives, choice([True, False])),
            (2, self.settings_change, choice(ENTRIES), choice("ABC")),
            (2, self.the_editor_tries_all_that_they_have, person),
            (1, self.the_editor_comes_or_goes),
            (1, self.reloads, person),
            (1, self.gives_up, person, choice(["withdraw", "leave"])),
            (1, self.declines_elsewhere, person, choice(["no_consent", "unsuitable_device"])),
            (1, self.is_excluded, person),
        ]
        ((_, event, *given),) = self.random.choices(events, [weight for weight, *_ in events])
        note(f"{event.__name__}{tuple(given)}")
        event(*given)

    def someone_arrives(self, stale):
        if not stale:
            self.consent = self.http.get(self.link).json()["consent"]
        name = secrets.token_hex(8)
        arrival = {"params": from_prolific(name), "laboratory_id": name}
        answer = arrive(self.http, self.study, consent_version=self.consent["version"], **arrival)
        assert answer.status_code in (200, 409, 422)
        if answer.is_success:
            page = Participant(self.http, token=answer.json()["token"])
            newest = self.owner.get(f"{self.url}/sessions").json()["items"][-1]["id"]
            self.people.append(Person(page, arrival, self.consent["text"], newest))

    def works(self, person, trials, junk):
        if person.first_visit_ended is not None and len(person.page.slots) < SLOTS:
            self.reloads(person)
        slots = [slot for slot in range(len(person.page.slots)) if slot not in person.done][:trials]
        if person.page.slots and junk:
            person.page.send(*(person.page.record(slot, response="up") for slot in slots))
        elif person.page.slots:
            person.page.send(*map(person.page.record, slots))
            person.sent += 0 if person.withdrew else len(slots)
            person.done.update(slots)
        closed = person.page.post("close", counts={}).json()
        person.finished |= closed["status"] == "complete"
        if closed["status"] == "waiting" and person.first_visit_ended is None:
            person.first_visit_ended = self.minute
        person.told(closed["exit"])

    def reloads(self, person):
        person.page = person.page.reload()
        person.told(person.page.run["exit"])
        if person.first_visit_ended is not None:
            assert person.page.run["status"] != "full"
            assert not person.page.slots or self.minute >= person.first_visit_ended + GAP_MIN

    def gives_up(self, person, route):
        person.told(person.page.post(route).raise_for_status().json())
        person.withdrew |= route == "withdraw"

    def declines_elsewhere(self, person, reason):
        answer = self.http.post(f"{self.link}/exit", json=person.arrival | {"reason": reason})
        if answer.is_success and person.page.post("standing").json()["entry"] != "open":
            person.told(answer.json())

    def is_excluded(self, person):
        url = f"{self.url}/sessions/{person.id}/exclusion"
        person.excluded |= self.owner.put(url, json={"reason": f"Person {person.id}."}).is_success

    def the_editor_tries_all_that_they_have(self, person):
        made = self.http.post(f"{self.url}/sessions/{person.id}/link", headers=self.as_editor)
        self.links += [key_of(made.json())] if made.is_success else []
        ways = [{"key": key} for key in self.links[-2:]]
        for way in [*ways, person.arrival]:
            answer = self.http.post(f"{self.link}/arrival", json=way)
            assert self.is_member or "key" not in way or answer.status_code == 409
            if token := answer.json().get("token"):
                headers = {"Authorization": f"Bearer {token}"}
                before = person.page.post("standing").json()
                self.http.post("/api/v1/session/leave", headers=headers)
                assert self.http.post("/api/v1/session/withdraw", headers=headers).is_client_error
                assert person.page.post("standing").json() == before

    def the_editor_comes_or_goes(self):
        if self.is_member:
            self.owner.delete(f"{self.url}/members/{self.editor.id}").raise_for_status()
        else:
            member = {"email": self.editor.email, "role": "editor"}
            self.owner.post(f"{self.url}/members", json=member).raise_for_status()
        self.is_member = not self.is_member

    def settings_change(self, entry, text):
        self.change(entry=entry, consent={"text": text})

    def time_passes_and_someone_arrives(self, minutes):
        let_time_pass(self.storage, minutes)
        self.minute += minutes
        self.someone_arrives(stale=self.random.choice([True, False]))

    @invariant()
    def the_rules_hold(self):
        with self.storage.session() as db:
            own = sa.select(StudySession.id).filter_by(study_id=self.study.id)
            stored = db.scalars(sa.select(Trial.session_id).where(Trial.session_id.in_(own))).all()
            agreed = dict(
                db.execute(sa.select(SessionRecord.session_id, SessionRecord.consent_text)).all()
            )
        log = self.owner.get(f"{self.url}/audit").text
        for person in self.people:
            assert stored.count(person.id) == (0 if person.withdrew else person.sent)
            assert agreed[person.id] == person.read
            assert len(person.codes - {"FIRST"}) <= 1
            assert len(person.done) >= SLOTS // 2 or "FIRST" not in person.codes
            assert len(person.done) == SLOTS or not (person.finished or "DONE" in person.codes)
            assert not (person.withdrew and f"Person {person.id}." in log)
        paid = [one for one in self.people if one.finished or one.first_visit_ended is not None]
        assert sum(not one.excluded for one in paid) <= CAP
        counts = self.owner.get(f"{self.url}/methods").json()["counts"]
        assert counts["started"] == sum(one.sent > 0 for one in self.people)


@on_sqlite
@pytest.mark.parametrize("visits", [1, 2])
def test_the_rules_hold_through_a_study_s_life(
    anonymous, client, storage, make_study, make_account, visits
):
    def life():
        study = make_study(
            block_trials=SLOTS // 2,
            recruiting={
                "max_participants": CAP,
                "visits": {"count": visits, "gap_hours": GAP_MIN / 60},
                "prolific": PROLIFIC["prolific"] | {"visit_codes": ["FIRST"]},
            },
        )
        make_account(f"owner{study.id}", study_id=study.id, role="owner")
        editor = make_account(f"editor{study.id}", study_id=study.id, role="editor")
        return Life(anonymous, client, storage, study, editor)

    quick = settings(
        derandomize=True,
        max_examples=4,
        stateful_step_count=30,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(life, settings=quick)
