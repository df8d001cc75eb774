"""The demo's studies: two to take part in, and a longer one that only simulated people do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.service import command_line_account
from popout.demo import stimuli
from popout.stimulus_sets.store import save_set
from popout.storage.database import Storage
from popout.storage.tables.studies import Status, Study
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study, set_status
from popout_stimuli.sets import StimulusSet

NETWORK = "resnet18.a1_in1k"  # a download of 47 MB
MEANINGS = {
    NETWORK: "A neural network, trained to name photographs",
    "coarse-footprint": "A blurred outline of the shape",
    "fourier-descriptors": "The bends of the shape's contour",
    "gabor": "Edge filters, like those of the first visual cortex",
    "gist": "The coarse layout of edges",
    "hog": "The directions of edges, patch by patch",
    "pixels": "The picture's pixels, as they are",
}
"""Each of the demo's models, for someone who has never met it."""
RESULT_PATH = "/demo/result"

_SIMULATED = "Its simulated participants are no model of human vision."
_POOLED = "Error consistency is taken over all the views together."
_DEBRIEF = "See your own result beside the models': "
_CLASSIFIERS = (NETWORK, "hog", "gist", "pixels")


@dataclass(frozen=True, kw_only=True)
class Demo:
    name: str
    about: str
    paradigm: str
    set_name: str
    draw: Callable[[stimuli.Tick], StimulusSet]
    settings: Callable[[pd.DataFrame], dict[str, Any]]  # beyond the preset, given the item table
    simulated: int
    analyses: Mapping[str, Mapping[str, Any]]  # the options of each, by its name
    status: Status = Status.OPEN


SEARCH = Demo(
    name="Demo: find the odd one out",
    about="Each person searches for 24 pairs of shapes. Together they measure 168 of the 300 "
    f"pairs, which is enough to map the shapes and to estimate the rest. {_SIMULATED}",
    paradigm="search",
    set_name="Two-part objects",
    draw=stimuli.two_part_objects,
    settings=lambda _: {"pairs": {"sample_size": 168, "per_participant": 24}, "intertrial_ms": 200},
    simulated=56,
    analyses={
        "search": {
            "models": (NETWORK, "coarse-footprint", "gabor", "hog", "fourier-descriptors"),
            "normalise": "mean",
        },
        "structure": {"models": ("hog",), "normalise": "mean"},
        "estimate": {"use_images": False},  # which would download two more networks
    },
)
RECOGNITION = Demo(
    name="Demo: name the rotated object",
    about=f"Each person names ten objects, at five angles. {_POOLED} {_SIMULATED}",
    paradigm="recognition",
    set_name="Tilted objects",
    draw=stimuli.tilted_objects,
    settings=lambda items: {
        "trial_table": stimuli.with_practice(items),
        "block_trials": 25,
        "image_ms": 100,
        "intertrial_ms": 200,
    },
    simulated=12,
    analyses={"recognition": {"models": _CLASSIFIERS}},
)
ROTATION = Demo(
    name="Demo: rotation and viewing time",
    about="Twenty objects, turned about three axes and shown for 33 to 133 ms. "
    f"{_POOLED} {_SIMULATED}",
    paradigm="recognition",
    set_name="Objects turned about three axes",
    draw=stimuli.rotated_objects,
    settings=lambda items: {
        "trial_table": stimuli.at_each_exposure(items),
        "factors": [{"name": "exposure_ms"}],
        "block_trials": 65,
        "practice_blocks": 0,
    },
    simulated=16,
    analyses={"recognition": {"models": _CLASSIFIERS}},
    status=Status.CLOSED,
)
TO_TAKE_PART_IN = (SEARCH, RECOGNITION)
DEMOS = (*TO_TAKE_PART_IN, ROTATION)


def prepare(storage: Storage, address: str, say: Callable[[str], None]) -> list[Study]:
    """The studies to take part in, which lead their participants on to their own results."""
    studies = []
    for demo in TO_TAKE_PART_IN:
        study_id = provide(storage, demo, say, tick=lambda: None)
        with storage.transaction() as db:
            studies.append(study := db.get_one(Study, study_id))
            if (study.recruiting.get("debrief") or _DEBRIEF).startswith(_DEBRIEF):
                debrief = f"{_DEBRIEF}{address}{RESULT_PATH}/{study.code}"
                study.recruiting = study.recruiting | {"debrief": debrief}
    return studies


def find(db: Session, demo: Demo) -> Study | None:
    ours = sa.select(Study).filter_by(name=demo.name, description=demo.about)
    return db.scalar(ours.order_by(Study.id).limit(1))


def provide(storage: Storage, demo: Demo, say: Callable[[str], None], tick: stimuli.Tick) -> int:
    """The study's id, after making it if no earlier start did."""
    with storage.session() as db:
        if study := find(db, demo):
            return study.id
    say(f"Drawing {demo.set_name.lower()}")
    drawn = demo.draw(tick)
    assert drawn.items is not None
    with storage.transaction() as db:
        account = command_line_account(db)
        stored = save_set(
            db, drawn, name=demo.set_name, owner_id=account.id, source="Drawn for the demo."
        )
        wanted = StudyIn(
            name=demo.name,
            description=demo.about,
            paradigm=demo.paradigm,
            preset="quick",
            settings=demo.settings(drawn.items),
            stimulus_set_id=stored.id,
            seed=1,
            status=Status.OPEN,
        )
        study = create_study(db, account, wanted)
        set_status(db, account, study, demo.status)
        return study.id
