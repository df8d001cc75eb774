"""Where a plan is cut into visits."""

import numpy as np

from popout.paradigms.interface import Design
from popout.paradigms.plans import SlotTable
from popout.studies.recruiting import Visits
from popout_stimuli.errors import FieldError


def visit_starts(plan: SlotTable, count: int) -> list[int]:
    """The first slot of each later visit. Whatever precedes the main blocks is in the first."""
    starts = (plan.in_block(block).start for block in range(plan.blocks))
    main = [start for start in starts if plan[start].phase == "main"] if count > 1 else []
    return [int(own[0]) for own in np.array_split(main, count)[1:] if len(own)]


def check_enough_blocks(design: Design, visits: Visits) -> None:
    """The first and last shares are the largest and the smallest."""
    for share in {0, design.shares - 1} if visits.count > 1 else ():
        most = 1 + len(visit_starts(design.plan(share, np.random.default_rng(0)), visits.count))
        if most < visits.count:
            fault = (
                f"Each visit needs a main block, and the study has {most}. In its settings, "
                "put fewer trials in each block (`block_trials`)"
            )
            raise FieldError({"recruiting.visits.count": fault})
