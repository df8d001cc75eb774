from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile

from popout import erasure
from popout.accounts import audit
from popout.accounts.access import CurrentAccount
from popout.accounts.schemas import AuditEntryOut
from popout.monitoring import methods
from popout.stimulus_sets.uploads import named_bytes
from popout.storage.tables.studies import Role, Status, Study
from popout.studies import service, settings, settings_file
from popout.studies.access import EditableStudy, OwnedStudy, ReadableStudy, StudyRole
from popout.studies.schemas import (
    DesignOut,
    MethodsOut,
    ParadigmOut,
    StudyChange,
    StudyIn,
    StudyOut,
    StudySummary,
)
from popout.web.dependencies import BaseUrl, Database
from popout.web.downloads import download, file_response
from popout.web.paging import Page, Paging
from popout.web.schemas import RowId, SearchText

router = APIRouter(tags=["Studies"])


@router.get("/paradigms")
def list_paradigms(_: CurrentAccount) -> list[ParadigmOut]:
    """The experiments that a study can run, with their presets and the schema of their settings."""
    return settings.describe_paradigms()


@router.get("/studies")
def list_studies(
    account: CurrentAccount,
    paging: Paging,
    db: Database,
    search: SearchText = "",
    status: Status | None = None,
    paradigm: SearchText | None = None,
) -> Page[StudySummary]:
    """Your studies, newest first. Archived ones are listed only for `status=archived`."""
    query = service.find_studies(account, search, status, paradigm)
    return paging.fetch(db, query, Study.id, StudySummary.model_validate, newest_first=True)


@router.post("/studies", status_code=201)
def create_study(account: CurrentAccount, wanted: StudyIn, url: BaseUrl, db: Database) -> StudyOut:
    """You become its owner."""
    return service.describe_study(db, service.create_study(db, account, wanted), Role.OWNER, url)


@router.post("/studies/from-file", status_code=201)
def create_study_from_file(
    account: CurrentAccount,
    url: BaseUrl,
    db: Database,
    file: Annotated[UploadFile, File(description="A settings file, in YAML or JSON.")],
    stimulus_set_id: Annotated[RowId | None, Form()] = None,
) -> StudyOut:
    study = settings_file.import_study(db, account, named_bytes(file), stimulus_set_id)
    return service.describe_study(db, study, Role.OWNER, url)


@router.get("/studies/{study_id}")
def get_study(study: ReadableStudy, role: StudyRole, url: BaseUrl, db: Database) -> StudyOut:
    return service.describe_study(db, study, role, url)


@router.patch("/studies/{study_id}")
def change_study(
    study: EditableStudy,
    change: StudyChange,
    account: CurrentAccount,
    role: StudyRole,
    url: BaseUrl,
    db: Database,
) -> StudyOut:
    """Edit, open, pause, close or archive a study.

    Once a real session exists, changing `settings` or the stimulus set is refused with 409.
    """
    return service.describe_study(db, service.change_study(db, account, study, change), role, url)


@router.delete("/studies/{study_id}", status_code=204)
def delete_study(study: OwnedStudy, account: CurrentAccount, db: Database) -> None:
    """Erase an archived study, with its sessions, trials and results. It cannot be undone."""
    erasure.delete_study(db, account, study)


@router.post("/studies/{study_id}/duplicate", status_code=201)
def duplicate_study(
    study: EditableStudy, account: CurrentAccount, url: BaseUrl, db: Database
) -> StudyOut:
    """A new draft with the same settings, stimuli and seed, and no data."""
    return service.describe_study(db, service.duplicate_study(db, account, study), Role.OWNER, url)


@router.get("/studies/{study_id}/settings-file", **file_response("application/yaml"))
def download_settings_file(study: EditableStudy, db: Database) -> Response:
    text = settings_file.write_settings(db, study)
    return download(text, f"{study.name}.yaml", "application/yaml")


@router.get("/studies/{study_id}/design")
def get_design(study: ReadableStudy, db: Database) -> DesignOut:
    """Trials and expected duration, or a refusal that says why the study could not run."""
    return settings.describe_design(db, study)


@router.get("/studies/{study_id}/methods")
def get_methods(study: ReadableStudy, db: Database) -> MethodsOut:
    """A paragraph for a paper, from the study's settings and counts."""
    return methods.describe_methods(db, study)


@router.get("/studies/{study_id}/audit")
def list_study_audit_entries(
    study: EditableStudy, paging: Paging, db: Database, action: SearchText = ""
) -> Page[AuditEntryOut]:
    """The study's part of the audit log, newest first."""
    return audit.entries(db, paging, study.id, action)
