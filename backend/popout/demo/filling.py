"""What goes on behind the demo's link: simulating people, and asking for the analyses."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache

import huggingface_hub as hub
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.service import command_line_account
from popout.analyses import service as analyses
from popout.analyses.schemas import REQUESTS
from popout.background import in_a_thread
from popout.demo import studies
from popout.demo.stimuli import Tick
from popout.demo.studies import NETWORK, Demo
from popout.sessions.simulation import simulate_participants
from popout.storage.database import Storage
from popout.storage.tables.studies import Study
from popout.trials.participants import Participants
from popout.trials.query import sessions_of
from popout.web.schemas import validated
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)

_AT_A_TIME = 8  # participants, between two looks at whether the demo is stopping


class _StoppedError(Exception):
    pass


def in_background(storage: Storage, say: Callable[[str], None]) -> AbstractContextManager[None]:
    """Whatever is unfinished when the demo stops is taken up at its next start."""

    def work(stop: threading.Event) -> None:
        def tick() -> None:
            if stop.is_set():
                raise _StoppedError

        with suppress(_StoppedError):
            for demo in studies.DEMOS:
                try:
                    fill(storage, demo, say, tick)
                except (PopoutError, sa.exc.DBAPIError) as error:
                    log.warning('"%s" could not be filled: %s', demo.name, error)

    return in_a_thread(work)


def fill(storage: Storage, demo: Demo, say: Callable[[str], None], tick: Tick) -> None:
    """Give a study its simulated participants and their analyses, unless it has an analysis."""
    study_id = studies.provide(storage, demo, say, tick)
    with storage.session() as db:
        study = db.get_one(Study, study_id)
        if db.scalar(analyses.of_study(study).limit(1)):
            return
        missing = demo.simulated - len(sessions_of(db, study, "simulated"))
    for left in range(missing, 0, -_AT_A_TIME):
        tick()
        simulate_participants(storage, study_id, min(left, _AT_A_TIME))
    if not has_network():
        say(f'"{demo.name}" goes without {NETWORK}, which cannot be downloaded just now.')
    with storage.transaction() as db:
        for name in demo.analyses:
            request_analysis(db, demo, db.get_one(Study, study_id), name, "simulated")


def request_analysis(
    db: Session, demo: Demo, study: Study, name: str, participants: Participants
) -> None:
    options = dict(demo.analyses[name])
    if "models" in options and not has_network():
        options["models"] = [model for model in options["models"] if model != NETWORK]
    wanted = {"name": name, "participants": participants, "options": options}
    analyses.request(db, command_line_account(db), study, validated(REQUESTS[name], wanted))


@cache
def has_network() -> bool:
    """Whether its weights are here or on offer. The loader could say, but it imports torch."""
    weights = f"timm/{NETWORK}", "model.safetensors"
    if isinstance(hub.try_to_load_from_cache(*weights), str):
        return True
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(*weights), timeout=5)
    except Exception:  # The hub passes its HTTP library's errors on.
        return False
    return True
