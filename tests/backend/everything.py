"""A server that holds one of everything, for tests that visit every route."""

from dataclasses import dataclass
from itertools import permutations

from fastapi.routing import iter_route_contexts

from popout.sessions.simulation import simulate_participants
from popout.worker.execution import execute
from tests.backend.samples import create_study

RECRUITER_ID = "5f3a9c0ffee1234567890abc"
COMPLETION_CODE = "C0MPLETED"
MARKUP = "<script>alert(1)</script>"
"""In every name that a user chooses."""
LONG = MARKUP + "W" * 120


@dataclass
class Everything:
    parameters: dict
    """A value that exists, for each path parameter of any route."""
    participant_token: str

    def url(self, path, **instead):
        own = {"name": "search"} if path.endswith("/new/{name}") else {}
        return path.format(**self.parameters | own | instead)


def routes(app):
    """Every method and path."""
    found = iter_route_contexts(app.routes)
    return [(method, route.path) for route in found for method in sorted(route.methods or ())]


def populate(client, storage, account_id):
    """`client` is an administrator's, and `account_id` someone else's."""

    def post(path, **request):
        response = client.post(f"/api/v1{path}", **request)
        assert response.is_success, response.text
        return response.json()

    recruiting = {"entry": "prolific", "prolific": {"completed_code": COMPLETION_CODE}}
    study = create_study(client, name=LONG, description=LONG, recruiting=recruiting, status="open")
    here, stimuli = f"/studies/{study['id']}", f"/stimulus-sets/{study['stimulus_set_id']}"
    client.patch(f"/api/v1{stimuli}", json={"name": LONG})
    code = study["link"].partition("?")[0].rpartition("/")[2]
    arrival = {"consent_version": "1", "params": {"PROLIFIC_PID": RECRUITER_ID}}
    token = post(f"/participate/{code}/sessions", json=arrival)["token"]
    (session,) = client.get(f"/api/v1{here}/sessions").json()["items"]
    simulate_participants(storage, study["id"], 1)

    rows = [
        f"{who},00{a},00{b},{1 + a * b / 7}"
        for who in (LONG, "b")
        for a, b in permutations(range(4), 2)
    ]
    trials = "\n".join(["participant,target,distractor,rt_s", *rows])
    batch = post(
        f"{here}/imports",
        files={"files": (f"{MARKUP[:8]}{LONG[-120:]}.csv", trials)},
        data={"commit": "true"},
    )
    options = {"splits": 2, "resamples": 50}
    analysis = post(f"{here}/analyses", json={"name": "search", "options": options})
    execute(storage, analysis["id"])

    post("/invitations", json={"email": "invited@example.org"})
    table = {"name": MARKUP, "kind": "features"}
    features = (f"{MARKUP[:8]}.csv", "item,size\n000,1\n001,2")
    parameters = {
        "study_id": study["id"],
        "stimulus_set_id": study["stimulus_set_id"],
        "item_id": client.get(f"/api/v1{stimuli}/items").json()["items"][0]["id"],
        "table_id": post(f"{stimuli}/tables", data=table, files={"file": features})["id"],
        "session_id": session["id"],
        "import_id": batch["id"],
        "analysis_id": analysis["id"],
        "link_id": post(f"{here}/links", json={})[0]["id"],
        "render_id": post("/renders")["id"],
        "distortion_id": post(f"{stimuli}/distortions", json={"options": {"noise": [0]}})["id"],
        "token_id": post("/tokens", json={"name": LONG})["id"],
        "invitation_id": client.get("/api/v1/invitations").json()["items"][0]["id"],
        "account_id": account_id,
        "code": code,
        "secret": "not-a-secret",
        "block": 0,
        "number": 0,
        "table": "pairs",
        "name": "report.html",
        "layout": "tidy",
    }
    return Everything(parameters, token)
