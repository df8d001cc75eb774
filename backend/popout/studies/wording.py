"""The texts that one study's participants can meet."""

from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy.orm import Session

from popout.paradigms.registry import PARADIGMS
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.studies.texts import default_texts
from popout_stimuli.errors import PopoutError


def editable_texts(db: Session, study: Study) -> dict[str, str]:
    """Defaults by name, without those of other paradigms."""
    others = PARADIGMS.keys() - {study.paradigm}
    texts = {k: text for k, text in default_texts().items() if k.partition(".")[0] not in others}
    with suppress(PopoutError):  # a draft's settings need not suit its stimuli yet
        texts |= design_of(db, study).texts()
    return texts


def edits(defaults: Mapping[str, str], typed: Mapping[str, object]) -> dict[str, str]:
    """Only what differs is stored, so that the rest keeps following the defaults."""
    texts = {
        name: str(typed.get(name, text)).replace("\r\n", "\n") for name, text in defaults.items()
    }
    return {name: text for name, text in texts.items() if text != defaults[name]}
