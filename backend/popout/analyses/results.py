"""A result as it is stored, and reading it back a page at a time."""

import io
from typing import Any

import pandas as pd
from sqlalchemy.orm import Session

from popout.analyses.schemas import FigureOut, ResultOut, RowOrder, TableOut
from popout.errors import ConflictError, NotFoundError
from popout.jobs import service as jobs
from popout.storage.tables.jobs import FileRole, Job
from popout.storage.tables.studies import Study
from popout.web.paging import Page, PageRequest
from popout_analysis.result import Result, plain
from popout_analysis.search.predictions import ALL_PAIRS
from popout_stimuli.errors import InputError
from popout_stimuli.rewording import with_labels


def stored_form(result: Result) -> tuple[ResultOut, dict[str, bytes]]:
    """The result's description, and its files. Tables are kept as Parquet, which keeps types."""
    files = result.render(tables=False, report_words=with_labels)
    described = ResultOut(
        title=result.title,
        about=list(result.about),
        summary=result.document(),
        headlines=list(result.headlines),
        figures=[
            FigureOut(name=name, title=plot.title, caption=plot.caption)
            for name, plot in result.figures.items()
        ],
        tables=[
            TableOut(
                name=name,
                title=table.title,
                caption=table.caption,
                rows=len(table.frame),
                columns=list(map(str, table.frame.columns)),
                item_columns=list(table.item_columns),
            )
            for name, table in result.tables.items()
        ],
        files=list(files),
    )
    for name, table in result.tables.items():
        files[f"tables/{name}"] = table.frame.rename(columns=str).to_parquet(index=False)
    return described, files


def description(job: Job) -> ResultOut:
    if job.outcome is None:
        raise ConflictError(f"Analysis {job.id} has no result: it is {job.status}. {job.message}")
    return ResultOut.model_validate(job.outcome)


def download_name(db: Session, job: Job, name: str) -> str:
    """A file's name, after what its result is of. The number tells one day's results apart."""
    study = db.get_one(Study, job.study_id).name[:40]
    marked = "-simulated" if description(job).summary.get("simulated") else ""
    return f"{study}-{job.request['name']}{marked}-{job.finished_at:%Y-%m-%d}-no{job.id}-{name}"


def model_scores(summary: dict[str, Any]) -> dict[str, str]:
    """Each model's r in its headline layer, over all pairs if it has such a row."""
    rows = [row for row in summary.get("models") or () if "r" in row and row.get("headline", True)]
    scores: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: row.get("split", ALL_PAIRS) != ALL_PAIRS):
        held_out = "" if row.get("split", ALL_PAIRS) == ALL_PAIRS else ", held out"
        score = "no r" if row["r"] is None else f"r = {row['r']:z.2f}{held_out}"
        scores.setdefault(row["model"], score)
    return scores


def read_file(db: Session, job: Job, name: str) -> bytes:
    files = description(job).files
    if name not in files:
        raise NotFoundError(f"This result has no such file. It has {', '.join(files)}.")
    return jobs.read_file(db, job.id, FileRole.OUTPUT, name)


def find_table(job: Job, name: str) -> TableOut:
    tables = {table.name: table for table in description(job).tables}
    if name not in tables:
        raise NotFoundError(f"This result has no such table. It has {', '.join(tables)}.")
    return tables[name]


def read_table(db: Session, job: Job, name: str) -> pd.DataFrame:
    content = jobs.read_file(db, job.id, FileRole.OUTPUT, f"tables/{find_table(job, name).name}")
    return pd.read_parquet(io.BytesIO(content))


def page_of(frame: pd.DataFrame, order: RowOrder, paging: PageRequest) -> Page[dict[str, Any]]:
    if order.sort is not None:
        if order.sort not in frame:
            raise InputError(f"sort must be one of the columns: {', '.join(frame.columns)}.")
        frame = frame.sort_values(order.sort, ascending=not order.descending, kind="stable")
    return paging.cut(len(frame), lambda rows: plain(frame.iloc[rows].to_dict("records")))
