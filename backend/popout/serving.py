"""The web app on a port, with a worker beside it in a process of its own."""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from popout.errors import UnavailableError
from popout.settings import Settings
from popout.web.app import create_app

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Take the port now, so that one in use is reported before anything else is done."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UnavailableError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error


def address_of(settings: Settings, listener: socket.socket) -> str:
    """Where a browser on this machine finds the server, unless it has a public address."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve_web(settings: Settings, listener: socket.socket) -> None:
    """Answer requests until the process is interrupted."""
    # uvicorn's own access log would hold addresses, tokens and recruiters' IDs.
    config = uvicorn.Config(
        create_app(settings),
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])


@contextmanager
def worker_beside(settings: Settings) -> Iterator[None]:
    """Keep a worker running. In its own process, a job can neither stall nor crash the server."""
    environment = os.environ | {
        "POPOUT_DATABASE_URL": settings.database.render_as_string(hide_password=False)
    }
    command = [sys.executable, "-P", "-m", "popout", "worker", "--attached"]
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            # Leaving this block closes the pipe, as does our death, and the worker then stops.
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as worker:
                while worker.poll() is None and not stopping.wait(0.2):
                    pass
            if not stopping.wait(2):
                log.warning(
                    "The worker stopped with status %s; starting another", worker.returncode
                )

    keeper = threading.Thread(target=keep_running, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join(15)
