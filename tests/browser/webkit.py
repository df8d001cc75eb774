"""Safari's engine: WebKitGTK's MiniBrowser on a virtual screen, over WebDriver."""

import io
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import httpx
from PIL import Image

from tests.backend.databases import free_port
from tests.browser import webdriver

PIXEL_RATIO = 2
"""As on a Mac."""
WINDOW = {"x": 0, "y": 0, "width": 640, "height": 540}
SCREEN = (WINDOW["width"] * PIXEL_RATIO, WINDOW["height"] * PIXEL_RATIO)
_THREE_FRAMES = "async () => { for (const _ of '123') await new Promise(requestAnimationFrame) }"


def find():
    return shutil.which("Xvfb") and shutil.which("WebKitWebDriver")


class Tab(webdriver.Tab):
    def __init__(self, client, screen_file):
        super().__init__()
        self._client, self._screen_file, self._session = client, screen_file, "/session"
        wanted = {"alwaysMatch": {"timeouts": {"script": 120_000}}}
        self._session += "/" + self._call("POST", "", capabilities=wanted)["sessionId"]
        self._call("POST", "/window/rect", **WINDOW)

    def _call(self, method, path, **body):
        reply = self._client.request(method, self._session + path, json=body or None)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def goto(self, url):
        self._call("POST", "/url", url=url)

    def screenshot(self):
        """The screen itself, toolbar and all. The driver's own can hang while a page animates."""
        before, pixels = b"", None
        while pixels != before:  # until it is neither out of date nor half drawn
            self.evaluate(_THREE_FRAMES)
            before, pixels = pixels, self._screen_file.read_bytes()[-4 * SCREEN[0] * SCREEN[1] :]
        file = io.BytesIO()
        Image.frombytes("RGB", SCREEN, pixels, "raw", "BGRX").save(file, "BMP")
        return file.getvalue()

    def _await(self, promise):
        return self._call("POST", "/execute/sync", script=f"return {promise}", args=[])

    def _perform(self, actions):
        self._call("POST", "/actions", actions=actions)


@contextmanager
def _running(*command, **options):
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def tab(profile):
    port = free_port()
    screen = ["-screen", "0", "{}x{}x24".format(*SCREEN), "-fbdir", profile, "-nocursor"]
    with ExitStack() as stack:
        # The browser ends with its screen.
        xvfb = stack.enter_context(_running("Xvfb", "-displayfd", "1", *screen))
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(profile),
            "DISPLAY": f":{int(xvfb.stdout.readline())}",
            "GDK_SCALE": str(PIXEL_RATIO),
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",  # with no GPU, that only emulates one
        }
        driver = stack.enter_context(_running(find(), f"--port={port}", env=environment))
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=150, trust_env=False)
        stack.enter_context(client)
        while True:
            assert driver.poll() is None, "WebKit's driver failed to start"
            try:
                client.get("/status")
                break
            except httpx.ConnectError:
                time.sleep(0.1)
        yield Tab(client, profile / "Xvfb_screen0")
