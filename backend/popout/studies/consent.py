"""Naming a consent form so that a page can say exactly which one it showed."""

from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.storage.tables.recruiting import FormerConsent
from popout.storage.tables.studies import Status, Study
from popout.studies.invitation import recruiting_of
from popout.studies.recruiting import Consent, RecruitingSettings

_AROUND_THE_TEXT = (
    "consent.title",
    "consent.text",
    "consent.visits",
    "button.agree",
    "button.decline",
)


def form_of(recruiting: RecruitingSettings) -> tuple[str, str]:
    """The form's version, and all of the study's own words that are on its page."""
    edited = [recruiting.texts[name] for name in _AROUND_THE_TEXT if name in recruiting.texts]
    if (visits := recruiting.visits).count > 1:
        edited.append(f"{visits.count} visits, {visits.gap_hours} hours apart")
    return recruiting.consent.version, "\n\n".join([*edited, recruiting.consent.text])


def offered_consent(db: Session, study: Study) -> Consent:
    """The form as a page gets it. A version that once had other words is marked with these."""
    recruiting = recruiting_of(study)
    version, words = form_of(recruiting)
    former = db.get(FormerConsent, (study.id, version))
    if former is None or former.text == words:
        return recruiting.consent
    mark = digest(f"{version}\0{words}")[:12]
    return Consent(version=f"{version[:480]}#{mark}", text=recruiting.consent.text)


def retire_consent(db: Session, study: Study) -> None:
    """Call this before the form changes, as someone may be reading it. A draft has no readers."""
    version, words = form_of(recruiting_of(study))
    if study.status != Status.DRAFT and not db.get(FormerConsent, (study.id, version)):
        db.add(FormerConsent(study_id=study.id, version=version, text=words))
