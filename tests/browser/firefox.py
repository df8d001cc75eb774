"""The machine's own Firefox, over WebDriver BiDi."""

import base64
import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.backend.databases import free_port
from tests.browser import webdriver

PIXEL_RATIO = 1.25
"""As on many Windows laptops."""


def find():
    return shutil.which("firefox-esr") or shutil.which("firefox")


class Tab(webdriver.Tab):
    def __init__(self, socket):
        super().__init__()
        self._socket, self._ids = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def _await(self, promise):
        reply = self._call(
            "script.evaluate",
            expression=promise,
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return reply["result"]["value"]

    def screenshot(self):
        shot = self._call("browsingContext.captureScreenshot", context=self._context)
        return base64.b64decode(shot["data"])

    def _perform(self, actions):
        self._call("input.performActions", context=self._context, actions=actions)


@contextmanager
def tab(profile):
    port = free_port()
    (profile / "user.js").write_text(f'user_pref("layout.css.devPixelsPerPx", "{PIXEL_RATIO}");')
    command = [find(), "--headless", "--profile", profile, "--remote-debugging-port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as firefox:
        try:
            # Written once the port is listening.
            while not (profile / "WebDriverBiDiServer.json").exists():
                assert firefox.poll() is None, "Firefox failed to start"
                time.sleep(0.1)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()
