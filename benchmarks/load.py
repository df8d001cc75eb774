"""Many participants at once, on one web process, with authentication and scoring on.

    python -m benchmarks.load [--participants 1000] [--seconds 20] [--database postgresql sqlite]

It starts its own servers, on loopback. The participants are simulated: 200 arrive within ten
seconds and fetch their images, and then all of them save a trial each second. A plain FastAPI and
ORM handler then saves the same kind of trial in the same database.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from ipaddress import IPv4Network
from typing import Any

import numpy as np
import orjson
import psutil
import sqlalchemy as sa
import uvloop

from benchmarks.pages.servers import WARM_UP_S, empty_installation
from popout.accounts.service import command_line_account
from popout.stimulus_sets.store import save_set
from popout.storage.database import Storage
from popout.storage.migrate import open_storage
from popout.storage.tables.studies import Status
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study
from popout_stimuli.two_part import TwoPartOptions, two_part_set

databases: Any = import_module("tests.backend.databases")
samples: Any = import_module("tests.backend.participants")

RUSH, RUSH_S = 200, 10
MAX_PARTICIPANTS, MAX_SECONDS = 2000, 600
PAIRS = 310  # two trials each: enough for the longest run
PLAIN_CLIENTS, PLAIN_TRIALS = 10, 200
POSITIONS = np.random.default_rng(0).uniform(-9, 9, (16, 2)).round(3).tolist()
_ADDRESSES = IPv4Network("198.18.0.0/15").hosts()  # set aside for benchmarks; only ever a header


class Browser:
    """One keep-alive connection. A full HTTP client would cost more CPU than the server does."""

    def __init__(self) -> None:
        self.token = ""
        self.address = next(_ADDRESSES)  # one address may start only so many empty sessions
        self.cells: list[int] = []
        self.saved = 0
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def connect(self, port: int) -> None:
        self.hang_up()
        self._streams = await asyncio.open_connection("127.0.0.1", port)

    def hang_up(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def ask(self, path: str, body: object = None) -> bytes:
        assert self._streams
        reader, writer = self._streams
        content = b"" if body is None else orjson.dumps(body)
        head = (
            f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n"
            f"authorization: Bearer {self.token}\r\ncontent-type: application/json\r\n"
            f"x-forwarded-for: {self.address}\r\ncontent-length: {len(content)}\r\n\r\n"
        )
        writer.write(head.encode() + content)
        reply = await reader.readuntil(b"\r\n\r\n")
        length = int(reply.partition(b"content-length: ")[2].partition(b"\r")[0])
        answer = await reader.readexactly(length)
        if reply[9:12] != b"200":
            sys.exit(f"{path} gave {reply[9:12].decode()}: {answer[:200]!r}")
        return answer

    async def start(self, port: int, code: str, wait_s: float = 0) -> float:
        """From opening the link to holding the first block's images, in seconds."""
        await asyncio.sleep(wait_s)
        began = time.perf_counter()
        await self.connect(port)
        await self.ask(f"/s/{code}")
        started = await self.ask(f"/api/v1/participate/{code}/sessions", {"consent_version": "1"})
        self.token = orjson.loads(started)["token"]
        plan = orjson.loads(await self.ask("/api/v1/session/runs", {"environment": {}}))["plan"]
        self.cells = [trial["cells"][0] for block in plan["blocks"] for trial in block["trials"]]
        await self.ask("/api/v1/session/blocks/0/images")
        return time.perf_counter() - began

    async def save(self) -> None:
        cell = self.cells[self.saved]
        trial = {
            "run": 1, "seq": self.saved, "slot": self.saved, "attempt": 1, "spoiled": [],
            "response": "left" if cell % 4 < 2 else "right", "rt_ms": 812.4,
            "shown": {"target_cell": cell, "positions_deg": POSITIONS},
            "timing": samples.TIMING, "size": samples.SIZE,
        }  # fmt: skip
        if orjson.loads(await self.ask("/api/v1/session/trials", {"trials": [trial]}))["refused"]:
            sys.exit("A trial was refused.")
        self.saved += 1

    async def keep_pace(self, first_s: float, trials: int, waits: list[float]) -> None:
        """Waits count from when a trial was due, so a stall is not hidden by sending less."""
        for due in first_s + np.arange(trials):
            await asyncio.sleep(due - time.perf_counter())
            await self.save()
            waits.append(time.perf_counter() - due)


@contextmanager
def server(url: str, *command: str) -> Iterator[tuple[int, psutil.Process]]:
    port = databases.free_port()
    environment = os.environ | {"POPOUT_DATABASE_URL": url}
    arguments = [sys.executable, "-m", *command, "--host", "127.0.0.1", "--port", str(port)]
    with psutil.Popen(arguments, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not any(own.status == "LISTEN" for own in process.net_connections()):
                if process.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.2)
            yield port, process
        finally:
            process.terminate()


def cpu_us(process: psutil.Process) -> float:
    return 1e6 * float(sum(process.cpu_times()[:2]))


def open_study(storage: Storage) -> str:
    with storage.transaction() as db:
        owner = command_line_account(db)
        stimuli = two_part_set(TwoPartOptions())
        stored = save_set(db, stimuli, name="Two-part", owner_id=owner.id, source="Generated")
        wanted = StudyIn(
            name="Simulated load",
            paradigm="search",
            settings={"pairs": {"choose": "sample", "sample_size": PAIRS}, "practice_trials": 0},
            stimulus_set_id=stored.id,
            status=Status.OPEN,
        )
        return create_study(db, owner, wanted).code


async def run_popout(url: str, code: str, crowd: list[Browser], seconds: int) -> dict[str, float]:
    with server(url, "popout", "serve", "--no-worker") as (port, process):
        await crowd[0].connect(port)
        await crowd[0].ask("/healthz")
        await asyncio.sleep(WARM_UP_S)
        rush = crowd[:RUSH]
        starts = await asyncio.gather(
            *(one.start(port, code, RUSH_S * n / RUSH) for n, one in enumerate(rush))
        )
        for at in range(RUSH, len(crowd), 20):
            await asyncio.gather(*(one.start(port, code) for one in crowd[at : at + 20]))
        for one in crowd:
            await one.connect(port)
        await asyncio.gather(*(one.save() for one in crowd))  # a first trial also loads the plan
        waits: list[float] = []
        began = time.perf_counter() + 0.5
        paced = asyncio.gather(
            *(one.keep_pace(began + n / len(crowd), seconds, waits) for n, one in enumerate(crowd))
        )
        marks = []
        for share in (0, 0.5, 1):
            await asyncio.sleep(began + share * seconds - time.perf_counter())
            marks.append((cpu_us(process), len(waits), process.memory_info().rss / 2**20))
        await paced
        for one in crowd:
            one.hang_up()
    cpu, saved, memory = np.array(marks).T
    early, late = np.diff(cpu) / np.diff(saved)
    return {
        "start with images, median (ms)": 1000 * float(np.median(starts)),
        "start with images, slowest (ms)": 1000 * max(starts),
        "save, median (ms)": 1000 * float(np.median(waits)),
        "save, p99 (ms)": 1000 * float(np.percentile(waits, 99)),
        "memory at the start (MB)": memory[0],
        "memory at the end (MB)": memory[2],
        "CPU a trial, first half (µs)": early,
        "CPU a trial, second half (µs)": late,
    }


async def run_plain(url: str, crowd: list[Browser]) -> float:
    """CPU for each trial, in µs. Few clients, as this handler hangs on its pool with hundreds."""

    async def hurry(one: Browser, trials: int) -> None:
        for _ in range(trials):
            await one.save()

    app = ("uvicorn", "--factory", "benchmarks.plain_handler:create_app", "--log-level", "error")
    with server(url, *app) as (port, process):
        for one in crowd:
            one.saved = 0
            await one.connect(port)
            await one.save()
        before = cpu_us(process)
        await asyncio.gather(*(hurry(one, PLAIN_TRIALS - 1) for one in crowd))
        for one in crowd:
            one.hang_up()
        return (cpu_us(process) - before) / (len(crowd) * (PLAIN_TRIALS - 1))


def measure(database: str, participants: int, seconds: int) -> dict[str, float]:
    with empty_installation(database) as settings, closing(open_storage(settings)) as storage:
        url = settings.database.render_as_string(hide_password=False)
        crowd = [Browser() for _ in range(participants)]
        figures = uvloop.run(run_popout(url, open_study(storage), crowd, seconds))
        plain = uvloop.run(run_plain(url, crowd[:PLAIN_CLIENTS]))
        sent = participants * (seconds + 1), min(participants, PLAIN_CLIENTS) * PLAIN_TRIALS
        with storage.session() as db:
            for table, count in zip(("trials", "plain_trials"), sent, strict=True):
                held = db.execute(
                    sa.text(f"SELECT count(*), count(nullif(correct, false)) FROM {table}")
                )
                if tuple(held.one()) != (count, count):
                    sys.exit(f"{table} does not hold the {count:,} correct trials that were saved.")
    ours = figures["CPU a trial, second half (µs)"]
    return figures | {"plain handler's CPU a trial (µs)": plain, "plain / Popout": plain / ours}


def main() -> None:
    """Print a column for each database. Any error or lost trial ends the run."""
    parser = argparse.ArgumentParser(description=__doc__)
    both = ["postgresql", "sqlite"]
    parser.add_argument("--participants", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--database", nargs="+", choices=both, default=both)
    chosen = parser.parse_args()
    if not (1 <= chosen.participants <= MAX_PARTICIPANTS and 4 <= chosen.seconds <= MAX_SECONDS):
        parser.error(f"Give 1 to {MAX_PARTICIPANTS} participants, and 4 to {MAX_SECONDS} seconds.")
    me = psutil.Process()
    me.rlimit(psutil.RLIMIT_NOFILE, [me.rlimit(psutil.RLIMIT_NOFILE)[1]] * 2)  # a socket each
    found = [measure(name, chosen.participants, chosen.seconds) for name in chosen.database]
    print(f"{chosen.participants:,} simulated participants, {chosen.seconds} s, no errors")
    print(f"{'':36}" + "".join(f"{name:>12}" for name in chosen.database))
    for row in found[0]:
        print(f"{row:36}" + "".join(f"{figures[row]:12.1f}" for figures in found))


if __name__ == "__main__":
    main()
