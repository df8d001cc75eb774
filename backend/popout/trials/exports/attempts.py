"""Everything stored about a study's collected trials, as flat tables. No recruiter's ID is here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from sqlalchemy.orm import Session

from popout.paradigms.exports import ATTEMPT_COLUMNS
from popout.sessions.totals import SessionTotals
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.designs import design_of
from popout.studies.invitation import recruiting_of
from popout.trials import collected, query
from popout.trials.participants import Participants

_AS_STORED = ("phase", "block", "run", "seq", "slot", "attempt", "expected")
_STORED = [column.name for column in Trial.__table__.c if column.name != "received_at"]
_PHASE = pa.struct({"name": pa.string(), "duration_ms": pa.float64()})
_DETAILS = pyarrow.json.ParseOptions(
    explicit_schema=pa.schema(
        {
            "timing": pa.struct(
                {
                    "refresh_hz": pa.float64(),
                    "dropped_frames": pa.int64(),
                    "phases": pa.list_(_PHASE),
                }
            ),
            "size": pa.struct({"px_per_deg": pa.float64(), "scale": pa.float64()}),
        }
    ),
    unexpected_field_behavior="ignore",
)


def describe_columns(db: Session, study: Study) -> dict[str, str]:
    """The meaning of each column that `iter_trials` adds to the analysis frame's.

    The reader takes no column from `phase` on for a fact of the trial.
    """
    screens = design_of(db, study).screens
    columns = dict(ATTEMPT_COLUMNS)
    if recruiting_of(study).visits.count == 1:
        del columns["visit"]
    return columns | {f"{name}_ms": f"How long the {name} was on screen." for name in screens}


def iter_trials(
    db: Session, study: Study, participants: Participants = "real"
) -> Iterator[pd.DataFrame]:
    """Chunks of whole sessions with the same columns; none if nothing was collected.

    Analysed from a file, they give what `study_trials` gives on the server.
    """
    with ThreadPoolExecutor(1) as parser:
        previous = []
        for sessions in collected.chunked(query.sessions_of(db, study, participants)):
            stored = collected.read_rows(db, sessions, _STORED)
            # Parsing takes as long as reading, and leaves Python free to read the next chunk.
            previous.append((sessions, stored, parser.submit(_parsed, stored["details"])))
            if len(previous) > 1:
                yield _flat(db, study, *previous.pop(0))
        if previous:
            yield _flat(db, study, *previous.pop())


def _parsed(details: pa.ChunkedArray) -> pa.Table:
    """The timing and size, which have one shape. `shown`, before them, can have any at all."""
    ends = pc.list_element(pc.split_pattern(details, ',"timing":', max_splits=1, reverse=True), 1)
    texts = pc.binary_join_element_wise('{"timing":', ends, "").combine_chunks()
    lines = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), "\n")[
        0
    ].as_buffer()
    alone = pyarrow.json.ReadOptions(use_threads=False, block_size=lines.size)
    return pyarrow.json.read_json(pa.BufferReader(lines), alone, _DETAILS).flatten()


def _flat(
    db: Session,
    study: Study,
    sessions: Sequence[StudySession],
    stored: pa.Table,
    parsing: Future[pa.Table],
) -> pd.DataFrame:
    rows = stored.drop_columns("details").to_pandas(strings_to_categorical=True)
    parsed = parsing.result()
    excluded = [session.id for session in sessions if query.reason_left_out(session)]
    struggling = [session.id for session in sessions if SessionTotals(**session.tally).struggling]
    return collected.analysis_frame(db, study, sessions, rows).assign(
        excluded=rows["session_id"].isin(excluded),
        **{name: rows[name] for name in _AS_STORED},
        answer=rows["response"],
        spoiled_by=rows["spoiled"],
        overlap=rows["overlap"],
        too_fast=rows["too_fast"],
        **_durations(parsed["timing.phases"].combine_chunks(), design_of(db, study).screens),
        refresh_hz=parsed["timing.refresh_hz"].to_pandas(),
        dropped_frames=parsed["timing.dropped_frames"].to_pandas().astype("Int64"),
        struggling_computer=rows["session_id"].isin(struggling),
        pixels_per_degree=parsed["size.px_per_deg"].to_pandas(),
        scale=parsed["size.scale"].to_pandas(),
        details=stored["details"].to_pandas(),
    )


def _durations(phases: pa.ListArray, screens: Sequence[str]) -> dict[str, pd.Series[float]]:
    trial = pc.list_parent_indices(phases).to_numpy()
    name, durations = phases.flatten().flatten()
    duration_ms = durations.to_numpy(zero_copy_only=False)
    columns = {}
    for screen in screens:
        values = np.full(len(phases), np.nan)
        own = np.asarray(pc.equal(name, screen).fill_null(False))
        values[trial[own]] = duration_ms[own]
        columns[f"{screen}_ms"] = pd.Series(values)
    return columns
