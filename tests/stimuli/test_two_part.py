from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage

from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import TwoPartOptions, two_part_set


def pixels_of(stimuli):
    return {name: np.asarray(stimuli.decode(name)) for name in stimuli.names}


@pytest.mark.parametrize("size_px", [64, 97])
def test_only_objects_with_equal_parts_have_a_mirror_axis_and_theirs_is_exact(size_px):
    stimuli = two_part_set(TwoPartOptions(size_px=size_px))
    pixels = pixels_of(stimuli)
    for row in stimuli.items.itertuples():
        image = pixels[row.item]
        equal_parts = row.part_1 == row.part_2
        assert np.array_equal(image, image[:, ::-1]) == equal_parts == (row.symmetric == "true")
        assert np.abs(image.astype(int) - image[::-1]).sum() > 0.15 * image.sum()


def test_the_49_objects_are_distinct_connected_and_anti_aliased():
    pixels = pixels_of(two_part_set(TwoPartOptions(size_px=64)))
    assert len(pixels) == 49
    for first, second in combinations(pixels.values(), 2):
        assert np.abs(first.astype(int) - second).sum() > 0.1 * first.sum()
    for image in pixels.values():
        assert ndimage.label(image > 127)[1] == 1
        assert image[[0, -1]].max() == image[:, [0, -1]].max() == 0
        assert len(np.unique(image)) > 8


def test_part_1_is_on_the_left_or_on_top():
    horizontal = pixels_of(two_part_set(TwoPartOptions(size_px=64)))
    vertical = pixels_of(two_part_set(TwoPartOptions(size_px=64, orientation="vertical")))
    assert np.array_equal(
        horizontal["h_star_comb.png"][:, :32], horizontal["h_star_star.png"][:, :32]
    )
    assert np.array_equal(vertical["v_star_comb.png"], horizontal["h_star_comb.png"].T)


def test_a_saved_set_reads_back_with_its_parts(tmp_path):
    two_part_set(TwoPartOptions(size_px=32)).save(tmp_path)
    items = StimulusSet.from_folder(tmp_path).items.set_index("item")
    assert items.loc["h_drop_hook.png"].tolist() == ["drop", "hook", "horizontal", "false"]
