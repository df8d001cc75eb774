"""A participant, who reads the page, looks at its pixels, and uses the keyboard and the mouse."""

import io
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import Image

from tests.browser.lab import BLUE, category_of, item_of

KEYS = {"left": "z", "right": "m"}
OTHER_SIDE = {"left": "right", "right": "left"}
ORDINARY = ["consent", "setup", "resume", "break", "practice_break", "paused"]
PASSING = ["opening", "starting", "loading", "withdrawing"]

# What the page is waiting for: a screen's name, "centre", or a phase of a trial.
_UNTIL = """([states, wanted]) => new Promise((resolve, reject) => {
  setTimeout(() => reject(Error(`Stuck at: ${document.body.innerText}`)), 90_000);
  const check = () => {
    const { screen, phase } = document.body.dataset;
    const state = screen ?? phase ?? (document.querySelector(".centre:not([hidden])") && "centre");
    if (state && states.includes(state) === wanted) resolve(state), watcher.disconnect();
  };
  const watcher = new MutationObserver(check);
  watcher.observe(document.body, { attributes: true, subtree: true });
  check();
})"""
_MIDDLE = """([selector, text]) => {
  const all = [...document.querySelectorAll(selector)];
  const found = all.find((each) => !text || each.textContent === text);
  found.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = found.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""
_WATCH = """() => {
  window.trialEnded = new Promise((resolve) => {
    const check = () => document.body.dataset.phase || (resolve(), watcher.disconnect());
    const watcher = new MutationObserver(check);
    watcher.observe(document.body, { attributes: true });
    check();
  });
}"""


@dataclass
class Array:
    target: str
    distractor: str | None
    side: str
    box: tuple[int, int, int, int]
    """The target's left, top, width and height, in the screenshot's pixels."""
    copies: float


def find_array(pixels):
    """The odd square, by counting each colour, and its side of the red line. None if not up."""
    line = np.nonzero((pixels == (255, 0, 0)).all(axis=2))[1]
    ys, xs = np.nonzero(pixels[..., 2] == BLUE)
    if len(xs) < 1000:  # no squares: the motor baseline's white disc
        ys, xs = np.nonzero((pixels == 255).all(axis=2))
    if not len(line) or not len(xs):
        return None
    codes = pixels[ys, xs, 0].astype(int) * 256 + pixels[ys, xs, 1]
    colours, counts = np.unique(codes, return_counts=True)
    odd, common = colours[counts.argmin()], colours[counts.argmax()]
    xs, ys = xs[codes == odd], ys[codes == odd]
    return Array(
        target=item_of(*divmod(odd, 256)),
        distractor=item_of(*divmod(common, 256)) if common != odd else None,
        side="left" if xs.mean() < line.mean() else "right",
        box=(xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1),
        copies=counts.max() / counts.min(),
    )


class Participant:
    """`page` is Playwright's, or anything with the same few methods."""

    def __init__(self, page):
        self.page = page

    def until(self, *states):
        return self.page.evaluate(_UNTIL, [states, True])

    def after(self, *states):
        """Wait for anything but these states and those that pass by themselves."""
        return self.page.evaluate(_UNTIL, [[*states, *PASSING], False])

    def locate(self, selector, text=None):
        return self.page.evaluate(_MIDDLE, [selector, text])

    def click(self, selector, text=None):
        self.page.mouse.click(*self.locate(selector, text))

    def leave(self, screen):
        """Go on from a screen in the ordinary way, and return what comes next."""
        if screen.startswith("search."):
            self.page.keyboard.press("z")
            self.page.keyboard.press("m")
        else:
            self.click("main button")
        return self.after(screen)

    def proceed(self, to=("array", "centre", "complete", "screened_out")):
        """Agree and continue until one of `to`."""
        state = self.after()
        while state not in to:
            if state in ("fixation", "saving"):
                state = self.after(state)
                continue
            assert state in ORDINARY or state.startswith(("search.", "recognition.")), state
            state = self.leave(state)
        return state

    def begin(self, link):
        self.page.goto(link)
        return self.proceed()

    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"))

    def phase(self):
        return self.page.evaluate("() => document.body.dataset.phase ?? null")

    def see_array(self):
        deadline = time.monotonic() + 30
        while not (array := find_array(self.pixels())):
            assert time.monotonic() < deadline, "No array is on the screen"
        return array

    @contextmanager
    def ending_trial(self):
        """Afterwards, waits for the trial that was under way to end."""
        self.page.evaluate(_WATCH)
        yield
        self.page.evaluate("() => trialEnded")

    def press(self, side):
        with self.ending_trial():
            self.page.keyboard.press(KEYS[side])

    def search(self):
        """Answer one trial rightly."""
        array = self.see_array()
        self.press(array.side)
        return array

    def glimpse(self):
        """Start a recognition trial, and return the item that was seen, if the eye caught it."""
        self.click(".centre")
        self.until("image", "mask", "response")
        item = None
        while item is None and self.phase() == "image":
            pixels = self.pixels()
            middle = pixels[len(pixels) // 2 - 8 : len(pixels) // 2 + 8, pixels.shape[1] // 2]
            if (middle == middle[0]).all() and middle[0, 2] == BLUE:
                item = item_of(*map(int, middle[0, :2]))
        self.until("response")
        return item

    def choose(self, category):
        with self.ending_trial():
            self.click("#beneath button", category)

    def recognise(self):
        """Answer one trial, rightly if the item was seen."""
        item = self.glimpse()
        self.choose(category_of(item) if item else "moss")
        return item

    def finish(self):
        """Answer every trial that is left. Returns what was seen."""
        seen = []
        while (state := self.proceed()) in ("array", "centre"):
            seen.append(self.search() if state == "array" else self.recognise())
        return seen
