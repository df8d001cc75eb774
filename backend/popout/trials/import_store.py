"""Between frames of imported trials and their chunks in the database."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from popout.paradigms.registry import get_paradigm
from popout.storage.database import commit_and_make_way
from popout.storage.tables.imports import Import, ImportChunk, ImportState
from popout.storage.tables.studies import Study
from popout.trials import roster
from popout.trials.items import StudyItems
from popout.trials.participants import Participants
from popout_analysis.reading.table import kept_rows

_CHUNK_ROWS = {"trials": 50_000, "images": 50, "items": 50_000}
_CHUNK_BYTES = 4 * 2**20


def stored_in(study_id: int) -> sa.ColumnElement[bool]:
    """A filter for the imports that count in a study."""
    return (Import.study_id == study_id) & (Import.state == ImportState.STORED)


def stored_ids(db: Session, study_id: int) -> Sequence[int]:
    return db.scalars(sa.select(Import.id).where(stored_in(study_id)).order_by(Import.id)).all()


def imported_version(db: Session, study_id: int) -> str:
    """A text that changes whenever the study's imported trials do, or who is excluded."""
    return ",".join(map(str, [*stored_ids(db, study_id), *sorted(roster.exclusions(db, study_id))]))


def imported_count(db: Session, study_id: int) -> int:
    """How many imported trials the study has."""
    return db.scalar(sa.select(sa.func.sum(Import.trials)).where(stored_in(study_id))) or 0


def imported_simulated(db: Session, study_id: int) -> int:
    """How many of those are marked as simulated."""
    previews = db.scalars(sa.select(Import.preview).where(stored_in(study_id)))
    return sum(preview.get("simulated", 0) for preview in previews)


def is_ready_made(study: Study, trials: pd.DataFrame) -> bool:
    """Whether the rows are values that were worked out elsewhere, and not trials."""
    return get_paradigm(study.paradigm).ready_made_column in trials


def imported_frame(
    db: Session, study: Study, participants: Participants = "all"
) -> pd.DataFrame | None:
    """The study's imported trials, as `read_trials` would give all their files together."""
    chunks = [chunk for one in stored_ids(db, study.id) for chunk in read_chunks(db, one)]
    if not chunks:
        return None
    trials = StudyItems(db, study).reconciled(chunks).frame
    simulated = np.asarray(trials.get("simulated", np.zeros(len(trials), dtype=bool)))
    wanted = simulated == (participants == "simulated")
    if participants != "all" and not wanted.all():
        trials = kept_rows(trials, wanted).reset_index(drop=True)
    return trials if len(trials) else None


def excluded_rows(db: Session, study: Study, imported: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows of `imported_frame` are of excluded participants."""
    trial_format = get_paradigm(study.paradigm).format
    return roster.rows_of(imported, trial_format, roster.exclusions(db, study.id))


def read_chunks(db: Session, import_id: int, kind: str = "trials") -> Iterator[pd.DataFrame]:
    """An import's rows, with one chunk in memory at a time."""
    mine = (ImportChunk.import_id == import_id) & (ImportChunk.kind == kind)
    for number in sorted(db.scalars(sa.select(ImportChunk.number).where(mine))):
        content = db.scalar(
            sa.select(ImportChunk.content).where(mine, ImportChunk.number == number)
        )
        if content is not None:
            yield pd.read_parquet(io.BytesIO(content))


def write_chunks(db: Session, import_id: int, frame: pd.DataFrame, kind: str = "trials") -> None:
    """Commit a frame a little at a time, so that no participant's trial waits for it."""
    size = _CHUNK_ROWS[kind]
    if kind == "images":  # which may be of any size
        size = max(1, min(size, _CHUNK_BYTES // int(frame["file"].map(len).max())))
    for number, start in enumerate(range(0, len(frame), size)):
        rows = frame.iloc[start : start + size]
        chunk = kept_rows(rows, np.ones(len(rows), dtype=bool))  # without the others' categories
        content = chunk.to_parquet(index=False, compression="zstd")
        row = {"import_id": import_id, "kind": kind, "number": number, "content": content}
        db.execute(sa.insert(ImportChunk), row)
        commit_and_make_way(db)


def erase_chunks(db: Session, import_id: int, *kinds: str) -> None:
    """Delete chunks as gently as they were written."""
    mine = (ImportChunk.import_id == import_id) & ImportChunk.kind.in_(kinds or list(_CHUNK_ROWS))
    for number in set(db.scalars(sa.select(ImportChunk.number).where(mine))):
        db.execute(sa.delete(ImportChunk).where(mine, ImportChunk.number == number))
        commit_and_make_way(db)
