"""Between frames of imported trials and their chunks in the database."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.storage.database import commit_and_make_way
from popout.storage.tables.imports import Import, ImportChunk, ImportState
from popout.trials.participants import Participants
from popout_analysis.reading import TrialBlocks, combine
from popout_analysis.reading.table import kept_rows
from popout_stimuli.tables.spool import Spool

_CHUNK_ROWS = {"trials": 50_000, "images": 50}


def stored_in(study_id: int) -> sa.ColumnElement[bool]:
    """A filter for the imports that count in a study."""
    return (Import.study_id == study_id) & (Import.state == ImportState.STORED)


def stored_ids(db: Session, study_id: int) -> Sequence[int]:
    return db.scalars(sa.select(Import.id).where(stored_in(study_id)).order_by(Import.id)).all()


def imported_version(db: Session, study_id: int) -> str:
    """A text that changes whenever the study's imported trials do."""
    return ",".join(map(str, stored_ids(db, study_id)))


def imported_count(db: Session, study_id: int) -> int:
    """How many imported trials the study has."""
    return db.scalar(sa.select(sa.func.sum(Import.trials)).where(stored_in(study_id))) or 0


def imported_simulated(db: Session, study_id: int) -> int:
    """How many of those are marked as simulated."""
    previews = db.scalars(sa.select(Import.preview).where(stored_in(study_id)))
    return sum(preview.get("simulated", 0) for preview in previews)


def imported_frame(
    db: Session, study_id: int, participants: Participants = "all"
) -> pd.DataFrame | None:
    """The study's imported trials, as `read_trials` would give all their files together."""
    trials = imported_blocks(db, study_id, participants, Spool(in_memory=True))
    return trials.whole().frame if trials else None


def imported_blocks(
    db: Session, study_id: int, participants: Participants, spool: Spool
) -> TrialBlocks | None:
    """The same, left in blocks in a spool."""

    def wanted(block: pd.DataFrame) -> pd.DataFrame:
        simulated = np.asarray(block.get("simulated", np.zeros(len(block), dtype=bool)))
        return kept_rows(block, simulated == (participants == "simulated"))

    trials = combine(study_chunks(db, study_id), spool)
    if participants != "all":
        trials = trials.changed(wanted)
    return trials if trials.rows else None


def study_chunks(db: Session, study_id: int) -> Iterator[pd.DataFrame]:
    """The rows of the imports that count, as they were stored."""
    return (frame for one in stored_ids(db, study_id) for frame in read_chunks(db, one))


def read_chunks(db: Session, import_id: int, kind: str = "trials") -> Iterator[pd.DataFrame]:
    """An import's rows, with one chunk in memory at a time."""
    mine = (ImportChunk.import_id == import_id) & (ImportChunk.kind == kind)
    for number in sorted(db.scalars(sa.select(ImportChunk.number).where(mine))):
        content = db.scalar(
            sa.select(ImportChunk.content).where(mine, ImportChunk.number == number)
        )
        if content is not None:
            yield pd.read_parquet(io.BytesIO(content))


def write_chunks(
    db: Session, import_id: int, frames: Iterable[pd.DataFrame], kind: str = "trials"
) -> None:
    """Commit frames a little at a time, so that no participant's trial waits for them."""
    size = _CHUNK_ROWS[kind]
    chunks = (one.iloc[at : at + size] for one in frames for at in range(0, len(one), size))
    for number, chunk in enumerate(chunks):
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
