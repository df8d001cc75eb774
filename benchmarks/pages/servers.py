"""Throw-away installations, and `popout serve` on one of them, on loopback."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.migrate import open_storage

databases: Any = import_module("tests.backend.databases")
fixtures: Any = import_module("tests.backend.fixtures")
processes: Any = import_module("tests.backend.processes")

WARM_UP_S = 2  # a new server prepares its pages in a thread, and answers slowly meanwhile


class Server(NamedTuple):
    client: httpx.Client  # an administrator's
    storage: Storage
    pid: int


@contextmanager
def empty_installation(database: str) -> Iterator[Settings]:
    """On `sqlite` or `postgresql`. Either syncs its commits to the disk."""
    with ExitStack() as stack:
        folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if database == "postgresql":
            url = stack.enter_context(databases.PostgresServer(durable=True)).create_database()
        yield Settings(data_dir=folder, database_url=url)


@contextmanager
def served(settings: Settings) -> Iterator[Server]:
    """A server that has just started, and whose worker is listening."""
    with ExitStack() as stack:
        storage = stack.enter_context(closing(open_storage(settings)))
        server = processes.Running("serve", "--port", 0, settings=settings)
        stack.callback(server.close)
        address = server.says(r"Popout is at (\S+)")[1]
        server.says("is listening")
        time.sleep(WARM_UP_S)
        headers = fixtures.add_account(storage, f"benchmark{server.process.pid}", is_admin=True)[1]
        client = stack.enter_context(httpx.Client(base_url=address, headers=headers, timeout=600))
        yield Server(client, storage, server.process.pid)
