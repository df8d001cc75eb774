"""The pages."""

from popout.dashboard import (
    accounts,
    analyses,
    distortions,
    exports,
    imports,
    members,
    participant,
    planning,
    recruiting,
    reference,
    renders,
    sessions,
    settings,
    sign_in,
    stimulus_sets,
    studies,
)

ROUTERS = (
    participant.router,
    accounts.router,
    analyses.router,
    distortions.router,
    exports.router,
    imports.router,
    members.router,
    planning.router,  # before the sessions, whose ids would match its page
    recruiting.router,
    reference.router,
    renders.router,
    sessions.router,
    settings.router,
    sign_in.router,
    stimulus_sets.router,
    studies.router,
)
