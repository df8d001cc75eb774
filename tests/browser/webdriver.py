"""What Firefox's and WebKit's drivers share. Playwright drives only its own builds of those."""

import json
from types import SimpleNamespace


class Tab:
    """The few methods of Playwright's page that a `Participant` uses.

    A driver adds `goto`, `screenshot`, `_perform` for input and `_await` for a promise of text.
    """

    def __init__(self):
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(click=self._click)

    def evaluate(self, function, argument=None):
        call = f"Promise.resolve(({function})({json.dumps(argument)}))"
        return json.loads(self._await(f"{call}.then((value) => JSON.stringify(value ?? null))"))

    def _act(self, device, *actions):
        self._perform([{"type": device, "id": device, "actions": actions}])

    def _press(self, key):
        self._act("key", {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})

    def _click(self, x, y):
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        self._act(
            "pointer", move, *({"type": t, "button": 0} for t in ("pointerDown", "pointerUp"))
        )
