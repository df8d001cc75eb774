"""Each experiment from its link to its analysis, answered from the pixels on the screen."""

import time
from collections import Counter

import httpx
import numpy as np
import pytest

from popout.worker.execution import execute
from popout_analysis.too_fast import MIN_RT_MS
from tests.browser.lab import category_of, squares
from tests.browser.participant import OTHER_SIDE


def analyse(lab, study):
    """Ask for the study's analysis over REST. Returns its summary, and a reader of its tables."""
    url = f"{lab.url}/api/v1/studies/{study.id}/analyses"
    client = {"headers": lab.headers, "trust_env": False, "timeout": 60}
    asked = httpx.post(url, json={"name": study.paradigm, "options": {}}, **client)
    number = asked.raise_for_status().json()["id"]
    execute(lab.storage, number)

    def get(path=""):
        return httpx.get(f"{url}/{number}{path}", **client).raise_for_status().json()

    return get()["result"]["summary"], lambda table: get(f"/tables/{table}")["items"]


def test_search_with_mistakes_and_a_time_out_reaches_the_database_and_the_analysis(lab, person):
    settings = {"practice_trials": 2, "baseline_trials": 2, "block_trials": 3, "timeout_ms": 4000}
    study = lab.study("search", squares(3), fixation_ms=100, feedback_ms=100, **settings)
    mistakes, time_outs, done = {2, 4, 7}, {5}, []
    person.begin(lab.link(study))
    while person.proceed() == "array":
        array = person.see_array()
        response = OTHER_SIDE[array.side] if len(done) in mistakes else array.side
        if len(done) in time_outs:
            response = None
            with person.ending_trial():
                pass
        else:
            time.sleep(MIN_RT_MS / 1000)  # or a quick screenshot would make this one too fast
            person.press(response)
        done.append((array, response))

    trials = lab.trials(study)
    assert [t["phase"] for t in trials[:5]] == ["baseline"] * 2 + ["practice"] * 2 + ["main"]
    assert [(t["expected"], t["response"]) for t in trials] == [(a.side, r) for a, r in done]
    assert [(t["target"], t["distractor"], 15) for t in trials[2:]] == [
        (array.target, array.distractor, array.copies) for array, _ in done[2:]
    ]
    assert [at for at, trial in enumerate(trials) if not trial["correct"]] == [2, 4, 5, 7]
    assert trials[5]["rt_ms"] is None
    assert trials[5]["timing"]["phases"][1]["duration_ms"] >= 3990
    repeat = next(trial for trial in trials[5:] if trial["slot"] == trials[4]["slot"])
    assert repeat["shown"]["positions_deg"] != trials[4]["shown"]["positions_deg"]
    usable = [trial for trial in trials[4:] if trial["correct"] and not trial["spoiled"]]
    assert list(Counter((t["target"], t["distractor"]) for t in usable).values()) == [1] * 6

    summary, table = analyse(lab, study)
    assert (summary["participants"], summary["pairs"], summary["trials"]) == (1, 3, 6)
    pairs = table("pairs")
    for pair in pairs:
        items = {pair["item_a"], pair["item_b"]}
        times = [t["rt_ms"] for t in usable if {t["target"], t["distractor"]} == items]
        assert pair["dissimilarity"] == pytest.approx(1000 / np.mean(times), rel=1e-5)
    # A busy machine can spoil any trial, which is then neither an error nor a time-out.
    sound = {at for at, trial in enumerate(trials) if not trial["spoiled"]}
    assert sum(pair["errors"] for pair in pairs) == len({4, 7} & sound)
    assert sum(pair["timeouts"] for pair in pairs) == len(time_outs & sound)


def test_recognition_with_mistakes_and_a_time_out_reaches_the_database_and_the_analysis(
    lab, person
):
    settings = {"practice_blocks": 1, "test_blocks": 2, "block_trials": 4, "practice_criterion": 0}
    study = lab.study("recognition", squares(12), image_ms=600, response_ms=3000, **settings)
    mistakes, time_outs, done = {1, 5, 9}, {6}, []
    person.begin(lab.link(study))
    while person.proceed() == "centre":
        item = person.glimpse()
        response = category_of(item) if item else "moss"
        if len(done) in mistakes:
            response = "sea" if response == "moss" else "moss"
        if len(done) in time_outs:
            response = None
            person.after("response")
        else:
            person.choose(response)
        done.append((item, response))

    trials = lab.trials(study)
    assert [trial["phase"] for trial in trials] == ["practice"] * 4 + ["main"] * 8
    assert [trial["response"] for trial in trials] == [response for _, response in done]
    assert len({trial["item"] for trial in trials}) == 12
    # A screenshot on a busy machine can miss an image, and the answer is then a guess.
    seen = {at: item for at, (item, _) in enumerate(done) if item}
    assert len(seen) >= 3
    for at, item in seen.items():
        assert (trials[at]["item"], trials[at]["correct"]) == (item, at not in mistakes | time_outs)
    sound = [trial for trial in trials[4:] if not trial["spoiled"]]
    for trial in sound:
        image, mask, _ = trial["timing"]["phases"]
        assert (image["name"], image["frames"], mask["name"]) == ("image", 36, "mask")

    summary, _ = analyse(lab, study)
    (observer,) = summary["observers"]
    assert observer["kind"] == "human"
    assert observer["accuracy"] == pytest.approx(np.mean([trial["correct"] for trial in sound]))
