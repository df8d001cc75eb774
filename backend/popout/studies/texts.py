"""The participant page's own wording, which a study may replace text by text."""

import json
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from popout.paradigms.registry import PARADIGMS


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
