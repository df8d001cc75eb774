import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, File, Form, UploadFile
from fastapi.concurrency import run_in_threadpool

from popout import erasure
from popout.accounts.access import CurrentAccount
from popout.monitoring.schemas import Exclusion
from popout.storage.database import Storage
from popout.storage.tables.imports import Import
from popout.studies.access import EditableStudy, ReadableStudy
from popout.trials.imports import people, service
from popout.trials.imports.schemas import ImportedParticipant, ImportOut
from popout.trials.imports.uploads import read_upload
from popout.trials.items import StudyItems
from popout.web.dependencies import Database, Id
from popout.web.paging import Page, Paging
from popout.web.schemas import validated
from popout_analysis.reading import ReadOptions
from popout_stimuli.errors import FieldError


def _sweep(storage: Storage) -> None:
    with storage.transaction() as db:
        service.sweep(db)
        people.list_earlier_imports(db)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    await run_in_threadpool(_sweep, app.state.storage)
    yield


def _editable_import(study: EditableStudy, import_id: Id, db: Database) -> Import:
    return service.find(db, study, import_id)


def _read_options(text: str) -> ReadOptions:
    try:
        return validated(ReadOptions, json.loads(text), "options")
    except json.JSONDecodeError, RecursionError:
        raise FieldError({"options": 'This must be JSON, such as {"rt_unit": "ms"}.'}) from None


EditableImport = Annotated[Import, Depends(_editable_import)]
_OPTIONS = Form(
    description="JSON with any of the reading options of `popout import`: "
    + ", ".join(f"`{name}`" for name in ReadOptions.model_fields),
    examples=['{"columns": ["target=ImageFile"], "keep": ["task=search"], "rt_unit": "ms"}'],
    max_length=100_000,
)

router = APIRouter(prefix="/studies/{study_id}/imports", tags=["Imports"], lifespan=_lifespan)


@router.get("")
def list_imports(study: ReadableStudy, paging: Paging, db: Database) -> Page[ImportOut]:
    """The imports whose trials count, newest first."""
    return service.listing(db, study, paging)


@router.post("", status_code=201)
def upload_import(
    study: EditableStudy,
    account: CurrentAccount,
    db: Database,
    files: Annotated[
        list[UploadFile], File(description="Files of trials and their images, or zips.")
    ],
    options: Annotated[str, _OPTIONS] = "{}",
    commit: Annotated[bool, Form(description="Store at once, without a preview.")] = False,
) -> ImportOut:
    """Read files and preview their trials. Nothing counts until the import is committed.

    One bad row refuses the whole upload. Trials that the study already has are not added again.
    """
    trials = read_upload(files, StudyItems(db, study), _read_options(options))
    batch = service.stage(db, study, trials)
    return ImportOut.model_validate(service.commit(db, account, study, batch) if commit else batch)


@router.get("/participants")
def list_imported_participants(
    study: ReadableStudy, paging: Paging, db: Database
) -> Page[ImportedParticipant]:
    """Everyone in the imports that count, with their totals."""
    return people.listing(db, study, paging)


@router.put("/{import_id}/participants/{number}/exclusion", status_code=204)
def exclude_imported_participant(
    batch: EditableImport, number: int, body: Exclusion, account: CurrentAccount, db: Database
) -> None:
    """Leave someone out of analyses, in all the study's imports. Their trials are kept."""
    people.set_exclusion(db, account, batch, number, body.reason)


@router.delete("/{import_id}/participants/{number}/exclusion", status_code=204)
def include_imported_participant(
    batch: EditableImport, number: int, account: CurrentAccount, db: Database
) -> None:
    """Undo an exclusion."""
    people.set_exclusion(db, account, batch, number, None)


@router.get("/{import_id}")
def get_import(batch: EditableImport) -> ImportOut:
    return ImportOut.model_validate(batch)


@router.post("/{import_id}/commit")
def commit_import(
    batch: EditableImport, study: EditableStudy, account: CurrentAccount, db: Database
) -> ImportOut:
    """Make a previewed import count. It is safe to send this twice."""
    return ImportOut.model_validate(service.commit(db, account, study, batch))


@router.delete("/{import_id}", status_code=204)
def delete_import(
    batch: EditableImport, study: EditableStudy, account: CurrentAccount, db: Database
) -> None:
    """Drop a preview, or erase an import's trials and the results that hold them."""
    erasure.delete_import(db, account, study, batch)
