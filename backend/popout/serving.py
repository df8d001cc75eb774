"""The web app on a port, with a worker beside it in a process of its own."""

import gc
import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI
from filelock import FileLock
from uvicorn.supervisors import Multiprocess

from popout.accounts.invitations import setup_link
from popout.app import create_app, warm_up
from popout.background import in_a_thread
from popout.errors import UnavailableError
from popout.importing import importing
from popout.logs import start_logging
from popout.settings import Settings
from popout.storage.database import Storage
from popout_stimuli.errors import InputError

log = logging.getLogger(__name__)

_OPEN_FILES = 20_000
_WINDOWS_LOOP = "popout.windows_loop:new_loop"


def listen(host: str, port: int) -> socket.socket:
    """Take the port now, so that one in use is reported before anything else is done."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UnavailableError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port."
        ) from error


def address_of(settings: Settings, listener: socket.socket) -> str:
    """Where a browser on this machine finds the server, unless it has a public address."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def how_to_sign_in(storage: Storage, address: str) -> str:
    with storage.transaction() as db:
        link = setup_link(db, address)
    if link is None:
        return f"Sign in at {address}/sign-in"
    return f"To sign in, create the first administrator with this one-time link:\n  {link}"


def proxy_networks(listed: str) -> list[str]:
    """Addresses and networks, from a list with commas. uvicorn would pass over a mistyped one."""
    try:
        return [str(ipaddress.ip_network(each)) for each in listed.replace(",", " ").split()]
    except ValueError as error:
        raise InputError(
            f"--trusted-proxies: {error}. Give addresses or networks, such as 10.0.0.5,10.1.0.0/16."
        ) from error


def serve_web(
    settings: Settings,
    listener: socket.socket,
    processes: int = 1,
    proxies: Sequence[str] = (),
    pages: Sequence[APIRouter] = (),
) -> None:
    """Answer requests until interrupted. Only `proxies` may name a client's address and scheme."""
    _allow_many_connections()
    config = uvicorn.Config(
        partial(_application, settings, pages),
        factory=True,
        workers=processes,
        # Windows' own loop cannot share a port between processes.
        loop=_WINDOWS_LOOP if sys.platform == "win32" and processes == 1 else "auto",
        forwarded_allow_ips=list(proxies),
        log_config=None,
        log_level="warning",
        access_log=False,  # it would hold addresses, tokens and recruiters' IDs
        server_header=False,
        ws="none",
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=120,  # a process is silent until it has imported everything
    )
    if processes == 1:
        uvicorn.Server(config).run([listener])
    else:
        _Supervisor(config, [listener]).run()


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        """uvicorn keeps a child's end of its pipe, and would wait out a dead child's answer."""
        for process in self.processes:
            process.child_conn.close()
        super().keep_subprocess_alive()


def _application(settings: Settings, pages: Sequence[APIRouter]) -> FastAPI:
    if parent := multiprocessing.parent_process():
        start_logging()

        def stop_with_parent() -> None:
            """Left behind, this process would keep the port from the next server."""
            parent.join()
            signal.raise_signal(signal.SIGTERM)

        threading.Thread(target=stop_with_parent, daemon=True).start()
    with importing():
        app = create_app(settings)
    # The requests that wait for one commit would otherwise set the collector off several times.
    gc.set_threshold(20_000)
    for router in pages:  # the demo's own
        app.include_router(router, include_in_schema=False)
    later = threading.Timer(1, warm_up, [app])  # once the server is answering
    later.daemon = True
    later.start()
    return app


def _allow_many_connections() -> None:
    """Each participant holds one open, and a shell allows only 1,024 files, or 256 on a Mac."""
    if sys.platform != "win32":
        import resource  # noqa: TID251

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def worker_beside(settings: Settings) -> AbstractContextManager[None]:
    """Keep a worker running. In its own process, a job can neither stall nor crash the server."""
    environment = os.environ | {
        "POPOUT_DATABASE_URL": settings.database.render_as_string(hide_password=False)
    }
    command = [sys.executable, "-P", "-m", "popout", "worker", "--attached"]

    def keep_running(stopping: threading.Event) -> None:
        while not stopping.is_set():
            with tempfile.TemporaryDirectory(prefix="popout-") as folder:
                # The worker stops when this lock is released, by the block's end or our death.
                with FileLock(lock_file := Path(folder, "server.lock")):
                    worker = subprocess.Popen(
                        [*command, lock_file], stdin=subprocess.DEVNULL, env=environment
                    )
                    while worker.poll() is None and not stopping.wait(0.2):
                        pass
                status = worker.wait()
            if not stopping.wait(2):
                log.warning("The worker stopped with status %s; starting another", status)

    return in_a_thread(keep_running, longest_wait_s=15)
