"""The paradigms that a study can use. A new one is a folder, and a line here."""

from popout.paradigms.interface import Paradigm
from popout.paradigms.recognition.paradigm import RECOGNITION
from popout.paradigms.search.paradigm import SEARCH
from popout_stimuli.errors import InputError

PARADIGMS: dict[str, Paradigm] = {paradigm.name: paradigm for paradigm in (SEARCH, RECOGNITION)}


def get_paradigm(name: str) -> Paradigm:
    if name not in PARADIGMS:
        raise InputError(f'There is no paradigm "{name}". Choose from {", ".join(PARADIGMS)}.')
    return PARADIGMS[name]
