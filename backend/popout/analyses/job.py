"""The worker's side of an analysis."""

import json

from popout.analyses import inputs, results, service, thumbnails
from popout.analyses.steps import StoredSteps
from popout.jobs import service as jobs
from popout.jobs.claims import Claim
from popout.storage.tables.jobs import FileRole
from popout_analysis import provenance, registry, running


def run(claim: Claim) -> None:
    wanted = service.wanted_by(claim.job)
    claim.progress(0, "Reading the trials")
    study_ids = service.study_ids(claim.job)
    dataset, fingerprints = inputs.load(claim.storage, study_ids, wanted.participants)
    steps = StoredSteps(
        claim, json.dumps([provenance.input_provenance(dataset), provenance.versions()])
    )
    result = running.run(registry.lookup(wanted.name), dataset, wanted.options, steps)
    claim.progress(0.95, "Drawing the figures")
    described, files = results.stored_form(result)
    if result.stimuli:
        with claim.storage.session() as db:
            files |= thumbnails.stored_form(db, claim.job, result.stimuli)
    with claim.storage.transaction() as db:
        claim.finish(db, described.model_dump(mode="json") | {"fingerprints": fingerprints})
        jobs.add_files(db, claim.job.id, FileRole.OUTPUT, files)
