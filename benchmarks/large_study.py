"""A simulated study of 200 images, run through a server until it closes itself at its target.

    python -m benchmarks.large_study [--target R]

True dissimilarities are distances in six dimensions, and a part of each pair's own. People are as
noisy as planning takes them to be. They come ten at a time, and the worker then measures the study.
"""

import argparse
import io
import time
from importlib import import_module
from typing import Any

import httpx
import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import distance

from benchmarks.pages.servers import Server, empty_installation, served
from popout.sessions.assignments import find_assignment
from popout_analysis.planning.plans import plan
from popout_analysis.planning.search import TYPICAL_RT_S, TYPICAL_TRIAL_SPREAD
from popout_analysis.stats.arrays import Floats

samples: Any = import_module("tests.backend.participants")

ITEMS, WAVE = 200, 10
TRIAL_SD = float(np.log1p(TYPICAL_TRIAL_SPREAD**2) ** 0.5)


def true_times(rng: np.random.Generator) -> Floats:
    """Each pair's mean search time, in the order of `pdist`."""
    apart = stats.zscore(distance.pdist(rng.normal(size=(ITEMS, 6))))
    return np.asarray(TYPICAL_RT_S * np.exp(rng.normal(-0.2 * apart, 0.06)))


def take_part(server: Server, code: str, times: Floats, rng: np.random.Generator) -> None:
    with httpx.Client(base_url=server.client.base_url, timeout=60) as http:
        person, slowness = (
            samples.Participant(http, argparse.Namespace(code=code)),
            rng.normal(0, 0.2),
        )
        with server.storage.session() as db:
            own = find_assignment(db, person.token)
        numbers, records = [int(name.split(".")[0]) for name in own.design.names], []
        for slot in range(len(own.plan)):
            a, b = (numbers[own.plan[slot].images[role]] for role in ("target", "distractor"))
            rt_s = times[a, b] * rng.lognormal(slowness - TRIAL_SD**2 / 2, TRIAL_SD)
            records.append(person.record(slot, rt_ms=min(1000 * rt_s, 9999)))
        for start in range(0, len(records), 100):
            person.send(*records[start : start + 100])
        person.close()


def settled(client: httpx.Client, path: str) -> dict[str, Any]:
    """The job or figure there, once the worker is done with it."""
    while True:
        found: dict[str, Any] = client.get(path).raise_for_status().json()
        if not (found["stale"] or found.get("status") in ("queued", "running")):
            return found
        time.sleep(2)


def plain_passes(times: Floats, r: float, rng: np.random.Generator) -> float:
    """How many people the plain measure needs on each pair for this r, if all are equally fast."""
    repeats = times * rng.lognormal(0, TRIAL_SD, (100, 2, len(times))).mean(axis=1)
    reached = [np.corrcoef(1 / total, 1 / times)[0, 1] for total in repeats.cumsum(axis=0)]
    return float(np.interp(r, np.maximum.accumulate(reached), np.arange(1, 101)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=float, default=0.8)
    target, rng = parser.parse_args().target, np.random.default_rng(0)
    times, greys = true_times(rng), samples.greys(ITEMS)
    files = [("files", (name.split("/")[1], greys.read(name))) for name in greys.names]
    with empty_installation("sqlite") as settings, served(settings) as server:
        client, people = server.client, 0
        stored = client.post("/api/v1/stimulus-sets", data={"name": "Greys"}, files=files).json()
        wanted = {"name": "Simulated", "paradigm": "search", "preset": "large", "status": "open"}
        wanted_too = {"stimulus_set_id": stored["id"], "recruiting": {"close_at": target}}
        study = client.post("/api/v1/studies", json=wanted | wanted_too).raise_for_status().json()
        path, code = f"/api/v1/studies/{study['id']}", study["link"].rpartition("/")[2]
        while client.get(path).json()["status"] == "open":
            for _ in range(WAVE):
                take_part(server, code, distance.squareform(times), rng)
            people += WAVE
            expected = settled(client, f"{path}/precision")["value"]
            print(f"{people} simulated participants: expected r {expected:.3f}", flush=True)
            time.sleep(10 * (expected >= target))  # The worker looks every five seconds.
        asked = {"name": "estimate", "options": {"use_images": False}}
        job = f"{path}/analyses/{client.post(f'{path}/analyses', json=asked).json()['id']}"
        settled(client, job)
        table = pd.read_csv(io.BytesIO(client.get(f"{job}/tables/estimates/download").content))
        design = client.get(f"{path}/design").json()
    a, b = (table[item].str.removesuffix(".png").astype(int) for item in ("item_a", "item_b"))
    r = float(np.corrcoef(table["estimate"], 1 / distance.squareform(times)[a, b])[0, 1])
    shares = design["shares"] / study["settings"]["pairs"]["quota"]
    planned = plan("search", items=ITEMS, accuracy=target, minutes=design["minutes"])
    print(f"It closed itself. Over {len(table):,} pairs, r with the truth is {r:.3f}.")
    for label, count in {
        "Estimates": people,
        "Planned from typical values": planned.summary["answers"][0]["participants"],
        "Plain measure, for the same r": shares * plain_passes(times, r, rng),
    }.items():
        print(f"{label:<32}{count:6.0f} participants{count * design['minutes'] / 60:6.0f} hours")


if __name__ == "__main__":
    main()
