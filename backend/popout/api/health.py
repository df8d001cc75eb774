"""Checks for a supervisor or load balancer. Neither needs a sign-in."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from popout.errors import UnavailableError
from popout.storage.migrate import is_current
from popout.web.dependencies import AppStorage

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_health() -> Health:
    """The process answers. It starts to listen only once the database is migrated."""
    return Health()


@router.get("/readyz")
def check_readiness(storage: AppStorage) -> Health:
    """The database answers too, and is at the revision that this process expects."""
    if not is_current(storage):
        raise UnavailableError("The database is not at the revision that this process expects.")
    return Health()
