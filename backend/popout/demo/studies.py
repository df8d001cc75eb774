"""The demo's two studies, made on its first start."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.service import command_line_account
from popout.analyses import service as analyses
from popout.analyses.schemas import REQUESTS
from popout.sessions.simulation import simulate_participants
from popout.stimulus_sets.store import save_set
from popout.storage.database import Storage
from popout.storage.tables.jobs import Job
from popout.storage.tables.studies import Status, Study
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study, set_status
from popout.trials.participants import Participants
from popout.web.schemas import validated
from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import two_part_set

NETWORK = "resnet18.a1_in1k"  # a download of 47 MB

_ABOUT = "A demonstration. Its first participants are simulated, and are analysed apart from you."


@dataclass(frozen=True, kw_only=True)
class _Demo:
    name: str
    set_name: str
    draw: Callable[[Path], StimulusSet]
    simulated: int
    settings: dict[str, Any] = field(default_factory=dict)  # beyond the preset


def _two_part_objects(_: Path) -> StimulusSet:
    """Few objects in many pairs, since an interval over items needs each item in several."""
    whole = two_part_set()
    return whole.select(
        whole.names[7 * first + second] for first in range(3) for second in range(4)
    )


def _rotated_objects(scratch: Path) -> StimulusSet:
    from popout_stimuli.render import RotationOptions, builtin_objects, render_rotations

    views = RotationOptions(axes=("pitch",), angles=(0, 90), quality="draft")
    render_rotations(builtin_objects(variants=2), scratch, views)
    return StimulusSet.from_folder(scratch)


_DEMOS = {
    "search": _Demo(
        name="Demo: find the odd one out",
        set_name="Two-part objects",
        draw=_two_part_objects,
        simulated=12,
        settings={"pairs": {"sample_size": 24}, "intertrial_ms": 200},
    ),
    "recognition": _Demo(
        name="Demo: name the rotated object",
        set_name="Rotated objects",
        draw=_rotated_objects,
        simulated=8,
    ),
}


def prepare(storage: Storage, say: Callable[[str], None]) -> list[Study]:
    """The demo's studies, making any that an earlier start did not finish."""
    return [_find(storage, name) or _make(storage, name, say) for name in _DEMOS]


def request_analysis(db: Session, study: Study, participants: Participants) -> Job:
    """The paradigm's own analysis, with the demo's network."""
    wanted = {
        "name": study.paradigm,
        "participants": participants,
        "options": {"models": [NETWORK]},
    }
    request = validated(REQUESTS[study.paradigm], wanted)
    return analyses.request(db, command_line_account(db), study, request)


def _find(storage: Storage, paradigm: str) -> Study | None:
    with storage.transaction() as db:
        ours = sa.and_(Study.name == _DEMOS[paradigm].name, Study.description == _ABOUT)
        db.execute(sa.delete(Study).where(ours, Study.status == Status.DRAFT))
        return db.scalar(sa.select(Study).where(ours))


def _make(storage: Storage, paradigm: str, say: Callable[[str], None]) -> Study:
    demo = _DEMOS[paradigm]
    say(f"Drawing {demo.set_name.lower()}, and simulating {demo.simulated} participants")
    with tempfile.TemporaryDirectory() as scratch, storage.transaction() as db:
        stimuli, account = demo.draw(Path(scratch)), command_line_account(db)
        stored = save_set(
            db, stimuli, name=demo.set_name, owner_id=account.id, source="Drawn for the demo."
        )
        wanted = StudyIn(
            name=demo.name,
            description=_ABOUT,
            paradigm=paradigm,
            preset="quick",
            settings=demo.settings,
            stimulus_set_id=stored.id,
            seed=1,
        )
        study_id = create_study(db, account, wanted).id
    simulate_participants(storage, study_id, demo.simulated)
    with storage.transaction() as db:
        study = db.get_one(Study, study_id)
        set_status(db, command_line_account(db), study, Status.OPEN)
        request_analysis(db, study, "simulated")
    return study
