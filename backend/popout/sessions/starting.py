"""Letting a person in: one session each, up to the cap, on the share that has fewest."""

import math

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.errors import NotFoundError
from popout.sessions import links, places
from popout.sessions.arrivals import readmit, recognise
from popout.sessions.protocol import Arrival, StartRequest, StudyInfo, Welcome
from popout.sessions.queries import of_kind
from popout.sessions.recruiters import Identity, RefusedError, identify, recruiter_url
from popout.sessions.sources import MAX_EMPTY_SESSIONS, is_flooding, source_of
from popout.sessions.tokens import issue_token
from popout.storage.database import lock
from popout.storage.tables.accounts import AuditEntry
from popout.storage.tables.recruiting import LinkKey, Purpose, Recruit
from popout.storage.tables.sessions import Kind, SessionRecord, StudySession
from popout.storage.tables.studies import Status, Study
from popout.studies.consent import offered_consent
from popout.studies.designs import design_digest, design_of
from popout.studies.invitation import recruiting_of
from popout.studies.recruiting import Question
from popout.studies.texts import default_texts
from popout.studies.visits import visit_starts
from popout_stimuli.errors import FieldError

_PREFIXES = {Kind.REAL: "P", Kind.PREVIEW: "preview", Kind.SIMULATED: "simulated"}


def find_study(db: Session, code: str) -> Study:
    study = db.scalar(sa.select(Study).filter_by(code=code)) if code.isalnum() else None
    if study is None or study.stimulus_set_id is None:
        raise NotFoundError("There is no study at this link. Check that it was copied whole.")
    return study


def study_info(db: Session, study: Study, address: str) -> StudyInfo:
    design, recruiting = design_of(db, study), recruiting_of(study)
    is_full = not places.has_room(db, study, source_of(study, address))
    return StudyInfo(
        code=study.code,
        title=study.name,
        paradigm=study.paradigm,
        state="not_open" if study.status != Status.OPEN else "full" if is_full else "open",
        entry=recruiting.entry,
        language=recruiting.language,
        minutes=math.ceil(design.minutes),
        visits=recruiting.visits,
        recruiter_url=recruiter_url(recruiting),
        consent=offered_consent(db, study),
        questions=recruiting.questions,
        debrief=recruiting.debrief,
        texts=default_texts() | recruiting.texts,
        display=design.settings.display,
        extent_deg=design.extent_deg,
        needs_keyboard=design.needs_keyboard,
    )


def welcome(db: Session, study: Study, arrival: Arrival, address: str) -> Welcome:
    """What `start` would do for this person, short of storing anything about a newcomer."""
    visitor, token = recognise(db, study, arrival), None
    if visitor.session:
        token = readmit(db, visitor.session, visitor.link, arrival)
    else:
        _check_newcomer(db, study, visitor.link, arrival, source_of(study, address))
    return Welcome(token=token, study=study_info(db, study, address))


def start(db: Session, study: Study, request: StartRequest, address: str) -> str:
    """A token for the person's session, which is made now unless they have one."""
    design_of(db, study)  # the slow part, done before anyone has to wait for the lock
    lock(db, study)
    visitor, source = recognise(db, study, request), source_of(study, address)
    link, recruiting = visitor.link, recruiting_of(study)
    if visitor.session:
        return readmit(db, visitor.session, link, request)
    kind = _check_newcomer(db, study, link, request, source)
    if request.consent_version != offered_consent(db, study).version:
        raise FieldError({"consent_version": "The consent form has changed. Reload the page"})
    answers = _checked(recruiting.questions, request.answers)
    session = create_session(db, study, kind, answers, request.client_key, source)
    if link:
        link.session_id = session.id
        links.record_use(db, link, session, "start")
    else:
        db.add(_recruit(study, session, identify(recruiting.entry, request), request.client_key))
    return issue_token(db, session.id, is_own=True, link=link)


def _check_newcomer(
    db: Session, study: Study, link: LinkKey | None, arrival: Arrival, source: int
) -> Kind:
    """The kind of session that they may start."""
    if link and link.purpose == Purpose.PREVIEW:
        return Kind.PREVIEW
    if study.status != Status.OPEN:
        raise RefusedError("not_open", "This study is not open.")
    if not link:
        identify(recruiting_of(study).entry, arrival)
    if not places.has_room(db, study, source):
        raise RefusedError("full", "This study has all the participants it needs.")
    if not link and is_flooding(db, study, source):
        raise RefusedError(
            "too_many",
            f"{MAX_EMPTY_SESSIONS:,} sessions from this network sent no trial in the last day.",
        )
    return Kind.REAL


def _recruit(
    study: Study, session: StudySession, identity: Identity, client_key: str | None
) -> Recruit:
    return Recruit(
        session_id=session.id,
        study_id=study.id,
        entry=identity.entry,
        person=identity.person(study.code),
        proofs=[digest(secret) for secret in (client_key, identity.secret) if secret],
        recruiter_id=None if identity.entry == "open" else identity.name,
        details=identity.details,
    )


def create_session(
    db: Session,
    study: Study,
    kind: Kind,
    answers: dict[str, str] | None = None,
    client_key: str | None = None,
    source: int | None = None,
) -> StudySession:
    """The caller holds the study's lock. A plan follows from the study's seed, the session's kind
    and number, and its share."""
    design, recruiting = design_of(db, study), recruiting_of(study)
    share = places.emptiest_share(db, study, kind, design.shares)
    latest = sa.select(sa.func.max(StudySession.number)).where(of_kind(study.id, kind))
    number = (db.scalar(latest) or 0) + 1
    plan = design.plan(share, np.random.default_rng([study.seed, list(Kind).index(kind), number]))
    consent = None if kind == Kind.SIMULATED else recruiting.consent
    session = StudySession(
        study_id=study.id,
        kind=kind,
        number=number,
        participant=f"{_PREFIXES[kind]}{number:03}-{_suffix(db, study)}",
        design=design_digest(study),
        share=share,
        source=source,
        consent_version=consent and consent.version,
        slots=bytes(len(plan)),
        visit_starts=visit_starts(plan, recruiting.visits.count),
    )
    db.add(session)
    db.flush()
    places.secure_place(db, study, session)
    db.add(
        SessionRecord(
            session_id=session.id,
            plan=plan.to_bytes(),
            units=plan.units.astype("<i4").tobytes(),
            consent_text=consent and consent.text,
            answers=answers or {},
            client_key=client_key and digest(client_key),
        )
    )
    return session


def _suffix(db: Session, study: Study) -> str:
    """It keeps two studies' first participants apart when their files are pooled.

    A restore that may have lost sessions logs a new one, so that their names are not given again.
    """
    logged = sa.select(AuditEntry.details).filter_by(study_id=study.id, action="restore.names")
    latest = db.scalar(logged.order_by(AuditEntry.id.desc()).limit(1))
    return str(latest["suffix"]) if latest else digest(study.code)[:4]


def _checked(questions: list[Question], answers: dict[str, str]) -> dict[str, str]:
    """The answers to the study's own questions; nothing else is kept."""
    given = {question.name: answers.get(question.name, "").strip() for question in questions}
    faults = {f"answers.{q.name}": fault for q in questions if (fault := q.fault(given[q.name]))}
    if faults:
        raise FieldError(faults)
    return given
