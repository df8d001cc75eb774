import hashlib
from itertools import product

import numpy as np
import pandas as pd
import pytest

from popout.paradigms.interface import Catalogue
from popout.paradigms.registry import PARADIGMS


@pytest.mark.parametrize("name", PARADIGMS)
def test_every_setting_is_explained_and_every_preset_survives_json(name):
    paradigm = PARADIGMS[name]
    schema = paradigm.settings_model.model_json_schema()
    for group in (schema, *schema["$defs"].values()):
        assert all(one["title"] and one["description"] for one in group["properties"].values())
    for preset in paradigm.presets.values():
        stored = preset.settings.model_dump_json()
        assert paradigm.settings_model.model_validate_json(stored) == preset.settings


@pytest.mark.parametrize(
    ("name", "changes", "released"),
    [
        ("search", {}, "dda3342f93880d84"),
        ("search", {"baseline_trials": 4, "pairs": {"per_participant": 150, "anchors": 7}},
         "514543661bd16bdf"),
        ("recognition", {}, "5b89915e3fe1b293"),
    ],
)  # fmt: skip
def test_the_papers_presets_plan_as_in_the_first_release(name, changes, released):
    views = product(range(4), range(4), range(0, 360, 90))
    rows = [(f"c{kind}", f"c{kind}-{one}", "yaw", str(angle)) for kind, one, angle in views]
    items = pd.DataFrame(rows, columns=["category", "object", "axis", "angle"])
    paradigm = PARADIGMS[name]
    settings = paradigm.settings_model(**paradigm.presets["paper"].settings.model_dump() | changes)
    design = paradigm.design(settings, Catalogue(tuple(f"{n}.png" for n in items.index), items), 3)
    plans = (design.plan(share, np.random.default_rng(share)) for share in range(design.shares))
    assert (
        hashlib.sha256(b"".join(plan.rows.tobytes() for plan in plans)).hexdigest()[:16] == released
    )
