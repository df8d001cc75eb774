"""Previewing, committing and deleting imports.

A preview already writes every trial, in small transactions, under an import that nothing counts.
Committing is then one update, so an import is all or nothing however it is interrupted.
"""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError, NotFoundError
from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import save_set
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.imports import Import, ImportState
from popout.storage.tables.studies import Status, Study
from popout.studies.designs import is_frozen
from popout.trials import import_store, roster
from popout.trials.imports import images, preview
from popout.trials.imports.schemas import ImportOut
from popout.web.paging import Page, PageRequest
from popout_analysis.reading import TrialTable
from popout_analysis.reading.table import stack

PREVIEW_LIFE = timedelta(hours=6)


def stage(db: Session, study: Study, trials: TrialTable) -> Import:
    """Write the trials that are new to the study, and return their preview. Commits as it goes."""
    sweep(db)
    trial_format = get_paradigm(study.paradigm).format
    _check_study(db, study, ready_made=import_store.is_ready_made(study, trials.frame))
    people = sorted(trials.frame[trial_format.person].unique())
    preview.check_names(db, study, people)
    if trials.stimuli and study.stimulus_set:
        shown = trial_format.item_names(trials.frame)
        images.check_same(db, study.stimulus_set, trials.stimuli, shown)
    compared_with = preview.sharing_people(db, study.id, people)
    new = preview.without_repeats(db, study, trials, compared_with)
    preview.check_fit(db, study, new.frame)
    description = preview.describe(db, study, new)
    batch = Import(
        study_id=study.id,
        state=ImportState.WRITING,
        files=list(trials.files),
        trials=len(new.frame),
        digest=trials.digest,
        people=people,
        roster=roster.of_trials(new.frame, trial_format),
        compared_with=compared_with,
        preview=description.model_dump(),
    )
    db.add(batch)
    db.commit()
    import_store.write_chunks(db, batch.id, new.frame)
    if description.images and trials.stimuli and batch.trials:
        images.keep(db, batch.id, trials.stimuli)
    batch.state = ImportState.PREVIEW if batch.trials else ImportState.DUPLICATE
    db.commit()
    return batch


def commit(db: Session, account: Account, study: Study, batch: Import) -> Import:
    """Make a previewed import count. Doing so twice is the same as once."""
    if batch.state != ImportState.PREVIEW:
        return batch
    if not (chunks := list(import_store.read_chunks(db, batch.id))):
        return _as_duplicate(db, study, batch)  # it has just been discarded
    trials = stack(chunks)
    preview.check_fit(db, study, trials)
    sent, set_id, own_set = images.kept(db, batch.id), study.stimulus_set_id, None
    if sent and study.stimulus_set:  # which it has gained since the preview
        shown = get_paradigm(study.paradigm).format.item_names(trials)
        images.check_same(db, study.stimulus_set, sent, shown)
    elif sent:
        source = f"Imported from {batch.files[0]}"
        own_set = save_set(db, sent, name=study.name, owner_id=account.id, source=source)
    lock(db, study)
    lock(db, batch)
    if batch.state != ImportState.PREVIEW or not _still_new(db, study, batch):
        db.rollback()
        return _as_duplicate(db, study, batch)
    _check_study(db, study, ready_made=batch.preview["ready_made"])
    if sent and study.stimulus_set_id != set_id:
        raise ConflictError("The study's stimulus set has just changed. Confirm the import again.")
    if own_set:
        study.stimulus_set = own_set
    batch.state = ImportState.STORED
    audit.record(db, account, "trials.import", study.id, import_id=batch.id, trials=batch.trials)
    db.commit()
    import_store.erase_chunks(db, batch.id, "images", "items")
    return batch


def sweep(db: Session) -> None:
    """Erase deleted imports, and those that were abandoned or interrupted."""
    db.execute(sa.update(Import).where(_expired()).values(state=ImportState.DISCARDED))
    db.commit()
    discarded = sa.select(Import.id).where(Import.state == ImportState.DISCARDED)
    for import_id in db.scalars(discarded).all():
        import_store.erase_chunks(db, import_id)
        db.execute(sa.delete(Import).where(Import.id == import_id))
        db.commit()


def find(db: Session, study: Study, import_id: int) -> Import:
    batch = db.scalar(sa.select(Import).where(Import.id == import_id, ~_expired()))
    hidden = (ImportState.WRITING, ImportState.DISCARDED)
    if batch is None or batch.study_id != study.id or batch.state in hidden:
        raise NotFoundError(f"This study has no import {import_id}. A preview lasts six hours.")
    return batch


def listing(db: Session, study: Study, paging: PageRequest) -> Page[ImportOut]:
    """The imports that count, newest first."""
    query = sa.select(Import).where(import_store.stored_in(study.id))
    return paging.fetch(db, query, Import.id, ImportOut.model_validate, newest_first=True)


def _expired() -> sa.ColumnElement[bool]:
    return (Import.state != ImportState.STORED) & (Import.created_at < now() - PREVIEW_LIFE)


def _still_new(db: Session, study: Study, batch: Import) -> bool:
    return preview.sharing_people(db, study.id, batch.people) == batch.compared_with


def _as_duplicate(db: Session, study: Study, batch: Import) -> Import:
    """Another request got there first: with this import, with the same files, or with others."""
    lock(db, batch)
    if batch.state == ImportState.STORED:
        return batch
    twin = sa.select(Import.id).where(
        import_store.stored_in(study.id), Import.digest == batch.digest
    )
    if batch.state == ImportState.DISCARDED or db.scalar(twin) is None:
        raise ConflictError(
            "The study's imports of these participants changed after this preview. "
            "Send the files again."
        )
    batch.state, batch.trials = ImportState.DUPLICATE, 0
    return batch


def check_not_archived(study: Study) -> None:
    if study.status == Status.ARCHIVED:
        raise ConflictError("This study is archived, so its data cannot change.")


def _check_study(db: Session, study: Study, *, ready_made: bool) -> None:
    check_not_archived(study)
    earlier = db.scalar(sa.select(Import.preview).where(import_store.stored_in(study.id)).limit(1))
    collects = study.status in (Status.OPEN, Status.PAUSED) or is_frozen(db, study.id)
    if (earlier and earlier["ready_made"] != ready_made) or (ready_made and collects):
        raise ConflictError(
            "Ready-made values and response times are on different scales, and cannot "
            "share a study. Import these into a new one."
        )
