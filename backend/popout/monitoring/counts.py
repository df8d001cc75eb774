"""Who has taken part in a study, and how it ended for them."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.sessions.queries import TOOK_PART
from popout.storage.tables.imports import Import
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_digest
from popout.studies.schemas import Counts
from popout.trials import roster
from popout.trials.import_store import imported_count


def count_participants(db: Session, study_ids: Sequence[int]) -> dict[int, Counts]:
    """By study, from the sessions' running totals, so that no trial is read."""
    counts = {each: Counter(dict.fromkeys(Counts.model_fields, 0)) for each in study_ids}
    groups = (
        StudySession.study_id,
        StudySession.kind,
        StudySession.status,
        StudySession.excluded_reason.is_not(None),
        StudySession.design,
    )
    totals = [
        sa.func.sum(StudySession.tally[name].as_integer())
        for name in ("sound", "unscored", "correct", "spoiled")
    ]
    query = sa.select(*groups, sa.func.count(), *totals).where(
        StudySession.study_id.in_(study_ids), TOOK_PART
    )
    found = db.execute(query.group_by(*groups)).all()
    for study_id, kind, status, is_excluded, design, sessions, *sums in found:
        # A simulation of settings since changed is no longer in the study.
        if kind is Kind.SIMULATED and design == design_digest(db.get_one(Study, study_id)):
            counts[study_id]["simulated_participants"] += sessions
        elif kind is Kind.REAL:
            outcome = _outcome(status, is_excluded)
            counts[study_id].update({"started": sessions, outcome: sessions})
            if outcome in ("complete", "unfinished"):
                trials, unscored, correct, spoiled = (total or 0 for total in sums)
                counts[study_id].update(trials=trials, correct=correct, spoiled=spoiled)
                counts[study_id]["scored"] += trials - unscored

    importing = sa.select(Import.study_id).where(Import.study_id.in_(study_ids)).distinct()
    for study_id in db.scalars(importing).all():
        people = roster.people(db, study_id).values()
        excluded = [person.trials for person in people if person.excluded_reason]
        counts[study_id].update(
            imported_participants=len(people) - len(excluded),
            imported_excluded=len(excluded),
            imported_trials=imported_count(db, study_id) - sum(excluded),
        )
    return {study_id: Counts(**found) for study_id, found in counts.items()}


def _outcome(status: SessionStatus, is_excluded: bool) -> str:
    """Each session has exactly one, so that the counts add up to those who started."""
    if status in (SessionStatus.WITHDRAWN, SessionStatus.SCREENED_OUT):
        return status.value
    if is_excluded:
        return "excluded"
    return "complete" if status is SessionStatus.COMPLETE else "unfinished"
