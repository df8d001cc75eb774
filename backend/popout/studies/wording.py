"""The texts that one study's participants can meet."""

from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy.orm import Session

from popout.paradigms.registry import PARADIGMS
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.studies.recruiting import Question, RecruitingSettings
from popout.studies.texts import default_texts, text_fault
from popout_stimuli.errors import FieldError, PopoutError


def editable_texts(db: Session, study: Study) -> dict[str, str]:
    """Defaults by name, without those of other paradigms."""
    others = PARADIGMS.keys() - {study.paradigm}
    texts = {k: text for k, text in default_texts().items() if k.partition(".")[0] not in others}
    with suppress(PopoutError):  # a draft's settings need not suit its stimuli yet
        texts |= design_of(db, study).texts()
    return texts


def edits(
    stored: Mapping[str, str], defaults: Mapping[str, str], typed: Mapping[str, str]
) -> dict[str, str]:
    """Only what differs is stored, so that the rest keeps following the defaults.

    A text that was not on the form stays, such as a category's name while the design is broken.
    """
    return {name: text for name, text in {**stored, **typed}.items() if text != defaults.get(name)}


def check_wording(after: RecruitingSettings, before: RecruitingSettings) -> None:
    """Refuse new wording that participants could not use. What is stored already still opens."""
    faults = {}
    if not after.consent.text.strip() and after.consent.text != before.consent.text:
        faults["consent.text"] = "This cannot be empty. Type what participants agree to"
    for at, question in enumerate(after.questions):
        if question not in before.questions:
            faults |= {f"questions.{at}.{key}": text for key, text in _faults(question).items()}
    for name, text in after.texts.items():
        if text != before.texts.get(name) and (fault := text_fault(name, text)):
            faults[f"texts.{name}"] = fault
    if faults:
        raise FieldError({f"recruiting.{path}": fault for path, fault in faults.items()})


def _faults(question: Question) -> dict[str, str]:
    faults = {}
    if not question.prompt.strip():
        faults["prompt"] = "This cannot be empty"
    if question.choices and question.kind != "choice":
        faults["choices"] = (
            f"A {question.kind} question shows no choices. Remove them, or make its kind choice"
        )
    return faults
