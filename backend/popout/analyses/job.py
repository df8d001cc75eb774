"""The worker's side of an analysis."""

import json
from dataclasses import replace

from popout.analyses import frozen_trials, inputs, named_models, results, service, thumbnails
from popout.analyses.steps import StoredSteps
from popout.jobs import service as jobs
from popout.jobs.attempts import Attempt
from popout.jobs.parts import PartsNeeded
from popout.storage.tables.jobs import FileRole
from popout_analysis import provenance, registry, running


def run(attempt: Attempt) -> None:
    wanted, study_ids = service.wanted_by(attempt.job), service.study_ids(attempt.job)
    attempt.progress(0, "Reading the trials")
    trials = frozen_trials.read(attempt)
    dataset = inputs.dataset(
        attempt.storage, study_ids, wanted.participants, trials.tables, same_items=wanted.same_items
    )
    whose = inputs.described(attempt.storage, study_ids, wanted.participants)
    tables = named_models.Tables.of(attempt.storage, study_ids, wanted.options)
    dataset = replace(dataset, tables=tables.models)
    version = provenance.versions().get("popout")
    identity = [provenance.input_provenance(dataset), tables.digests, version]
    steps = StoredSteps(attempt, json.dumps(identity))
    try:
        result = running.run(registry.lookup(wanted.name), dataset, wanted.options, steps)
    except PartsNeeded:
        frozen_trials.keep(attempt, trials)
        raise
    attempt.progress(0.95, "Drawing the figures")
    described, files = results.stored_form(replace(result, about=(whose, *result.about)))
    if result.stimuli:
        with attempt.storage.session() as db:
            files |= thumbnails.stored_form(db, attempt.job, result.stimuli)
    outcome = described.model_dump(mode="json") | {"fingerprints": trials.fingerprints}
    outcome["model_tables"] = tables.digests
    with attempt.storage.transaction() as db:
        job = attempt.finish(db, outcome)
        job.sources = trials.sources
        jobs.add_files(db, job.id, FileRole.OUTPUT, files)
