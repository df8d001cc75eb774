"""Checks for a supervisor or load balancer. Neither needs a sign-in."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from popout.storage.readiness import require_ready
from popout.web.dependencies import AppStorage

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_health() -> Health:
    """The process answers. It starts to listen only once the database is migrated."""
    return Health()


@router.get("/readyz")
async def check_readiness(request: Request, storage: AppStorage) -> Health:
    """The database is at the revision that this process expects, and has room for a write."""
    async with request.app.state.readiness_turn:
        await run_in_threadpool(require_ready, storage)
    return Health()
