"""An installation with rows in every table. Every person and every trial in it is simulated.

    python -m tests.backend.operations.simulated

writes its backup into `backups/`, under the newest revision's name. Do that once for each
released revision. The older files are never written again: they stand for users' own backups.
"""

import tempfile
from contextlib import closing
from itertools import permutations
from pathlib import Path

from fastapi.testclient import TestClient

from popout.accounts.passwords import check_password, hash_password
from popout.app import create_app
from popout.operations.backup import back_up
from popout.sessions.simulation import simulate_participants
from popout.settings import Settings
from popout.storage.migrate import known_revisions, open_storage
from popout.storage.tables.accounts import Account
from popout.storage.tables.jobs import Job, JobStatus, Queue
from popout.storage.tables.studies import MemberInvitation, Study
from popout.worker.execution import execute
from popout.worker.heartbeat import Heartbeat
from tests.backend.fixtures import add_account
from tests.backend.participants import Participant
from tests.backend.samples import PASSWORD, create_study

BACKUPS = Path(__file__).with_name("backups")
EMAIL = "simulated@example.org"
AWKWARD = 'Simulated: "quotes", \\n, a real\nline break, \u2028, é, 猫 and 🦉'
IMPORTED_RT_S = 1.1 + 0.1  # needs all 17 digits
CONSENTED = {"params": {"PROLIFIC_PID": "5151515151515151515151a1"}}


def populate(settings):
    """Study 1 has it all, with analysis 1 done and analysis 2 running. Study 2 was deleted."""
    with closing(open_storage(settings)) as storage:
        admin, headers = add_account(storage, "simulated", is_admin=True)
        with storage.transaction() as db:
            db.get_one(Account, admin.id).password_hash = hash_password(PASSWORD)
            check_password(db, EMAIL, "a wrong one", "127.0.0.1")
        with TestClient(create_app(settings), headers=headers) as client:
            _fill_study(client, storage)
            create_study(client, name="Simulated, and deleted")
            client.patch("/api/v1/studies/2", json={"status": "archived"}).raise_for_status()
            client.delete("/api/v1/studies/2").raise_for_status()
        Heartbeat(storage, list(Queue), 20).beat()


def _fill_study(client, storage):
    def post(path, **request):
        return client.post(f"/api/v1{path}", **request).raise_for_status().json()

    create_study(
        client,
        name="Simulated participants",
        description=AWKWARD,
        settings={"practice_trials": 0},
        recruiting={"entry": "prolific", "prolific": {"completed_code": "S1MULATED"}},
        status="open",
    )
    simulate_participants(storage, 1, 3)
    with storage.session() as db:
        halfway = Participant(client, db.get_one(Study, 1), **CONSENTED)
    halfway.send(halfway.record(0), halfway.record(1, rt_ms=812.3456789012345), {"not": "a trial"})
    rows = [
        f"simulated {who},00{a},00{b},{IMPORTED_RT_S * (a + b)!r}"
        for who in "ab"
        for a, b in permutations(range(4), 2)
    ]
    trials = "\n".join(["participant,target,distractor,rt_s", *rows])
    post("/studies/1/imports", files={"files": ("simulated.csv", trials)}, data={"commit": "true"})
    excluded = "/api/v1/studies/1/imports/1/participants/1/exclusion"
    client.put(excluded, json={"reason": AWKWARD[:20]}).raise_for_status()
    wanted = {"name": "search", "participants": "simulated", "options": {"splits": 2}}
    execute(storage, post("/studies/1/analyses", json=wanted)["id"])
    running = post("/studies/1/analyses", json=wanted)["id"]
    with storage.transaction() as db:
        db.get_one(Job, running).status = JobStatus.RUNNING
    with storage.transaction() as db:
        db.add(MemberInvitation(study_id=1, email="simulated.analyst@example.org", role="analyst"))
    post("/studies/1/links", json={})
    client.post("/stimulus-sets/1/name", data={"name": "Shapes", "once": "simulated"})
    features = {"file": ("simulated.csv", "item,size\n000,1\n001,2")}
    post("/stimulus-sets/1/tables", data={"name": "size", "kind": "features"}, files=features)
    client.patch("/api/v1/studies/1", json={"recruiting": {"consent": {"version": "2"}}})
    post("/invitations", json={"email": "simulated.colleague@example.org"})


if __name__ == "__main__":
    path = BACKUPS / f"simulated-{known_revisions()[0]}.zip"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Settings(data_dir=Path(folder), database_url=None)
        populate(scratch)
        path.unlink(missing_ok=True)
        print(f"Wrote {back_up(scratch, path).rows} rows to {path}")
    path.chmod(0o644)
