"""The machine's own Firefox, over WebDriver BiDi. Playwright drives only its own build of it."""

import base64
import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

from websockets.sync.client import connect

from tests.backend.databases import free_port


def find():
    return shutil.which("firefox-esr") or shutil.which("firefox")


class Tab:
    """The few methods of Playwright's page that a `Participant` uses."""

    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(click=self._click)

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, function, argument=None):
        call = f"Promise.resolve(({function})({json.dumps(argument)}))"
        reply = self._call(
            "script.evaluate",
            expression=f"{call}.then((value) => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def screenshot(self):
        shot = self._call("browsingContext.captureScreenshot", context=self._context)
        return base64.b64decode(shot["data"])

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def _press(self, key):
        self._act("key", {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})

    def _click(self, x, y):
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        self._act(
            "pointer", move, *({"type": t, "button": 0} for t in ("pointerDown", "pointerUp"))
        )


@contextmanager
def tab(profile):
    port = free_port()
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
