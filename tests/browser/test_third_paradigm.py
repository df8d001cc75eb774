"""A paradigm that the rest of Popout has never heard of, from Chromium to its analysis."""

import io
import re
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import popout
from popout.analyses import inputs
from popout.paradigms.registry import PARADIGMS, register
from popout_analysis import registry, running
from popout_analysis.steps import Steps
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import new_study, number, upload
from tests.browser.lab import BLUE, PLAIN_DISPLAY, item_of, squares
from tests.browser.oddity.paradigm import ODDITY, PLACES

FOLDER = Path(__file__).with_name("oddity")
WATCH_FEEDBACK = """() => {
  window.feedbacks = 0;
  const watcher = new MutationObserver(() => feedbacks++);
  watcher.observe(document.getElementById("feedback"), { childList: true });
}"""


@pytest.fixture
def oddity(context):
    """The one registration, and the runner's module where its file would be."""
    register(ODDITY)
    context.route("**/paradigms/oddity.js", lambda route: route.fulfill(path=FOLDER / "oddity.js"))
    yield
    del PARADIGMS["oddity"], registry.FORMATS["oddity"], registry.ANALYSES["choices"]


def see_three(person):
    """The items on the screen, from left to right."""
    deadline = time.monotonic() + 30
    while True:
        pixels = person.pixels()
        line = pixels[len(pixels) // 2]
        colours, first = np.unique(line[line[:, 2] == BLUE], axis=0, return_index=True)
        if len(colours) == 3:
            return [item_of(int(red), int(green)) for red, green, _ in colours[first.argsort()]]
        assert time.monotonic() < deadline, "No triplet is on the screen"


def take_part(person, link):
    """Always calls the item with the highest number odd. Returns the triplets that were seen."""
    person.page.goto(link)
    seen, state = [], person.after()
    person.page.evaluate(WATCH_FEEDBACK)
    while state != "complete":
        if state == "triplet":
            seen.append(see_three(person))
            with person.ending_trial():
                person.page.keyboard.press(str(1 + seen[-1].index(max(seen[-1]))))
            state = person.after()
        else:
            state = person.after(state) if state == "saving" else person.leave(state)
    assert person.page.evaluate("() => feedbacks") == 0  # nothing can be right or wrong
    return seen


def on_the_server(storage, study):
    with storage.snapshot() as db:
        tables = inputs.read(db, [number(study)], "real")
    dataset = inputs.dataset(storage, [number(study)], "real", tables)
    analysis = registry.lookup("choices")
    return running.run(analysis, dataset, analysis.options(), Steps()).summary


@on_sqlite
@pytest.mark.usefixtures("oddity")
def test_three_images_a_factor_and_no_right_answer_go_all_the_way(
    live_server, live_client, person, make_set, storage, tmp_path
):
    client, stimuli = live_client, squares(4)
    settings = {"intertrial_ms": 0, "display": PLAIN_DISPLAY}
    wanted = {"settings": settings, "stimulus_set_id": make_set(stimuli).id, "status": "open"}
    study = new_study(client, "oddity", **wanted)
    code = client.get(study).json()["link"].rpartition("/")[2]
    seen = take_part(person, f"{live_server}/s/{code}")
    assert len(seen) == 5  # one for practice, and every three of four

    (session,) = client.get(f"{study}/sessions").json()["items"]
    assert (session["state"], session["accuracy"]) == ("complete", None)
    assert session["mean_rt_s"] > 0
    for tab in ("", "/sessions", f"/sessions/{session['id']}", "/import", "/export", "/settings"):
        page = client.get(study.removeprefix("/api/v1") + tab).raise_for_status().text
        words = BeautifulSoup(page, "html.parser").main.get_text(" ")
        words = re.sub(r"Frames missed\s+\S+", "", words)
        assert not [
            one for one in (" 0%", "0.0%", "✗", "category", "distractor") if one in words
        ], tab
        assert (ODDITY.format.help in words) == (tab == "/import")

    archive = client.get(f"{study}/exports/tidy").content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "tidy")
    exported = pd.read_csv(tmp_path / "tidy/trials.csv")
    assert exported[list(PLACES)].to_numpy().tolist() == seen
    assert "correct" not in exported
    meanings = pd.read_csv(tmp_path / "tidy/dictionary.csv", index_col="column")["description"]
    assert meanings["limit_ms"] == "How long the three could stay."
    assert meanings["response"] == "The place of the image that was called odd."

    odd = [max(triplet) for triplet in seen[1:]]
    chosen = {"60000": odd[::2], "90000": odd[1::2]}
    collected = on_the_server(storage, study)
    assert (collected["chosen"], collected["images"]) == (chosen, list(stimuli.names))
    assert popout.analyze("choices", tmp_path / "tidy").summary["chosen"] == chosen
    other = new_study(client, "oddity")
    assert upload(client, other, archive, "tidy.zip").json()["trials"] == 5
    assert on_the_server(storage, other)["chosen"] == chosen
    again = client.get(f"{other}/exports/trials", params={"format": "parquet"}).content
    assert upload(client, other, again, "again.parquet").json()["state"] == "duplicate"
