"""Asking for analyses, and finding them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.roles import role_in
from popout.analyses import named_models
from popout.analyses.schemas import REQUESTS, AnalysisOut, AnalysisRequest
from popout.errors import NotFoundError
from popout.jobs import service as jobs
from popout.jobs.schemas import JobOut
from popout.storage.base import Base
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.imports import Import
from popout.storage.tables.jobs import Job, Queue
from popout.storage.tables.studies import Role, Study
from popout.studies.access import authorise
from popout.trials import query
from popout.trials.participants import Participants
from popout.web.schemas import validated
from popout_analysis import registry
from popout_analysis.models.tables import table_kind
from popout_stimuli.errors import InputError

KIND = "analysis"


def request(db: Session, account: Account, study: Study, wanted: AnalysisRequest) -> Job:
    """Queue an analysis of the study, for the worker that suits it."""
    analysis = registry.lookup(wanted.name)
    other_ids = sorted(set(wanted.other_study_ids) - {study.id})
    studies = [study, *(authorise(db, other, account, Role.ANALYST)[0] for other in other_ids)]
    for each in sorted(studies, key=lambda each: each.id):
        if each.paradigm != analysis.paradigm:
            raise InputError(
                f'"{analysis.name}" reads {analysis.paradigm} trials, and "{each.name}" is a '
                f"{each.paradigm} study."
            )
        lock(db, each)  # so that a withdrawal under way sees this job
    named_models.check(db, studies, wanted.options)
    # Tables are no work for a machine that runs networks, nor is a study with no images.
    names = named_models.names_in(wanted.options)
    has_images = all(each.stimulus_set_id for each in studies)
    runnable = not all(map(table_kind, names)) if names else has_images
    queue = Queue.MODELS if runnable and analysis.uses_models(wanted.options) else Queue.STATISTICS
    stored = wanted.model_dump(mode="json") | {"other_study_ids": other_ids}
    return jobs.enqueue(db, KIND, queue, stored, owner_id=account.id, study_id=study.id)


def wanted_by(job: Job) -> AnalysisRequest:
    """The request that the job was made from."""
    return validated(REQUESTS[registry.lookup(job.request["name"]).name], job.request)


def study_ids(job: Job) -> list[int]:
    assert job.study_id is not None  # only renders have none
    return [job.study_id, *job.request["other_study_ids"]]


def source_name(table: type[Base], key: int) -> str:
    """A session or an import, as it stands in a job's `sources`."""
    return f"{table.__tablename__}/{key}"


def has_rows_of(batch: Import, participants: Participants) -> bool:
    simulated: int = batch.preview.get("simulated", 0)
    return {"real": simulated < batch.trials, "simulated": simulated > 0, "all": True}[participants]


def of_study(study: Study) -> sa.Select[Job]:
    return sa.select(Job).where(Job.kind == KIND, Job.study_id == study.id)


def may_read(db: Session, account: Account, job: Job) -> bool:
    """A result is for those who may read every study in it."""
    return all(role_in(db, study_id, account) for study_id in study_ids(job))


def find(db: Session, account: Account, study: Study, analysis_id: int) -> Job:
    job = db.scalar(of_study(study).where(Job.id == analysis_id))
    if job is None or not may_read(db, account, job):
        raise NotFoundError(f"This study has no analysis {analysis_id} that you may read.")
    return job


def describer(db: Session, account: Account) -> Callable[[Job], AnalysisOut]:
    """Describes analyses, looking each study's fingerprint up once for them all."""

    @cache
    def fingerprint(study_id: int, participants: Participants) -> str:
        return query.fingerprint(db, study_id, participants)

    def is_stale(job: Job, outcome: dict[str, Any]) -> bool:
        ids, used = study_ids(job), outcome.get("model_tables", {})
        current = [fingerprint(study_id, job.request["participants"]) for study_id in ids]
        return bool(
            outcome["fingerprints"] != current or used != named_models.digests(db, ids, used)
        )

    def describe(job: Job) -> AnalysisOut:
        readable = may_read(db, account, job)
        outcome = job.outcome if readable else None
        # A failure's message can quote another study's name, items or participants.
        message = job.message if readable else "It reads a study of which you are not a member."
        return AnalysisOut(
            **dict(JobOut.model_validate(job)) | {"message": message},
            **job.request,
            study_id=job.study_id,
            stale=outcome is not None and is_stale(job, outcome),
            result=outcome,
        )

    return describe


def delete(db: Session, account: Account, job: Job) -> None:
    audit.record(db, account, "analysis.delete", job.study_id, analysis_id=job.id)
    db.delete(job)
