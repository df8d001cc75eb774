"""`popout worker`."""

import logging
import os
import signal
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

from popout.cli.accounts import DataDir
from popout.importing import importing
from popout.storage.tables.jobs import Queue

log = logging.getLogger(__name__)

_STOP_WITHIN_S = 25


def worker(
    queue: Annotated[
        list[Queue] | None,
        typer.Option(
            envvar="POPOUT_WORKER_QUEUES",
            metavar="|".join(Queue),
            help="Take jobs from this queue only. By default, both.",
        ),
    ] = None,
    data_dir: DataDir = None,
    heartbeat_file: Annotated[
        Path | None, typer.Option(help="Touched at each heartbeat, for a health check.")
    ] = None,
    attached: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run analyses and renders. On another machine it needs only POPOUT_DATABASE_URL."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if attached:
        _attach_to_server(attached, stop)
    threading.Thread(target=_exit_if_stuck, args=[stop], daemon=True).start()
    with importing():
        from popout.jobs.attempts import DATABASE_FAULTS
        from popout.logs import start_logging
        from popout.settings import load_settings
        from popout.storage.migrate import open_storage
        from popout.worker.process import work

    start_logging()
    settings = load_settings(data_dir=data_dir)
    try:
        work(settings, open_storage(settings), queue or list(Queue), stop, heartbeat_file)
    except DATABASE_FAULTS as error:
        log.error("The database cannot be used: %s", error)
        os._exit(1)
    # The jobs have been handed back, and Python would wait for the threads that are still in them.
    os._exit(0)


def _exit_if_stuck(stop: threading.Event) -> None:
    """DBOS waits for a lost database for ever. Another worker will take our jobs over."""
    stop.wait()
    time.sleep(_STOP_WITHIN_S)
    os._exit(1)


def _attach_to_server(lock_file: Path, stop: threading.Event) -> None:
    """Give way to the server that started us, and stop when it releases its lock or dies.

    The lock is polled. On Windows, a thread that waited on our input would keep NumPy's and
    torch's libraries from loading.
    """
    from filelock import FileLock

    if hasattr(os, "nice"):
        os.nice(5)

    def wait() -> None:
        try:
            FileLock(lock_file).acquire(poll_interval=0.2)
        finally:
            stop.set()

    threading.Thread(target=wait, daemon=True).start()
