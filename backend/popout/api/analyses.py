import mimetypes
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response

from popout.accounts import audit
from popout.accounts.access import CurrentAccount
from popout.analyses import results, service
from popout.analyses.access import EditableAnalysis, ReadableAnalysis
from popout.analyses.schemas import AnalysisIn, AnalysisKindOut, AnalysisOut, RowOrder
from popout.jobs import service as jobs
from popout.storage.tables.jobs import Job, JobStatus
from popout.studies.access import EditableStudy, ReadableStudy
from popout.trials.exports.frames import documented, frame_response
from popout.trials.exports.options import TableFormat
from popout.web.dependencies import Database
from popout.web.downloads import attachment, file_response
from popout.web.paging import Page, Paging
from popout_analysis.registry import ANALYSES

router = APIRouter(tags=["Analyses"])

_ALL = "/studies/{study_id}/analyses"
_ONE = _ALL + "/{analysis_id}"
# A report or figure that is opened in a tab runs no script, and is not part of this site.
_INERT = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@router.get("/analysis-kinds")
def list_analysis_kinds(_: CurrentAccount) -> list[AnalysisKindOut]:
    """What can be asked for. Each one's options are in the schema of the request."""
    return list(map(AnalysisKindOut.model_validate, ANALYSES.values()))


@router.post(_ALL, status_code=202)
def request_analysis(
    study: EditableStudy,
    wanted: Annotated[AnalysisIn, Body()],
    account: CurrentAccount,
    db: Database,
) -> AnalysisOut:
    """Queue an analysis. Ask for it again until its `status` is neither queued nor running."""
    return service.describer(db, account)(service.request(db, account, study, wanted))


@router.get(_ALL)
def list_analyses(
    study: ReadableStudy,
    account: CurrentAccount,
    paging: Paging,
    db: Database,
    status: JobStatus | None = None,
) -> Page[AnalysisOut]:
    """Newest first."""
    query = service.of_study(study)
    query = query.where(Job.status == status) if status else query
    return paging.fetch(db, query, Job.id, service.describer(db, account), newest_first=True)


@router.get(_ONE)
def get_analysis(analysis: ReadableAnalysis, account: CurrentAccount, db: Database) -> AnalysisOut:
    return service.describer(db, account)(analysis)


@router.post(_ONE + "/cancel")
def cancel_analysis(
    analysis: EditableAnalysis, account: CurrentAccount, db: Database
) -> AnalysisOut:
    jobs.cancel(db, analysis)
    return service.describer(db, account)(analysis)


@router.delete(_ONE, status_code=204)
def delete_analysis(analysis: EditableAnalysis, account: CurrentAccount, db: Database) -> None:
    service.delete(db, account, analysis)


@router.get(_ONE + "/tables/{table}")
def list_result_rows(
    analysis: ReadableAnalysis,
    table: str,
    order: Annotated[RowOrder, Depends()],
    paging: Paging,
    db: Database,
) -> Page[dict[str, Any]]:
    """A page of one of the result's tables, sorted by any column."""
    return results.page_of(results.read_table(db, analysis, table), order, paging)


@router.get(_ONE + "/tables/{table}/download", **documented())
def download_result_table(
    analysis: ReadableAnalysis,
    table: str,
    account: CurrentAccount,
    db: Database,
    format: TableFormat = "csv",
) -> Response:
    """A whole table, as CSV, JSON Lines or Parquet."""
    frame = results.read_table(db, analysis, table)
    audit.record(
        db, account, "result.export", analysis.study_id, analysis_id=analysis.id, file=table
    )
    return frame_response(frame, format, results.download_name(db, analysis, table))


@router.get(_ONE + "/files/{name}", **file_response("*/*"))
def download_result_file(
    analysis: ReadableAnalysis, name: str, account: CurrentAccount, db: Database
) -> Response:
    """One of the result's `files`: `report.html`, `summary.json`, or a figure as SVG or PDF."""
    content = results.read_file(db, analysis, name)
    if not name.endswith(".svg"):  # which the result's own page asks for
        audit.record(
            db, account, "result.export", analysis.study_id, analysis_id=analysis.id, file=name
        )
    return Response(
        content,
        media_type=mimetypes.guess_type(name)[0] or "application/octet-stream",
        headers={
            **attachment(results.download_name(db, analysis, name)),
            "content-security-policy": _INERT,
        },
    )
