from itertools import combinations

import numpy as np
import pytest

from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_stimuli.errors import InputError
from popout_stimuli.render.geometry.pose import pose
from popout_stimuli.render.geometry.solids import to_srgb
from popout_stimuli.render.objects import CATEGORIES, builtin_objects, clay
from popout_stimuli.render.studio import Studio


def test_there_are_176_objects_in_the_16_imagenet_categories():
    solids = builtin_objects()
    assert len({solid.name for solid in solids}) == 176
    assert {solid.category for solid in solids} == set(IMAGENET_CLASSES)


@pytest.mark.parametrize("category", CATEGORIES)
def test_the_variants_of_a_category_all_look_different(category, monkeypatch):
    monkeypatch.setattr(clay, "CELLS", 40)
    pictures = np.array(
        [Studio(s.load()).photograph(pose(s, "yaw", 0), 32, 1) for s in builtin_objects([category])]
    )
    assert (pictures[..., 3].mean(axis=(1, 2)) > 0.03).all()
    for first, second in combinations(to_srgb(pictures), 2):
        covered = (first[..., 3] > 0) | (second[..., 3] > 0)
        assert np.abs(first - second).max(axis=-1)[covered].mean() > 0.08


def test_an_object_is_the_same_each_time_it_is_built():
    (bird,) = builtin_objects(["bird"], variants=1)
    first, second = bird.load()[0], bird.load()[0]
    assert np.array_equal(first.vertices, second.vertices)
    assert np.array_equal(first.colours, second.colours)


def test_an_unknown_category_lists_the_known_ones():
    with pytest.raises(InputError, match=r'"horse" is not built in.*airplane, bear'):
        builtin_objects(["horse"])
