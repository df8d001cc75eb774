"""Popout's own commands, as real processes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def eventually(check, timeout_s=120):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.05)
    return value


class Running:
    """A `popout` command that goes on until the block ends. `program` replaces `popout`."""

    def __init__(self, *arguments, settings=None, program=None, cwd=None, **environment):
        if settings is not None:
            url = settings.database.render_as_string(hide_password=False)
            environment["POPOUT_DATABASE_URL"] = url
        self._folder = tempfile.TemporaryDirectory()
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
        self.stop()
        print(self.output)  # which pytest shows if the test failed
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    def says(self, pattern):
        """The match, once the command has printed one."""

        def found():
            alive = self.process.poll() is None
            match = re.search(pattern, self.output)
            assert match or alive, f"It ended with status {self.process.returncode}"
            return match

        return eventually(found)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
