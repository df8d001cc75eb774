"""Choosing the practice and test images of a recognition study, the same for everyone."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout.paradigms.interface import Catalogue
from popout.paradigms.recognition.settings import MAX_BUTTONS
from popout_stimuli.errors import InputError, LimitError

Indices = NDArray[np.int64]


def label_items(catalogue: Catalogue, wanted: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Each usable item's category, object and view, indexed by its place; and the categories."""
    found = catalogue.column("category") or catalogue.folders()
    if not any(found):
        raise InputError(
            "The images have no categories. Put each category's images in a folder of its own, "
            "or give the item table a column called category."
        )
    if not wanted and "" in found:
        raise InputError(
            f"{catalogue.names[found.index('')]} has no category. Give it one, or list the "
            "categories to use."
        )
    present = {name.casefold(): name for name in sorted(set(found), reverse=True) if name}
    categories = wanted or [present[key] for key in sorted(present)]
    _check_categories(categories, present)
    spelling = {name.casefold(): name for name in categories}
    items = pd.DataFrame({"category": [spelling.get(name.casefold()) for name in found]})
    objects = catalogue.column("object") or catalogue.names
    items["object"] = [own or name for own, name in zip(objects, catalogue.names, strict=True)]
    view = [catalogue.column(name) for name in ("condition", "axis", "angle")]
    items["view"] = ["/".join(row) for row in zip(*filter(None, view), strict=True)] or ""
    # A second copy of a picture would be a second look at it.
    items["picture"] = catalogue.digests or catalogue.names
    return items.dropna(subset="category").drop_duplicates("picture"), categories


def _check_categories(categories: list[str], present: dict[str, str]) -> None:
    for name in categories:
        if name.casefold() not in present:
            known = ", ".join(sorted(present.values())[:MAX_BUTTONS])
            raise InputError(f'No image has the category "{name}". The set has: {known}.')
    if len(categories) < 2:
        raise InputError(f'Every image is in "{categories[0]}"; a choice needs two categories.')


def check_buttons_fit(categories: list[str]) -> None:
    if len(categories) > MAX_BUTTONS:
        raise LimitError(
            f"The set has {len(categories)} categories, and at most {MAX_BUTTONS} buttons fit. "
            "List the categories to use, or offer fewer choices on a trial."
        )


def split_objects(
    items: pd.DataFrame, practice_share: float, rng: np.random.Generator
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Each category's practice and test items. No object is in both, and the test is never bare."""
    practice, test = [], []
    for _, own in items.groupby("category"):
        objects = own["object"].unique()
        held = min(max(1, round(len(objects) * practice_share)), len(objects) - 1)
        chosen = objects[rng.permutation(len(objects))[: held if practice_share else 0]]
        for_practice = own["object"].isin(chosen)
        practice.append(own[for_practice])
        test.append(own[~for_practice])
    return [pool for pool in practice if len(pool)], test


def pick_balanced(
    pools: list[pd.DataFrame], trials: int, rng: np.random.Generator
) -> list[Indices]:
    """As many items from each category as from any other, spread over views and then objects."""
    if not pools:
        return []
    each = min(max(1, trials // len(pools)), *map(len, pools))
    views = pd.Index(pd.concat(pools)["view"].unique())
    overall = np.zeros(len(views))
    picked = []
    for pool in pools:
        view, objects = views.get_indexer(pd.Index(pool["view"])), pd.factorize(pool["object"])[0]
        # In falling order of weight: uses of the view here, of the view anywhere, of the object.
        cost = overall[view] * each + rng.random(len(pool))
        view_weight = each * (len(pools) * each + 1) + each
        chosen = []
        for _ in range(each):
            best = int(cost.argmin())
            cost += (view == view[best]) * view_weight + (objects == objects[best])
            cost[best] = np.inf
            overall[view[best]] += 1
            chosen.append(best)
        picked.append(pool.index.to_numpy()[chosen])
    return picked
