"""What is in order on this machine and its database, and what to do about the rest."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.jobs import service as jobs
from popout.operations import installation
from popout.settings import Settings
from popout.storage.migrate import known_revisions
from popout.storage.tables.jobs import UNFINISHED, Job, Queue
from popout_analysis.models.networks.catalogue import CATALOGUE
from popout_stimuli.errors import PopoutError

LOW_DISK_BYTES = 10**9


class Finding(NamedTuple):
    topic: str
    verdict: Literal["ok", "note", "problem"]
    text: str


def examine(settings: Settings) -> Iterator[Finding]:
    """Changes nothing, and downloads nothing."""
    yield from examine_database(settings)
    if find_spec("torch") is None:  # as in the web service's image
        yield Finding("Device", "note", "PyTorch is not installed. Run this where a worker runs.")
        return
    yield examine_device()
    yield examine_weights()


def examine_database(settings: Settings) -> Iterator[Finding]:
    address = installation.address_of(settings)
    try:
        with installation.connected(settings) as storage, storage.session() as db:
            revision = installation.revision_of(db.connection())
            if revision != known_revisions()[0]:
                state = f"at the older revision {revision}" if revision else "not set up"
                yield Finding("Database", "problem", f"{address} is {state}. Run `popout migrate`.")
                return
            yield Finding("Database", "ok", f"{address}, at revision {revision}")
            yield _disk(Path(address)) if storage.is_sqlite else _durability(db)
            yield from _workers(db, settings.worker_timeout_s)
    except PopoutError as error:
        yield Finding("Database", "problem", str(error))


def _disk(file: Path) -> Finding:
    free = shutil.disk_usage(file.parent).free
    text = f"SQLite holds {file.stat().st_size / 1e6:,.0f} MB, and {free / 1e9:,.1f} GB is free"
    if free < LOW_DISK_BYTES:
        return Finding("Storage", "problem", f"{text}. Make room before a study runs.")
    return Finding("Storage", "ok", text)


def _durability(db: Session) -> Finding:
    for name in ("fsync", "synchronous_commit"):
        if db.scalar(sa.select(sa.func.current_setting(name))) == "off":
            risk = f"PostgreSQL has {name} off, so a crash can lose saved trials. Turn it on."
            return Finding("Storage", "problem", risk)
    size = db.scalars(sa.select(sa.func.pg_database_size(sa.func.current_database()))).one()
    return Finding("Storage", "ok", f"PostgreSQL holds {size / 1e6:,.0f} MB, and syncs each commit")


def _workers(db: Session, timeout_s: float) -> Iterator[Finding]:
    live = jobs.live_workers(db, timeout_s)
    for queue in Queue:
        listening = sum(queue in worker.queues for worker in live)
        unfinished = db.scalar(
            sa.select(sa.func.count()).where(Job.queue == queue, Job.status.in_(UNFINISHED))
        )
        text = f"{queue}: {listening} listening, {unfinished} unfinished"
        if listening:
            yield Finding("Workers", "ok", text)
        else:
            yield Finding("Workers", "problem", f"{text}. Start `popout worker`.")


def examine_device() -> Finding:
    import torch

    from popout_analysis.models.networks.devices import choose_device, device_fault

    name, gpu_fault = choose_device()
    if gpu_fault:
        instead = "Networks run on the CPU; set POPOUT_DEVICE=cpu if that will do."
        return Finding("Device", "problem", f"{instead} {gpu_fault}")
    if fault := device_fault(name):
        return Finding("Device", "problem", fault)
    if name.startswith("cuda"):
        free, whole = torch.cuda.mem_get_info(name)
        name = f"{torch.cuda.get_device_name(name)}, {free / 1e9:.0f} of {whole / 1e9:.0f} GB free"
    return Finding("Device", "ok", f"{name}, with PyTorch {torch.__version__}")


def examine_weights() -> Finding:
    import huggingface_hub as hub

    here = [
        name
        for name in CATALOGUE
        if isinstance(hub.try_to_load_from_cache(f"timm/{name}", "model.safetensors"), str)
    ]
    text = (
        f"{len(here)} of the {len(CATALOGUE)} listed networks are in {hub.constants.HF_HUB_CACHE}"
    )
    if here:
        text += f": {', '.join(here[:4])}" + (" and others" if len(here) > 4 else "")
    rest = "is downloaded when it is first used"
    if hub.constants.HF_HUB_OFFLINE:
        rest = "cannot be run, since HF_HUB_OFFLINE is set"
    return Finding("Weights", "ok" if here else "note", f"{text}. Any other {rest}.")
