"""How much sooner two single-threaded workers finish one job than one does.

    python -m benchmarks.workers [--images 120] [--views 4] [--database sqlite]

Each worker is held to a core of its own, so this needs Linux and two idle cores. One job is eight
ResNet-18s with random weights and no cache, on simulated trials. The other is a render of 16
built-in objects. Each is timed from its request to its stored result, on workers that are warm.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib import import_module
from typing import Any

import numpy as np
import psutil
from fastapi.testclient import TestClient

from benchmarks.pages.servers import empty_installation
from popout import cli
from popout.app import create_app
from popout.storage.migrate import open_storage
from popout_analysis.models.lookup import register_model
from popout_analysis.models.networks import Network

fixtures: Any = import_module("tests.backend.fixtures")
processes: Any = import_module("tests.backend.processes")
samples: Any = import_module("tests.backend.samples")

MODELS = [f"random-{seed}" for seed in range(8)]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def work() -> None:
    """`popout worker`, with the eight models."""
    import timm
    import torch

    for seed, name in enumerate(MODELS):
        torch.manual_seed(seed)
        module = timm.create_model("resnet18", num_classes=0)
        register_model(Network.from_module(module, name, mean=(0, 0, 0), std=(1, 1, 1)))
    cli.main()


def simulated_study(client: TestClient, images: int) -> str:
    """Four people, who search for each image among the next."""
    study = samples.create_study(client, samples.shapes(images))
    items = f"/api/v1/stimulus-sets/{study['stimulus_set_id']}/items?limit={images}"
    names = [item["name"] for item in client.get(items).raise_for_status().json()["items"]]
    rng, rows = np.random.default_rng(0), ["participant,target,distractor,rt_s,simulated"]
    for target, distractor in zip(names, names[1:] + names[:1], strict=True):
        rows += [f"{who},{target},{distractor},{rng.lognormal():.3f},true" for who in "abcd"]
    address, files = f"/api/v1/studies/{study['id']}", {"files": ("simulated.csv", "\n".join(rows))}
    client.post(f"{address}/imports", files=files, data={"commit": "true"}).raise_for_status()
    return address


def finished(client: TestClient, address: str, **request: Any) -> Any:
    job = client.post(address, **request).raise_for_status().json()
    while not job["finished_at"]:
        time.sleep(0.2)
        job = client.get(f"{address}/{job['id']}").json()
    if job["status"] != "done":
        sys.exit(job["message"])
    return job


def analysed(client: TestClient, study: str, models: list[str]) -> object:
    wanted = {"name": "search", "participants": "simulated", "options": {"models": models}}
    summary = finished(client, f"{study}/analyses", json=wanted)["result"]["summary"]
    if summary["errors"]:
        sys.exit(summary["errors"][0])
    return summary


def rendered(client: TestClient, views: int) -> object:
    options = {"axes": ["yaw"], "angles": [360 * view / views for view in range(views)]}
    settings = json.dumps({"variants": 1, "options": options})
    job = finished(client, "/api/v1/renders", data={"settings": settings})
    items = client.get(f"/api/v1/stimulus-sets/{job['stimulus_set_id']}/items?limit=200")
    return [(item["name"], item["digest"]) for item in items.raise_for_status().json()["items"]]


def timed(name: str, job: Callable[[], object], pids: list[int]) -> tuple[float, object]:
    def cpu_s() -> Any:
        return np.array([sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids])

    began, before = time.monotonic(), cpu_s()
    result = job()
    took = time.monotonic() - began
    each = " + ".join(f"{seconds:.1f}" for seconds in cpu_s() - before)
    print(f"{name:14}{len(pids)} worker(s) {took:6.1f} s   CPU {each} s", flush=True)
    return took, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=120)
    parser.add_argument("--views", type=int, default=4)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    chosen = parser.parse_args()
    with empty_installation(chosen.database) as settings, ExitStack() as stack:
        storage = stack.enter_context(closing(open_storage(settings)))
        _, headers = fixtures.add_account(storage, "simulated", is_admin=True)
        client = stack.enter_context(TestClient(create_app(settings), headers=headers))
        study = simulated_study(client, chosen.images)
        jobs: dict[str, Callable[[], object]] = {
            "eight models": lambda: analysed(client, study, MODELS),
            "a render": lambda: rendered(client, chosen.views),
        }
        pids, rounds = [], []
        for core in sorted(os.sched_getaffinity(0))[:2]:
            program = ["taskset", "-c", str(core), sys.executable, "-m", "benchmarks.workers"]
            worker = processes.Running(
                "worker", settings=settings, program=program, POPOUT_CACHE_MB="0", **ONE_THREAD
            )
            stack.callback(worker.close)
            worker.says("is listening")
            pids.append(worker.process.pid)
            analysed(client, study, ["pixels", "coarse-footprint"])
            rounds.append({name: timed(name, job, pids) for name, job in jobs.items()})
    for name in jobs:
        (one_s, alone), (two_s, shared) = (each[name] for each in rounds)
        same = "the same result" if alone == shared else "A DIFFERENT RESULT"
        print(f"{name}: {one_s / two_s:.2f} times as fast, with {same}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["worker"]:
        work()
    else:
        main()
