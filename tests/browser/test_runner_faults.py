"""Trials through outages, lost acknowledgements, 5xx, reloads and a killed server."""

import random
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error

from tests.browser import chromium
from tests.browser.lab import BLUE, CATEGORIES, Lab, item_of, squares
from tests.browser.participant import KEYS, OTHER_SIDE, Participant

UPLOADS = "**/session/trials"
FAULTS = ["outage", "lost acknowledgement", "5xx", "reload"]
DOWN_FOR = 25  # rounds, in each of which everyone does a step


def lose_acknowledgement(route):
    with suppress(Error):  # if the server is down, the request is lost too
        route.fetch()
    route.abort()


class ByKeyboard(Participant):
    """The notice of a lost connection comes and goes, and moves the buttons as it does."""

    def click(self, selector):
        self.page.locator(selector).first.press("Enter")


class Sufferer:
    """A participant on a bad connection, who keeps an account of every answer."""

    def __init__(self, context, lab, study, seed, fault_rate):
        self.fault_rate = fault_rate
        self.context, self.lab, self.rng = context, lab, random.Random(seed)
        context.add_init_script(path=Path(__file__).with_name("eye.js"))
        self.page = context.new_page()
        self.person = ByKeyboard(self.page)
        self.person.begin(lab.link(study))
        self.answers, self.glimpsed, self.suffered = [], [], Counter()
        self.offline_for = 0

    def reconnect(self):
        """For what cannot be done without the server: loading the page or a block, and ending."""
        self.offline_for = 0
        self.context.set_offline(False)
        if self.lab.server.poll() is not None:
            self.lab.start()

    def reloads(self):
        """Perhaps suffer a fault. Returns whether it was a reload."""
        self.offline_for -= 1
        if self.offline_for == 0:
            self.context.set_offline(False)
        if self.rng.random() >= self.fault_rate:
            return False
        fault, times = self.rng.choice(FAULTS), self.rng.randint(1, 3)
        self.suffered[fault] += 1
        if fault == "outage":
            self.offline_for = 15 * times
            self.context.set_offline(True)
        elif fault == "lost acknowledgement":
            self.page.route(UPLOADS, lose_acknowledgement, times=times)
        elif fault == "5xx":
            status = self.rng.choice([500, 502, 503])
            self.page.route(UPLOADS, lambda route: route.fulfill(status=status), times=times)
        else:
            self.reconnect()
            self.page.reload()
        return fault == "reload"

    def search(self):
        while True:
            cells = self.page.evaluate("(blue) => nextArray(blue)", BLUE)
            if cells is None:
                self.reconnect()
                if self.person.proceed() == "complete":
                    return
            elif not self.reloads():
                items = [item_of(red, green) for red, green, _ in cells]
                (distractor, _), (target, _) = Counter(items).most_common()
                side = "left" if items.index(target) % 4 < 2 else "right"
                response = side if self.rng.random() < 0.95 else OTHER_SIDE[side]
                self.page.keyboard.press(KEYS[response])
                self.answers.append((target, distractor, response))
            yield

    def recognise(self):
        places = {name: self.person.locate("#beneath button", name) for name in CATEGORIES}
        centre = self.person.locate(".centre")
        while True:
            if self.person.after("response") != "centre":
                self.reconnect()
                if self.person.proceed() == "complete":
                    return
            self.page.evaluate("(blue) => { window.seen = nextImage(blue) }", BLUE)
            self.page.mouse.click(*centre)
            yield
            colour = self.page.evaluate("() => seen")
            self.glimpsed += [item_of(*colour[:2])] if colour else []
            if not self.reloads():
                self.answers.append(self.rng.choice(CATEGORIES))
                self.page.mouse.click(*places[self.answers[-1]])
            yield


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("people", "items", "images", "fault_rate", "kill_every"),
    [(2, 12, 80, 0.08, 45), pytest.param(4, 22, 200, 0.02, 130, marks=pytest.mark.slow)],
    ids=["hundreds", "thousands"],
)
def test_no_trial_is_lost_doubled_or_shown_again(
    people, items, images, fault_rate, kill_every, browser, tmp_path
):
    searches = items * (items - 1)
    with Lab(tmp_path) as lab, ExitStack() as contexts:
        search = lab.study("search", squares(items), block_trials=searches // 3, max_attempts=20)
        recognition = lab.study(
            "recognition", squares(images), block_trials=images, image_ms=34, mask_ms=0
        )

        def arrive(study, seed):
            context = browser.new_context(viewport={"width": 500, "height": 500})
            context.add_init_script(chromium.RENDER_IN_TIME)
            return Sufferer(contexts.enter_context(context), lab, study, seed, fault_rate)

        searchers = [arrive(search, seed) for seed in range(people)]
        viewer = arrive(recognition, 4)
        running = [*(one.search() for one in searchers), viewer.recognise()]
        rounds = kills = 0
        while running := [steps for steps in running if next(steps, "done") != "done"]:
            rounds += 1
            if rounds % kill_every == 0:
                lab.kill()
                kills += 1
            elif rounds % kill_every == DOWN_FOR and lab.server.poll() is not None:
                lab.start()
        sessions = lab.sessions(search) + lab.sessions(recognition)
        searched, recognised = lab.trials(search), lab.trials(recognition)

    suffered = sum((one.suffered for one in [*searchers, viewer]), Counter())
    assert kills >= 3
    assert min(suffered[fault] for fault in FAULTS) >= 5
    assert len(searched) + len(recognised) >= people * searches + images
    assert [session["status"] for session in sessions] == ["complete"] * (people + 1)
    for one, session in zip(searchers, sessions, strict=False):
        own = [trial for trial in searched if trial["session_id"] == session["id"]]
        assert [
            (t["target"], t["distractor"], t["response"]) for t in own if t["response"]
        ] == one.answers
        assert [t["spoiled"] for t in own if not t["response"]] == ["interrupted"] * one.suffered[
            "reload"
        ]
        # Each search ends with its one sound, right answer.
        last = {(trial["target"], trial["distractor"]): trial for trial in own}
        settled = [trial for trial in own if trial["correct"] and not trial["spoiled"]]
        assert len(settled) == searches
        assert all(last[trial["target"], trial["distractor"]] is trial for trial in settled)
    assert [trial["response"] for trial in recognised if trial["response"]] == viewer.answers
    assert [trial["slot"] for trial in recognised] == list(range(images))
    assert len(set(viewer.glimpsed)) == len(viewer.glimpsed) > images // 4
