"""Asking for analyses, finding them, and erasing those that hold withdrawn trials."""

import dataclasses
from collections.abc import Callable
from datetime import datetime
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from popout.accounts import audit
from popout.accounts.tables import Account
from popout.analyses.schemas import REQUESTS, AnalysisOut, AnalysisRequest
from popout.errors import FieldError, NotFoundError
from popout.jobs import service as jobs
from popout.jobs.schemas import JobOut
from popout.jobs.tables import UNFINISHED, FileRole, Job, JobStatus, Queue
from popout.storage.database import lock
from popout.studies.access import authorise, role_in
from popout.studies.tables import Role, Study
from popout.trials import query
from popout.trials.participants import Participants
from popout.web.schemas import validated
from popout_analysis import registry
from popout_analysis.models.interface import ModelError
from popout_analysis.models.lookup import check_remote_name
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options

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
    _check_model_names(wanted.options)
    queue = Queue.MODELS if analysis.uses_models(wanted.options) else Queue.STATISTICS
    stored = wanted.model_dump(mode="json") | {"other_study_ids": other_ids}
    return jobs.enqueue(db, KIND, queue, stored, owner_id=account.id, study_id=study.id)


def _check_model_names(options: Options) -> None:
    """On the command line a model may be a file. Over HTTP it may not."""
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        names = value if isinstance(value, tuple) else (value,)
        try:
            for name in names if "model" in field.name or "network" in field.name else ():
                if isinstance(name, str):
                    check_remote_name(name)
        except ModelError as error:
            raise FieldError({f"options.{field.name}": str(error)}) from error


def wanted_by(job: Job) -> AnalysisRequest:
    """The request that the job was made from."""
    return validated(REQUESTS[registry.lookup(job.request["name"]).name], job.request)


def study_ids(job: Job) -> list[int]:
    assert job.study_id is not None  # only renders have none
    return [job.study_id, *job.request["other_study_ids"]]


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

    def describe(job: Job) -> AnalysisOut:
        now = (fingerprint(study_id, job.request["participants"]) for study_id in study_ids(job))
        readable = may_read(db, account, job)
        outcome = job.outcome if readable else None
        # A failure's message can quote another study's name, items or participants.
        message = job.message if readable else "It reads a study of which you are not a member."
        return AnalysisOut(
            **dict(JobOut.model_validate(job)) | {"message": message},
            **job.request,
            study_id=job.study_id,
            stale=outcome is not None and outcome["fingerprints"] != list(now),
            result=outcome,
        )

    return describe


def delete(db: Session, account: Account, job: Job) -> None:
    audit.record(db, account, "analysis.delete", job.study_id, analysis_id=job.id)
    db.delete(job)


def erase_results(db: Session, study_id: int, since: datetime | None = None) -> None:
    """Erase every result that may hold trials stored from `since` on; by default, any trials.

    An analysis under way starts again, and so cannot store what it has already read. Call this in
    the transaction that deletes the trials.
    """
    lock(db, db.get_one(Study, study_id))
    holding = sa.select(Job).where(Job.kind == KIND, Job.status.in_([*UNFINISHED, JobStatus.DONE]))
    for job in db.scalars(holding.options(defer(Job.outcome)).order_by(Job.id)).all():
        if study_id not in study_ids(job):
            continue
        lock(db, job)
        if job.status in UNFINISHED:
            jobs.requeue(job, "Starting again, since trials were erased.")
            jobs.delete_files(db, job, [FileRole.STEP])
        elif job.status is JobStatus.DONE and _may_hold(job, since):
            job.outcome, job.status = None, JobStatus.ERASED
            job.message = (
                "Erased, because it held trials that were withdrawn or deleted. Run it again."
            )
            jobs.delete_files(db, job, [FileRole.OUTPUT])


def _may_hold(job: Job, since: datetime | None) -> bool:
    if since is None or job.finished_at is None:
        return True
    return job.finished_at >= since and job.request["participants"] != "simulated"
