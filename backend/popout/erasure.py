"""Erasing trials, with the results that hold them: a withdrawal, a study or an import."""

import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from popout.accounts import audit
from popout.analyses import erasing
from popout.errors import ConflictError, ForbiddenError
from popout.sessions import outcomes, tokens
from popout.sessions.protocol import Exit
from popout.sessions.running import locked_session
from popout.storage.database import commit_and_make_way, leave_no_trace, lock
from popout.storage.tables.accounts import Account, AuditEntry
from popout.storage.tables.imports import Import, ImportState
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import (
    SessionRecord,
    SessionRun,
    SessionStatus,
    SessionToken,
    StudySession,
)
from popout.storage.tables.studies import Status, Study
from popout.storage.tables.trials import RefusedUpload, Trial
from popout.trials import import_store
from popout.trials.collected import chunked
from popout.trials.imports import people, preview
from popout.trials.imports import service as imports


def withdraw_with_token(db: Session, token: SessionToken) -> Exit:
    """From the participant's page. Someone who had finished keeps their code."""
    if not tokens.may_withdraw(db, token):
        raise ForbiddenError(
            "Only the browser in which you agreed to take part can erase your answers. "
            "Open the study there, or ask the researcher."
        )
    link, (_, session) = tokens.link_of(db, token), locked_session(db, token.session_id)
    earned = outcomes.exit_of(db, session)  # SONA's holds an ID that is about to be erased
    withdraw(db, session.id, link.maker if link else None)
    way_back = earned or outcomes.exit_of(db, session) or Exit()
    return way_back.model_copy(update={"next_visit_at": None})


def withdraw(db: Session, session_id: int, by: Account | None = None) -> StudySession:
    """Erase their trials, answers and IDs, and the results that hold their rows.

    What stays is the record of consent, and the status that makes late uploads be discarded.
    """
    _, session = locked_session(db, session_id)
    if session.status == SessionStatus.WITHDRAWN:
        return session
    erasing.erase_results_of_session(db, session)
    leave_no_trace(db)
    for table in (Trial, RefusedUpload, SessionRun):
        db.execute(sa.delete(table).filter_by(session_id=session.id))
    db.execute(sa.update(SessionRecord).filter_by(session_id=session.id).values(answers={}))
    db.execute(
        sa.update(Recruit).filter_by(session_id=session.id).values(recruiter_id=None, details={})
    )
    _forget_reasons(db, session.study_id, session.participant)
    outcomes.end(session, SessionStatus.WITHDRAWN)
    session.excluded_reason, session.trials_erased = None, bool(session.tally.get("trials"))
    session.tally, session.slots = {}, bytes(len(session.slots))
    audit.record(db, by, "session.withdraw", session.study_id, participant=session.participant)
    return session


def _forget_reasons(db: Session, study_id: int, participant: str | None = None) -> None:
    """An exclusion's reason may name the person. That they were excluded stays in the log."""
    exclusions = AuditEntry.action.in_(["session.exclude", "session.include"])
    for entry in db.scalars(sa.select(AuditEntry).filter_by(study_id=study_id).where(exclusions)):
        if participant in (None, entry.details["participant"]):
            entry.details = {"participant": entry.details["participant"]}


def delete_study(db: Session, account: Account, study: Study) -> None:
    """Erases its sessions, trials and results too. Archiving first guards against a slip."""
    lock(db, study)
    if study.status is not Status.ARCHIVED:
        raise ConflictError("Only an archived study can be deleted. Archive it first.")
    audit.record(db, account, "study.delete", study.id, name=study.name)
    erasing.erase_results_of_study(db, study.id)  # other studies' analyses may hold its trials
    # A few sessions at a time, so that other studies' trials are not kept waiting.
    sessions = sa.select(StudySession).filter_by(study_id=study.id)
    for chunk in chunked(db.scalars(sessions.options(load_only(StudySession.tally))).all()):
        these = sa.delete(StudySession).where(StudySession.id.in_([one.id for one in chunk]))
        db.execute(these.execution_options(synchronize_session=False))
        commit_and_make_way(db)
    erasing.erase_results_of_study(db, study.id)  # any made meanwhile, from the trials then left
    leave_no_trace(db)
    _forget_reasons(db, study.id)
    db.delete(study)


def delete_import(db: Session, account: Account, study: Study, batch: Import) -> None:
    """Take an import's trials out of the study, or drop a preview."""
    lock(db, study)
    lock(db, batch)
    if batch.state == ImportState.STORED:
        imports.check_not_archived(study)
        _check_not_relied_on(db, batch)
        erasing.erase_results_of_import(db, batch)
        audit.record(
            db, account, "import.delete", study.id, import_id=batch.id, trials=batch.trials
        )
    batch.state = ImportState.DISCARDED
    db.flush()
    people.forget_exclusions(db, batch)
    db.commit()
    imports.sweep(db)


def _check_not_relied_on(db: Session, batch: Import) -> None:
    """A file that was sent again after it grew would silently lose its earlier trials."""
    for later in db.scalars(sa.select(Import).where(import_store.stored_in(batch.study_id))):
        if batch.id in later.compared_with and preview.REPEATS in later.preview["left_out"]:
            raise ConflictError(
                f"Import {later.id} ({later.files[0]}) left out trials that the study already had, "
                "and would be incomplete without this one. Delete it first, then this one, and "
                "import its files again."
            )
