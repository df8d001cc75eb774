"""Designs on sets that exist only as names, and their plans as tables of what would be stored."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from popout.paradigms.interface import Catalogue
from popout.paradigms.registry import PARADIGMS


def catalogue(objects, categories=2, **columns):
    """An image of each object at each combination of the columns' levels."""
    rows = [
        (
            "-".join([f"o{number}", *levels]) + ".png",
            f"o{number}",
            f"c{number % categories}",
            *levels,
        )
        for number, *levels in product(range(objects), *columns.values())
    ]
    items = pd.DataFrame(rows, columns=["item", "object", "category", *columns])
    return Catalogue(tuple(items["item"]), items)


def design(paradigm, images, **settings):
    own = PARADIGMS[paradigm]
    return own.design(own.settings_model.model_validate(settings), images, 0)


def factor(name, *levels, vary="mixed"):
    return {"name": name, "levels": list(levels), "vary": vary}


def trials(design, participants=1, phase="main"):
    """The facts of each first attempt, for participants who take the shares in turn."""
    rows = []
    for person in range(participants):
        plan = design.plan(person % design.shares, np.random.default_rng(person))
        assert len(plan) <= design.trials
        for slot in map(plan.__getitem__, range(len(plan))):
            verdict = design.score(slot, {"response": None, "attempt": 1, "shown": {}})
            assert verdict.facts.keys() <= design.facts.keys()
            if phase in (None, slot.phase):
                own = {"person": person, "block": slot.block, "phase": slot.phase}
                rows.append(own | verdict.facts | {"expected": verdict.expected})
    return pd.DataFrame(rows)


def spread(frame, *columns):
    """From the commonest combination of the columns' values to the rarest, even if absent."""
    values = [frame[column].tolist() for column in columns]
    counts = Counter(zip(*values, strict=True))
    return np.ptp([counts[one] for one in product(*map(set, values))])
