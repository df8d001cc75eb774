"""Studies that take imports, for the tests of imports and exports."""

import json

HEADER = "participant,target,distractor,rt_s\n"
TRIALS = HEADER + "007,a.png,b.png,0.5\n007,b.png,a.png,1.25\nNA,a.png,b.png,2\n"


def new_study(client, paradigm="search", **fields):
    """The address of a new study."""
    response = client.post(
        "/api/v1/studies", json={"name": "Pilot", "paradigm": paradigm, **fields}
    )
    assert response.status_code == 201, response.text
    return f"/api/v1/studies/{response.json()['id']}"


def number(study):
    return int(study.rpartition("/")[2])


def upload(client, study, content, name="trials.csv", commit=True, **options):
    data = {"commit": commit, "options": json.dumps(options)}
    return client.post(f"{study}/imports", files={"files": (name, content)}, data=data)
