"""A study's life: created as a draft, opened, frozen by its first real session, archived."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session, defer

from popout.accounts import audit
from popout.accounts.credentials import digest
from popout.accounts.roles import visible_to
from popout.errors import ConflictError
from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.access import find_set
from popout.storage.base import now
from popout.storage.database import dump_json, lock
from popout.storage.search import contains
from popout.storage.tables.accounts import Account
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Member, Role, Status, Study
from popout.studies.consent import form_of, retire_consent
from popout.studies.designs import design_digest, design_of, is_frozen
from popout.studies.invitation import public_link, recruiting_of
from popout.studies.recruiting import RecruitingSettings
from popout.studies.schemas import StudyChange, StudyIn, StudyOut, StudySummary
from popout.studies.settings import changed, preset_settings, settings_of
from popout.studies.visits import check_enough_blocks
from popout.studies.wording import check_wording
from popout_stimuli.errors import FieldError

NEXT_STATUSES = {
    Status.DRAFT: (Status.OPEN, Status.ARCHIVED),
    Status.OPEN: (Status.PAUSED, Status.CLOSED),
    Status.PAUSED: (Status.OPEN, Status.CLOSED),
    Status.CLOSED: (Status.OPEN, Status.ARCHIVED),
    Status.ARCHIVED: (Status.CLOSED,),
}


def find_studies(
    account: Account, search: str = "", status: Status | None = None, paradigm: str | None = None
) -> sa.Select[Study]:
    """Archived studies are listed only when they are asked for."""
    query = sa.select(Study).options(defer(Study.settings), defer(Study.recruiting))
    return query.where(
        visible_to(account),
        contains(Study.name, search),
        Study.status == status if status else Study.status != Status.ARCHIVED,
        Study.paradigm == paradigm if paradigm else sa.true(),
    )


def describe_study(db: Session, study: Study, role: Role, base_url: str) -> StudyOut:
    recruits = role.includes(Role.EDITOR)
    return StudyOut(
        **dict(StudySummary.model_validate(study)),
        role=role,
        frozen=is_frozen(db, study.id),
        revision=revision_of(study) if recruits else None,
        seed=study.seed,
        settings=study.settings,
        recruiting=recruiting_of(study) if recruits else None,
        link=public_link(study, base_url) if recruits else None,
    )


def revision_of(study: Study) -> str:
    edited = [design_digest(study), study.name, study.description, study.recruiting]
    return digest(dump_json(edited))[:16]


def create_study(db: Session, account: Account, wanted: StudyIn) -> Study:
    check_wording(wanted.recruiting, RecruitingSettings())
    return _create(db, account, wanted)


def _create(db: Session, account: Account, wanted: StudyIn) -> Study:
    """A draft's settings need not suit its stimuli yet. They must before it opens."""
    preset = preset_settings(get_paradigm(wanted.paradigm), wanted.preset)
    set_id = wanted.stimulus_set_id
    study = Study(
        name=wanted.name,
        description=wanted.description,
        paradigm=wanted.paradigm,
        settings=changed(preset, wanted.settings, "settings").model_dump(mode="json"),
        recruiting=wanted.recruiting.model_dump(mode="json"),
        stimulus_set=find_set(db, account, set_id) if set_id else None,
        seed=wanted.seed,
    )
    db.add(study)
    db.flush()
    db.add(Member(study_id=study.id, account_id=account.id, role=Role.OWNER))
    audit.record(db, account, "study.create", study.id, name=study.name)
    set_status(db, account, study, wanted.status)
    return study


def definition(study: Study) -> StudyIn:
    """What it takes to create the study again, with the same pairs or images."""
    return StudyIn(
        name=study.name,
        description=study.description,
        paradigm=study.paradigm,
        settings=study.settings,
        recruiting=recruiting_of(study),
        stimulus_set_id=study.stimulus_set_id,
        seed=study.seed,
    )


def duplicate_study(db: Session, account: Account, study: Study) -> Study:
    """A draft with a link of its own, and none of the original's members or data."""
    copy = definition(study).model_copy(update={"name": f"{study.name[:193]} (copy)"})
    return _create(db, account, copy)


def change_study(db: Session, account: Account, study: Study, change: StudyChange) -> Study:
    # A session that starts now takes the same lock, so it sees these changes or prevents them.
    lock(db, study)
    if change.revision not in (None, revision_of(study)):
        raise ConflictError(
            "The study has been edited since you read it, so nothing was changed. Read it again."
        )
    if study.status is Status.ARCHIVED and change.model_fields_set - {"status", "revision"}:
        raise ConflictError("An archived study cannot be changed. Restore it first.")
    study.name = change.name or study.name
    if change.description is not None:
        study.description = change.description
    if change.recruiting is not None:
        _change_recruiting(db, account, study, change.recruiting)
    keeps_set = "stimulus_set_id" not in change.model_fields_set
    set_id = study.stimulus_set_id if keeps_set else change.stimulus_set_id
    _redefine(db, account, study, change.settings or {}, set_id)
    set_status(db, account, study, change.status or study.status)
    if study.status is Status.OPEN and (change.recruiting or change.settings or not keeps_set):
        _check_visits(db, study)
    db.flush()
    return study


def set_status(db: Session, account: Account, study: Study, status: Status) -> None:
    if status is study.status:
        return
    if status not in NEXT_STATUSES[study.status]:
        allowed = " or ".join(NEXT_STATUSES[study.status])
        raise ConflictError(
            f"The study's status is {study.status}, so it can become only {allowed}."
        )
    if status is Status.OPEN:
        _check_visits(db, study)
        _check_consent(recruiting_of(study))
    study.status = status
    audit.record(db, account, "study.status", study.id, status=status)


def _check_visits(db: Session, study: Study) -> None:
    check_enough_blocks(design_of(db, study), recruiting_of(study).visits)


def _check_consent(recruiting: RecruitingSettings) -> None:
    if not recruiting.consent.text.strip():
        raise FieldError({"recruiting.consent.text": "An open study needs a consent text"})


def _change_recruiting(
    db: Session, account: Account, study: Study, changes: Mapping[str, Any]
) -> None:
    before = recruiting_of(study)
    after = changed(before, changes, "recruiting")
    check_wording(after, before)
    if after.visits != before.visits and is_frozen(db, study.id):
        raise ConflictError("Someone has started a session, so the visits are frozen.")
    silence = timedelta(minutes=before.abandon_after_min)
    under_way = (
        sa.select(Recruit.entry)
        .join(StudySession)
        .where(
            Recruit.study_id == study.id,
            StudySession.status == SessionStatus.ACTIVE,
            (StudySession.last_seen_at > now() - silence) | (StudySession.visits_done > 0),
        )
    )
    for entry in db.scalars(under_way.distinct()):
        if before.can_credit(entry) and not after.can_credit(entry):
            raise ConflictError(
                f"Someone from {entry} is under way, and needs its code or credit link to be paid. "
                "You can change the way in, but keep that until they have finished."
            )
    if form_of(after) != form_of(before):
        retire_consent(db, study)
    _store(db, account, study, "recruiting", after)


def _redefine(
    db: Session, account: Account, study: Study, changes: Mapping[str, Any], set_id: int | None
) -> None:
    """Change what defines the data, which is allowed only until there is some."""
    before = settings_of(study)
    after = changed(before, changes, "settings")
    if after == before and set_id == study.stimulus_set_id:
        return
    if is_frozen(db, study.id):
        raise ConflictError(
            "Someone has started a session, so the settings and stimuli are frozen. "
            "Duplicate the study to run it differently. If no session has sent a trial, "
            "an owner can withdraw them instead."
        )
    if set_id != study.stimulus_set_id:
        study.stimulus_set = find_set(db, account, set_id) if set_id else None
        study.stimulus_set_id = set_id
        audit.record(db, account, "study.stimuli", study.id, stimulus_set_id=set_id)
    _store(db, account, study, "settings", after)
    if study.status in (Status.OPEN, Status.PAUSED) or (study.stimulus_set and after != before):
        design_of(db, study)


def _store(db: Session, account: Account, study: Study, column: str, settings: BaseModel) -> None:
    before, after = getattr(study, column), settings.model_dump(mode="json")
    if differing := [name for name in after if after[name] != before.get(name)]:
        setattr(study, column, after)
        audit.record(db, account, f"study.{column}", study.id, changed=differing)
