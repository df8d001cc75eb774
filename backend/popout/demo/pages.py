"""A newcomer's own result. Only `popout demo` has these pages, and only for its own studies."""

from collections.abc import Collection
from functools import partial

from fastapi import APIRouter, Request, Response

from popout.analyses import service as analyses
from popout.api.taking_part import OwnToken
from popout.demo import comparing
from popout.demo.studies import MEANINGS, RESULT_PATH
from popout.errors import NotFoundError
from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import load_set
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.trials.query import study_trials
from popout.web.dependencies import AppStorage, Database
from popout.web.templates import render
from popout_analysis import plotting, report
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

_COMPARE = {"search": comparing.searched, "recognition": comparing.recognised}
_PICTURE_PX = 128


def router_for(study_ids: Collection[int]) -> APIRouter:
    router = APIRouter(prefix=RESULT_PATH)

    @router.get("/{code}")
    def own_result_page(request: Request, code: str) -> Response:
        """Its script asks for the result, with the token that the browser kept."""
        return render(request, "demo/result.html", code=code)

    @router.get("")
    def own_result(
        request: Request, token: OwnToken, db: Database, storage: AppStorage
    ) -> Response:
        session = db.get_one(StudySession, token.session_id)
        if session.study_id not in study_ids:
            raise NotFoundError("Only the demo's own studies show participants their results.")
        study = db.get_one(Study, session.study_id)
        trials = study_trials(db, study).frame
        if len(trials):
            trials = trials[
                trials[get_paradigm(study.paradigm).format.person] == session.participant
            ]
        if session.status is not SessionStatus.COMPLETE or trials.empty:
            return render(request, "demo/nothing.html", reason="unfinished")
        every = db.scalars(analyses.of_study(study).order_by(Job.id)).all()
        job = next((one for one in every if _has_run_models(one, study)), None)
        if job is None:
            is_coming = not every or any(one.status in UNFINISHED for one in every)
            return render(request, "demo/nothing.html", reason="waiting" if is_coming else "failed")
        assert study.stimulus_set_id is not None  # or nobody could have taken part
        return render(
            request,
            f"demo/{study.paradigm}.html",
            found=_COMPARE[study.paradigm](db, trials, job),
            meanings=MEANINGS,
            picture=partial(_picture, load_set(storage, study.stimulus_set_id)),
        )

    return router


def _has_run_models(job: Job, study: Study) -> bool:
    """On this study alone, and with no other real person's trials."""
    request = job.request
    if (request["name"], request["participants"]) != (study.paradigm, "simulated"):
        return False
    tables = {table["name"] for table in (job.outcome or {}).get("tables", ())}
    has_models = job.status is JobStatus.DONE and tables & {"distances", "model_trials"}
    return bool(has_models) and not request["other_study_ids"]


def _picture(stimuli: StimulusSet, item: str) -> str:
    return report.data_url(encode_png(plotting.thumbnail(stimuli, item, _PICTURE_PX)), "image/png")
