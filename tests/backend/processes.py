"""Popout's own commands, as real processes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def eventually(check, timeout_s=120):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.1)
    return value


def has_ended(process):
    """Of a psutil process that is not our child, and so may stay a zombie."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def postgres_processes(server):
    """Those of a `PostgresServer`, with the one that starts the others first."""
    main = psutil.Process(int((server.data / "postmaster.pid").read_text().split()[0]))
    return [main, *main.children()]


def kill_postgres(server):
    """`kill -9` all its processes. `server.start()` then recovers from the write-ahead log."""
    postgres_processes(server)[0].suspend()  # so that it starts no more
    processes = postgres_processes(server)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: all(map(has_ended, processes)))
    (server.data / "postmaster.pid").unlink()  # PostgreSQL takes a zombie for a running server


class Running:
    """A `popout` command that goes on until the block ends. `program` replaces `popout`."""

    def __init__(self, *arguments, settings=None, program=None, cwd=None, **environment):
        if settings is not None:
            url = settings.database.render_as_string(hide_password=False)
            environment["POPOUT_DATABASE_URL"] = url
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # a child may live
        self._log = Path(self._folder.name, "output")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*(program or [sys.executable, "-m", "popout"]), *map(str, arguments)],
                env=os.environ | environment,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.close())  # which pytest shows if the test failed

    def close(self):
        """Stop it, and return all that it wrote."""
        with self._folder:
            self.stop()
            return self.output

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def says(self, pattern):
        """The match, once the command has printed one."""

        def found():
            alive = self.process.poll() is None
            match = re.search(pattern, self.output)
            assert match or alive, f"It ended with status {self.process.returncode}"
            return match

        return eventually(found)

    def kill(self):
        """`kill -9`."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
