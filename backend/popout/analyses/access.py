"""Typed dependencies for routes with an `{analysis_id}`."""

from typing import Annotated

from fastapi import Depends

from popout.accounts.access import CurrentAccount
from popout.analyses import service
from popout.storage.tables.jobs import Job
from popout.studies.access import EditableStudy, ReadableStudy
from popout.web.dependencies import Database, Id


def _readable(study: ReadableStudy, analysis_id: Id, account: CurrentAccount, db: Database) -> Job:
    return service.find(db, account, study, analysis_id)


def _editable(study: EditableStudy, analysis_id: Id, account: CurrentAccount, db: Database) -> Job:
    return service.find(db, account, study, analysis_id)


ReadableAnalysis = Annotated[Job, Depends(_readable)]
EditableAnalysis = Annotated[Job, Depends(_editable)]
