"""Naming a consent form so that a page can say exactly which one it showed."""

from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.storage.tables.recruiting import FormerConsent
from popout.storage.tables.studies import Status, Study
from popout.studies.invitation import recruiting_of
from popout.studies.recruiting import Consent


def offered_consent(db: Session, study: Study) -> Consent:
    """The form as a page gets it. A version that once had other words is marked with these."""
    consent = recruiting_of(study).consent
    former = db.get(FormerConsent, (study.id, consent.version))
    if former is None or former.text == consent.text:
        return consent
    mark = digest(f"{consent.version}\0{consent.text}")[:12]
    return Consent(version=f"{consent.version[:480]}#{mark}", text=consent.text)


def retire_consent(db: Session, study: Study) -> None:
    """Call this before the form changes, as someone may be reading it. A draft has no readers."""
    consent = recruiting_of(study).consent
    if study.status != Status.DRAFT and not db.get(FormerConsent, (study.id, consent.version)):
        db.add(FormerConsent(study_id=study.id, version=consent.version, text=consent.text))
