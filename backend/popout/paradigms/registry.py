"""The paradigms that a study can use. A new one is a folder, and a line here."""

from popout.paradigms.interface import Paradigm
from popout.paradigms.recognition.paradigm import RECOGNITION
from popout.paradigms.search.paradigm import SEARCH
from popout_analysis import registry
from popout_stimuli.errors import InputError

PARADIGMS: dict[str, Paradigm] = {}


def register(paradigm: Paradigm) -> None:
    """Offer a paradigm to studies, with the reading of its files and its analyses."""
    PARADIGMS[paradigm.name] = paradigm
    registry.register(paradigm.format, *paradigm.analyses)


register(SEARCH)
register(RECOGNITION)


def get_paradigm(name: str) -> Paradigm:
    if name not in PARADIGMS:
        raise InputError(f'There is no paradigm "{name}". Choose from {", ".join(PARADIGMS)}.')
    return PARADIGMS[name]
