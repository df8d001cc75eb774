import pandas as pd
import pytest
from bs4 import BeautifulSoup

from tests.backend.fixtures import on_sqlite
from tests.backend.participants import greys

pytestmark = on_sqlite


def as_offered(client, address):
    """What a browser would send if only the name were typed."""
    page = BeautifulSoup(client.get(address).text, "html.parser")
    return {
        "name": "Mine",
        "stimulus_set_id": page.select_one("[name=stimulus_set_id] [selected]")["value"],
        "experiment": page.select_one("[name=experiment][checked]")["value"],
    }


@pytest.mark.parametrize("sets", [0, 1])
def test_a_new_study_has_no_set_unless_one_is_chosen(client, make_set, sets):
    for _ in range(sets):
        make_set(greys(3))
    client.post("/studies/new", data=as_offered(client, "/studies/new")).raise_for_status()
    study = client.get("/api/v1/studies/1").json()
    assert (study["stimulus_set_id"], study["paradigm"]) == (None, "search")


def test_a_rendered_set_suggests_recognition(client, make_set):
    plain = greys(3)
    views = {"object": "o", "category": list("abc"), "axis": "yaw", "angle": "0"}
    rendered = plain.with_items(pd.DataFrame({"item": plain.names, **views}))
    for stimuli, experiment in ((plain, "search/paper"), (rendered, "recognition/paper")):
        set_id = str(make_set(stimuli).id)
        offered = as_offered(client, f"/studies/new?stimulus_set_id={set_id}")
        assert (offered["stimulus_set_id"], offered["experiment"]) == (set_id, experiment)


def test_a_file_of_pairs_is_read_only_where_pairs_are_listed(client, make_set):
    wanted = {"name": "Mine", "paradigm": "search", "stimulus_set_id": make_set(greys(3)).id}
    client.post("/api/v1/studies", json=wanted)
    files = {"pairs.listed": ("pairs.csv", "item_a,item_b\n0,1\n")}
    for choose, listed in (("list", [["0", "1"]]), ("all", [])):
        data = {"pairs.choose": choose}
        client.post("/studies/1/settings", data=data, files=files).raise_for_status()
        assert client.get("/api/v1/studies/1").json()["settings"]["pairs"]["listed"] == listed
