"""A whole study's progress. It comes from the sessions' totals, and reads no trial."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.monitoring.cells import cell_coverage
from popout.monitoring.schemas import Coverage, Overview
from popout.monitoring.sessions import describer, performance
from popout.sessions.queries import TOOK_PART, of_kind
from popout.sessions.totals import USABLE, SessionTotals, flagged
from popout.storage.tables.sessions import Kind, SessionRecord, StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.trials import query, roster
from popout.trials.import_store import imported_count


def sessions_query(study: Study, kind: Kind) -> sa.Select[StudySession]:
    return sa.select(StudySession).where(of_kind(study.id, kind), query.current(study))


def count_kinds(db: Session, study: Study) -> dict[str, int]:
    """How many have taken part, for each kind of session that there is, and as `imported`."""
    own = (StudySession.study_id == study.id) & query.current(study)
    counts = sa.select(StudySession.kind, sa.func.count().filter(TOOK_PART))
    counts = counts.where(own).group_by(StudySession.kind)
    kinds: dict[str, int] = dict(db.execute(counts).all())
    imported = len(roster.people(db, study.id))
    return kinds | ({"imported": imported} if imported else {})


def overview(db: Session, study: Study, kind: Kind) -> Overview:
    rows = db.execute(sessions_query(study, kind).add_columns(TOOK_PART)).all()
    sessions, describe = [session for session, _ in rows], describer(db, study)
    shown = [describe(session) for session, took_part in rows if took_part]
    total = SessionTotals.total([one.tally for one in sessions])
    analysed = SessionTotals.total([s.tally for s in sessions if not query.reason_left_out(s)])
    delivery = {"trials": total.trials, "overlaps": total.overlaps, "refused": total.refused}
    return Overview(
        **performance(analysed) | delivery | {"missing": sum(one.missing for one in shown)},
        states=Counter(one.state for one in shown),
        empty=len(sessions) - len(shown),
        excluded=sum(one.excluded_reason is not None for one in shown),
        likely_guessing=sum(one.likely_guessing and one.excluded_reason is None for one in shown),
        struggling_computers=sum(
            one.struggling_computer and one.excluded_reason is None for one in shown
        ),
        imported_trials=imported_count(db, study.id),
        coverage=_coverage(db, study, kind, sessions) if sessions else None,
    )


def _coverage(db: Session, study: Study, kind: Kind, sessions: Sequence[StudySession]) -> Coverage:
    design = design_of(db, study)
    slots = {one.id: one.slots for one in sessions if not query.reason_left_out(one)}
    plans = sa.select(SessionRecord.session_id, SessionRecord.units).join(StudySession)
    people = np.zeros(len(design.units), int)
    for session_id, units in db.execute(plans.where(of_kind(study.id, kind))):
        if session_id in slots:
            # An index that comes twice adds only once, so this counts people and not trials.
            people[np.frombuffer(units, "<i4")[flagged(slots[session_id], USABLE)]] += 1
    levels, counts = np.unique(people, return_counts=True)
    return Coverage(
        unit=design.unit_name,
        units=len(people),
        quota=design.quota,
        below_quota=int((people < design.quota).sum()) if design.quota else None,
        units_by_participants=dict(zip(levels.tolist(), counts.tolist(), strict=True)),
        cells=cell_coverage(db, design, of_kind(study.id, kind), slots),
    )
