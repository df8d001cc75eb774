"""The routes under /api/v1."""

from popout.api import (
    accounts,
    analyses,
    distortions,
    exports,
    imports,
    members,
    monitoring,
    precision,
    recruiting,
    renders,
    saving,
    stimulus_sets,
    studies,
    taking_part,
    workers,
)

ROUTERS = (
    saving.router,  # Routes are matched in order, and this is nearly every request.
    taking_part.router,
    accounts.router,
    analyses.router,
    distortions.router,
    exports.router,
    imports.router,
    members.router,
    monitoring.router,
    precision.router,
    recruiting.router,
    renders.router,
    stimulus_sets.router,
    studies.router,
    workers.router,
)
