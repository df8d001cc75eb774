"""The participant page's own wording, which a study may replace text by text."""

import json
import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from popout.paradigms.registry import PARADIGMS

_PLACEHOLDER = re.compile(r"\{(\w+)\}", re.ASCII)
_LABEL = re.compile(r"^(button|feedback)\.|[._](title|label|link|slider|centre|code|untouched)$")


def default_texts() -> dict[str, str]:
    """The page's wording, and every paradigm's."""
    own = {name: text for one in PARADIGMS.values() for name, text in one.texts.items()}
    return _page_texts() | own


@cache
def _page_texts() -> dict[str, str]:
    source = files("popout_frontend") / "templates/participant/texts.json"
    texts: dict[str, str] = json.loads(source.read_bytes())
    return texts


def check_text_names(texts: dict[str, str]) -> dict[str, str]:
    """Refuse a misspelt name, which would leave the default in place unnoticed."""
    known = default_texts()
    prefixes = tuple(start for one in PARADIGMS.values() for start in one.set_text_prefixes)
    for name in texts:
        if not name.startswith(prefixes) and name not in known:
            nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
            raise ValueError(f'there is no text called "{name}". The nearest is "{nearest}"')
    return texts


def text_fault(name: str, text: str) -> str | None:
    """What would go wrong on the participant's page. A paragraph may be left out, but no label."""
    known = default_texts()
    if not text.strip() and (name not in known or _LABEL.search(name)):
        return "This cannot be empty, as participants need it to find their way"
    if name not in known:  # it comes from the stimulus set, and is shown as it is
        return None
    screen = name.rpartition(".")[0]
    # A screen's title and text are filled in from the same values.
    alike = [f"{screen}.title", f"{screen}.text"]
    sources = " ".join(known.get(each, "") for each in (alike if name in alike else [name]))
    filled = [f"{{{key}}}" for key in dict.fromkeys(_PLACEHOLDER.findall(sources))]
    for written in re.findall(r"\{[^{}]{0,40}\}|\{\w*|\w*\}", text):
        if written not in filled:
            offer = f"Here you can use {', '.join(filled)}" if filled else "Remove the braces"
            return f'"{written}" would be shown as it is, and not filled in. {offer}'
    return None
