"""How far each cell of a study's factors is covered. It reads the plans, and no trial."""

from collections.abc import Mapping

import numpy as np
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from popout.paradigms.interface import Design
from popout.paradigms.plans import SlotTable
from popout.sessions.totals import USABLE, flagged
from popout.storage.tables.sessions import SessionRecord, StudySession
from popout.studies.settings import describe_cells
from popout.web.schemas import Out


class CellCoverage(Out):
    levels: dict[str, str] = Field(examples=[{"pose": "rotated", "exposure_ms": "40"}])
    participants: int = Field(examples=[12])
    """Those who have given a usable trial in this cell."""
    trials: int = Field(examples=[570])
    """Unspoiled ones after practice; in search, the correct ones."""


def cell_coverage(
    db: Session, design: Design, which: sa.ColumnElement[bool], slots: Mapping[int, bytes]
) -> list[CellCoverage]:
    """Over those of the sessions in `which` that have their slots' flags in `slots`."""
    if not (design.schedule and (cells := describe_cells(design))):
        return []
    cell_of = design.schedule.cells_of(range(len(design.schedule.conditions)))
    people, trials = np.zeros((2, len(cells)), int)
    plans = sa.select(SessionRecord.session_id, SessionRecord.plan).join(StudySession)
    for session_id, plan in db.execute(plans.where(which)):
        if session_id in slots:
            conditions = SlotTable.from_bytes(plan).numbers("condition")
            usable = cell_of[conditions[flagged(slots[session_id], USABLE)]]
            counts = np.bincount(usable, minlength=len(cells))
            people += counts > 0
            trials += counts
    return [
        CellCoverage(levels=cell.levels, participants=count, trials=total)
        for cell, count, total in zip(cells, people.tolist(), trials.tolist(), strict=True)
    ]
