"""The trials that a study collected, as the tables that analyses read."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from popout.paradigms.registry import get_paradigm
from popout.storage.tables.sessions import Kind, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.designs import design_of
from popout.studies.invitation import recruiting_of
from popout_analysis.too_fast import MIN_RT_MS

CHUNK_TRIALS = 20_000
_ANALYSED = ("session_id", "phase", "facts", "response", "correct", "rt_ms", "spoiled", "overlap")
_ARROW = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}


def chunked(sessions: Sequence[StudySession]) -> Iterator[list[StudySession]]:
    """Whole sessions, in groups whose rows fit in memory as Python objects."""
    chunk, size = [], 0
    for session in sessions:
        chunk.append(session)
        size += max(session.tally.get("trials", 0), 20)
        if size >= CHUNK_TRIALS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def analysed_columns(study: Study) -> tuple[str, ...]:
    """Those that `analysis_frame` needs."""
    return (*_ANALYSED, "slot") if recruiting_of(study).visits.count > 1 else _ANALYSED


def read_rows(db: Session, sessions: Sequence[StudySession], names: Sequence[str]) -> pa.Table:
    """Columns of the sessions' trials, in the order they were run."""
    columns = [Trial.__table__.c[name] for name in names]
    query = sa.select(*columns).where(Trial.session_id.in_([session.id for session in sessions]))
    with db.connection().execute(query.order_by(Trial.session_id, Trial.run, Trial.seq)) as result:
        rows = result.cursor.fetchall()  # the driver's own tuples, at half the cost of `Row`s
    wanted = pa.schema({column.name: _ARROW[column.type.python_type] for column in columns})
    flag = pa.int8() if db.get_bind().dialect.name == "sqlite" else pa.bool_()
    given = pa.struct({f.name: flag if f.type == pa.bool_() else f.type for f in wanted})
    return pa.table(pa.array(rows, given).flatten(), names=list(names)).cast(wanted)


def analysis_frame(
    db: Session, study: Study, sessions: Sequence[StudySession], rows: pd.DataFrame
) -> pd.DataFrame:
    """The paradigm's columns for stored rows, whose text is categorical."""
    design, person = design_of(db, study), get_paradigm(study.paradigm).format.person
    place = pd.Index([session.id for session in sessions]).get_indexer(pd.Index(rows["session_id"]))
    stored = pd.DataFrame(
        {
            person: pd.Categorical([session.participant for session in sessions])[place],
            **_facts(rows["facts"], list(design.facts)),
            "response": _filled(rows["response"]),
            "correct": rows["correct"].astype("boolean" if rows["correct"].hasnans else "bool"),
            "rt_s": rows["rt_ms"] / 1000,
            "practice": rows["phase"] != "main",
            "spoiled": (rows["spoiled"] != "") | rows["overlap"],
            "simulated": np.array([one.kind == Kind.SIMULATED for one in sessions], bool)[place],
        }
    )
    if design.settings.min_rt_ms != MIN_RT_MS:  # which analyses would otherwise assume
        stored["min_rt_ms"] = float(design.settings.min_rt_ms)
    if design.chance is None:
        del stored["correct"]
    frame = design.analysis_frame(stored)
    if recruiting_of(study).visits.count > 1:
        frame = frame.assign(visit=_visits(sessions, place, rows["slot"]))
    return _tidied(frame)


def _visits(
    sessions: Sequence[StudySession], place: NDArray[np.intp], slots: pd.Series[int]
) -> pd.Series[Any]:
    """Each row's visit, given its session's place among these."""
    visits, slot = np.ones(len(slots), int), slots.to_numpy()
    for at, rows in slots.groupby(place).indices.items():
        visits[rows] += np.searchsorted(sessions[cast(int, at)].visit_starts, slot[rows], "right")
    return pd.Series(visits, slots.index).astype("category")


def _facts(stored: pd.Series[Any], names: Sequence[str]) -> dict[str, pd.Categorical]:
    """A column for each fact. Many trials have the same facts, and those are parsed once."""
    distinct = orjson.loads(f"[{','.join(stored.cat.categories.tolist())}]")
    codes = stored.cat.codes.to_numpy()
    return {name: pd.Categorical([one.get(name, "") for one in distinct])[codes] for name in names}


def _filled(column: pd.Series[Any]) -> pd.Series[Any]:
    return column.cat.set_categories(column.cat.categories.union([""])).fillna("")


def _tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """With categories as a file of the same trials would give them: those used, as text."""
    frame = frame.reset_index(drop=True)
    for name in frame.select_dtypes("category"):
        used = frame[name].cat.remove_unused_categories()
        frame[name] = pd.Categorical.from_codes(used.cat.codes, used.cat.categories.astype("str"))
    return frame
