"""The web application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from popout.accounts.access import identify
from popout.api import health, saving
from popout.api.routers import ROUTERS as ROUTES
from popout.dashboard.routers import ROUTERS as PAGES
from popout.settings import Settings, load_settings
from popout.storage.migrate import open_storage
from popout.web.dependencies import FORM_LIMITS
from popout.web.errors import ERROR_RESPONSES, handle_errors
from popout.web.middleware import API_PREFIX, Guard
from popout.web.static import Static
from popout.web.templates import environment
from popout.web.turns import Turns

DATABASE_TURNS = 12
"""Requests in the database at once: fewer than the pool's connections, and than the threads."""

_DESCRIPTION = """\
Everything the dashboard does. Send an API token as `Authorization: Bearer TOKEN`. Lists come in
pages: pass a page's `next_cursor` as `cursor` to get the next. Every error has the same shape."""


def create_app(settings: Settings | None = None) -> FastAPI:
    """The application. It migrates the database as it starts."""
    app = FastAPI(
        title="Popout",
        version=version("popout"),
        description=_DESCRIPTION,
        # FastAPI's own reference pages load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        form_limits=FORM_LIMITS,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings or load_settings()
    app.state.identify = identify
    app.add_middleware(Guard, shortcuts=saving.router.routes)
    handle_errors(app)
    for router in ROUTES:
        app.include_router(router, prefix=API_PREFIX, responses=ERROR_RESPONSES)
    app.include_router(health.router, responses=ERROR_RESPONSES)
    for router in PAGES:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", Static(packages=[("popout_frontend", "static")]))
    return app


def warm_up(app: FastAPI) -> None:
    """Do now what the first visitor of a page would wait for. A thread may, while the app runs."""
    for name in environment.list_templates(["html"]):
        environment.get_template(name)
    app.openapi()


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.storage = open_storage(app.state.settings)
    app.state.database_turns = asyncio.Semaphore(DATABASE_TURNS)
    # Accounts and passwords together leave some of those turns to participants.
    app.state.account_turns = Turns(total=8, each=4)
    app.state.password_turns = Turns(total=2, each=1)
    app.state.export_turns = Turns(total=6, each=2)
    app.state.readiness_turn = asyncio.Lock()
    try:
        yield
    finally:
        app.state.storage.close()
