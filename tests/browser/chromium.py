"""Finding and starting the machine's own Chromium, for tests and benchmarks."""

import shutil

from playwright.sync_api import Browser, Playwright

LAB_HOST = "lab.test"
"""A name for loopback that browsers do not trust, like a server on a laboratory's network."""

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {LAB_HOST} 127.0.0.1",
]


def find() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=find(), args=FLAGS)
