"""`popout worker`."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from popout.cli.accounts import DataDir
from popout.jobs.tables import Queue
from popout.jobs.worker import work
from popout.logs import start_logging
from popout.settings import load_settings
from popout.storage.migrate import open_storage


def worker(
    queue: Annotated[
        list[Queue] | None, typer.Option(help="Take jobs from this queue only. By default, both.")
    ] = None,
    data_dir: DataDir = None,
    attached: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run analyses and renders. On another machine it needs only POPOUT_DATABASE_URL."""
    start_logging()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if attached:
        _attach_to_server(stop)
    settings = load_settings(data_dir=data_dir)
    work(settings, open_storage(settings), queue or list(Queue), stop)
    # The jobs have been handed back, and Python would wait for the threads that are still in them.
    sys.stderr.flush()
    os._exit(0)


def _attach_to_server(stop: threading.Event) -> None:
    """Give way to the server that started us, and stop when it closes our input or dies."""
    if hasattr(os, "nice"):
        os.nice(5)

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=wait, daemon=True).start()
