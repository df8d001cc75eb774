"""Listing a study's imported participants, and leaving one out of analyses."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import NotFoundError
from popout.paradigms.registry import get_paradigm
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.imports import Import, ImportExclusion, ImportState
from popout.storage.tables.studies import Study
from popout.trials import import_store, roster
from popout.trials.imports.schemas import ImportedParticipant
from popout.web.paging import Page, PageRequest
from popout_analysis.reading.table import stack


def listing(db: Session, study: Study, paging: PageRequest) -> Page[ImportedParticipant]:
    everyone = list(roster.people(db, study.id).values())
    return paging.cut(
        len(everyone), lambda rows: list(map(ImportedParticipant.model_validate, everyone[rows]))
    )


def set_exclusion(
    db: Session, account: Account, batch: Import, number: int, reason: str | None
) -> None:
    """Leave someone out of analyses, in all the study's imports. With no reason, put them back."""
    lock(db, db.get_one(Study, batch.study_id))
    lock(db, batch)
    listed = batch.roster if batch.state is ImportState.STORED else None
    if not listed or not 0 <= number < len(listed):
        raise NotFoundError(f"Import {batch.id} has no participant {number} in the study.")
    who = roster.identity_of(listed[number])
    before = roster.exclusions(db, batch.study_id).get(who)
    if reason == (before.reason if before else None):
        return
    if before:
        db.delete(before)
    if reason:
        db.add(ImportExclusion(study_id=batch.study_id, reason=reason, **who._asdict()))
    # The log outlives the import, and a name in a file may be a recruiter's ID.
    action = "import.exclude" if reason else "import.include"
    audit.record(db, account, action, batch.study_id, import_id=batch.id, number=number)


def forget_exclusions(db: Session, batch: Import) -> None:
    """Of those whose last trials have gone with this import. A reason may name the person."""
    gone = set(map(roster.identity_of, batch.roster or ())) - set(roster.people(db, batch.study_id))
    for who, exclusion in roster.exclusions(db, batch.study_id).items():
        if who in gone:
            db.delete(exclusion)


def list_earlier_imports(db: Session) -> None:
    """Give a roster to each import that was made before there were any."""
    unlisted = sa.select(Import.id, Study.paradigm).join(Study).where(Import.roster.is_(None))
    for import_id, paradigm in db.execute(unlisted).all():
        chunks = list(import_store.read_chunks(db, import_id))
        listed = roster.of_trials(stack(chunks), get_paradigm(paradigm).format)
        db.execute(sa.update(Import).filter_by(id=import_id).values(roster=listed))
        db.commit()
