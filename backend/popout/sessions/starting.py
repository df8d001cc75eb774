"""Letting a person in: one session each, up to the cap, on the share that has fewest."""

import math
import secrets

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.errors import NotFoundError
from popout.sessions.links import find_key
from popout.sessions.protocol import StartRequest, StudyInfo
from popout.sessions.queries import of_kind, places_taken
from popout.sessions.recruiters import RefusedError, identify
from popout.storage.database import lock
from popout.storage.tables.recruiting import Purpose, Recruit
from popout.storage.tables.sessions import Kind, SessionRecord, SessionToken, StudySession
from popout.storage.tables.studies import Status, Study
from popout.studies.designs import design_digest, design_of
from popout.studies.invitation import recruiting_of
from popout.studies.recruiting import Question, RecruitingSettings
from popout.studies.texts import default_texts
from popout_stimuli.errors import FieldError

_PREFIXES = {Kind.REAL: "P", Kind.PREVIEW: "preview", Kind.SIMULATED: "simulated"}


def find_study(db: Session, code: str) -> Study:
    study = db.scalar(sa.select(Study).filter_by(code=code)) if code.isalnum() else None
    if study is None or study.stimulus_set_id is None:
        raise NotFoundError("There is no study at this link. Check that it was copied whole.")
    return study


def study_info(db: Session, study: Study) -> StudyInfo:
    design, recruiting = design_of(db, study), recruiting_of(study)
    is_full = _is_full(db, study, recruiting)
    return StudyInfo(
        code=study.code,
        title=study.name,
        paradigm=study.paradigm,
        state="not_open" if study.status != Status.OPEN else "full" if is_full else "open",
        entry=recruiting.entry,
        language=recruiting.language,
        minutes=math.ceil(design.minutes),
        consent=recruiting.consent,
        questions=recruiting.questions,
        debrief=recruiting.debrief,
        texts=default_texts() | recruiting.texts,
        display=design.settings.display,
        extent_deg=design.extent_deg,
    )


def start(db: Session, study: Study, request: StartRequest) -> str:
    """A token for the person's session, which is made now unless they have one."""
    design_of(db, study)  # the slow part, done before anyone has to wait for the lock
    lock(db, study)
    if request.key:
        session_id = _by_key(db, study, request.key, request)
    else:
        session_id = _by_identity(db, study, request)
    token = secrets.token_urlsafe(32)
    db.add(SessionToken(digest=digest(token), session_id=session_id))
    return token


def _by_key(db: Session, study: Study, key: str, request: StartRequest) -> int:
    link = find_key(db, study, key)
    if link.session_id is None:
        kind = Kind.PREVIEW if link.purpose == Purpose.PREVIEW else Kind.REAL
        link.session_id = _admit(db, study, kind, request).id
    return link.session_id


def _by_identity(db: Session, study: Study, request: StartRequest) -> int:
    """An ID can be guessed, so it leads back to a session only together with a secret."""
    entry = recruiting_of(study).entry
    identity = identify(entry, request)
    name = identity.recruiter_id or request.client_key or secrets.token_hex()
    person = digest(f"{study.code} {entry} {name.casefold()}")
    proofs = [digest(secret) for secret in (request.client_key, identity.secret) if secret]
    if known := db.scalar(sa.select(Recruit).filter_by(study_id=study.id, person=person)):
        if set(proofs).isdisjoint(known.proofs):
            raise RefusedError("already_taken_part", "Someone with this ID has already started.")
        return known.session_id
    session = _admit(db, study, Kind.REAL, request)
    db.add(
        Recruit(
            session_id=session.id,
            study_id=study.id,
            entry=entry,
            person=person,
            proofs=proofs,
            recruiter_id=identity.recruiter_id,
            details=identity.details,
        )
    )
    return session.id


def _admit(db: Session, study: Study, kind: Kind, request: StartRequest) -> StudySession:
    recruiting = recruiting_of(study)
    if kind == Kind.REAL and study.status != Status.OPEN:
        raise RefusedError("not_open", "This study is not open.")
    if kind == Kind.REAL and _is_full(db, study, recruiting):
        raise RefusedError("full", "This study has all the participants it needs.")
    if request.consent_version != recruiting.consent.version:
        raise FieldError({"consent_version": "The consent form has changed. Reload the page"})
    return create_session(db, study, kind, _checked(recruiting.questions, request.answers))


def create_session(
    db: Session, study: Study, kind: Kind, answers: dict[str, str] | None = None
) -> StudySession:
    """The caller holds the study's lock. A plan follows from the study's seed, the session's kind
    and number, and its share."""
    design, recruiting = design_of(db, study), recruiting_of(study)
    taken = places_taken(db, study.id, kind, recruiting.abandon_after_min)
    share = min(range(design.shares), key=lambda share: taken.get(share, 0))
    latest = sa.select(sa.func.max(StudySession.number)).where(of_kind(study.id, kind))
    number = (db.scalar(latest) or 0) + 1
    plan = design.plan(share, np.random.default_rng([study.seed, list(Kind).index(kind), number]))
    consent = None if kind == Kind.SIMULATED else recruiting.consent
    session = StudySession(
        study_id=study.id,
        kind=kind,
        number=number,
        # The suffix keeps two studies' first participants apart when their files are pooled.
        participant=f"{_PREFIXES[kind]}{number:03}-{digest(study.code)[:4]}",
        design=design_digest(study),
        share=share,
        consent_version=consent and consent.version,
        slots=bytes(len(plan)),
    )
    db.add(session)
    db.flush()
    db.add(
        SessionRecord(
            session_id=session.id,
            plan=plan.to_bytes(),
            units=plan.units.astype("<i4").tobytes(),
            consent_text=consent and consent.text,
            answers=answers or {},
        )
    )
    return session


def _is_full(db: Session, study: Study, recruiting: RecruitingSettings) -> bool:
    if recruiting.max_participants is None:
        return False
    taken = places_taken(db, study.id, Kind.REAL, recruiting.abandon_after_min)
    return sum(taken.values()) >= recruiting.max_participants


def _checked(questions: list[Question], answers: dict[str, str]) -> dict[str, str]:
    """The answers to the study's own questions; nothing else is kept."""
    given = {question.name: answers.get(question.name, "").strip() for question in questions}
    faults = {f"answers.{q.name}": fault for q in questions if (fault := q.fault(given[q.name]))}
    if faults:
        raise FieldError(faults)
    return given
