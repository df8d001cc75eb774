from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.studies.access import ReadableStudy
from popout.trials.exports import service
from popout.trials.exports.frames import documented, download
from popout.trials.exports.options import DatasetLayout, ExportOptions, TableFormat
from popout.trials.participants import Participants
from popout.web.dependencies import AppStorage, Database


async def _snapshot(
    request: Request, account: CurrentAccount, storage: AppStorage
) -> AsyncIterator[Session]:
    async with (
        request.app.state.export_turns.take(account.id),
        contextmanager_in_threadpool(storage.snapshot()) as db,
    ):
        yield db


Snapshot = Annotated[Session, Depends(_snapshot)]
"""Open until the response has been made. List it after the study, so that strangers get none."""
Chosen = Annotated[ExportOptions, Depends()]

router = APIRouter(prefix="/studies/{study_id}", tags=["Exports"])


@router.get("/exports/trials", **documented())
def export_trials(
    study: ReadableStudy,
    account: CurrentAccount,
    db: Database,
    snapshot: Snapshot,
    table_format: Annotated[TableFormat, Query(alias="format")] = "csv",
    participants: Participants = "real",
    recruiter_ids: bool = False,
) -> Response:
    """Every trial, collected or imported, as a stream. `recruiter_ids` takes an editor.

    Rows that the analyses leave out are marked `practice`, `spoiled` or `excluded`.
    """
    options = ExportOptions(participants=participants, recruiter_ids=recruiter_ids)
    made = service.export(db, snapshot, account, study.id, table_format, options)
    return download(made.content, made.filename)


@router.get("/exports/{layout}", **documented("zip", "h5"))
def export_dataset(
    study: ReadableStudy,
    layout: DatasetLayout,
    options: Chosen,
    account: CurrentAccount,
    db: Database,
    snapshot: Snapshot,
) -> Response:
    """The study as a documented dataset in a zip or, for `rsatoolbox`, dissimilarities in HDF5.

    `tidy` is the trials with a data dictionary. `outliers` and `each_participant` concern
    `rsatoolbox` alone, and `recruiter_ids` takes an editor.
    """
    made = service.export(db, snapshot, account, study.id, layout, options)
    return download(made.content, made.filename)
