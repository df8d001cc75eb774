import pytest

from popout_stimuli.errors import InputError
from tests.backend.paradigms.factors.plans import catalogue, design, factor

IMAGES = catalogue(4, pose=["up", "down"], scale=["1"])


@pytest.mark.parametrize(
    ("paradigm", "own", "message"),
    [
        ("recognition", [factor("exposure", 1, 2)], 'nearest is "exposure_ms"'),
        ("recognition", [factor("exposure_ms", "40, 150")], '"40, 150" should be one number'),
        ("recognition", [factor("exposure_ms", 40, 1)], "At exposure_ms 1: .*at least 4"),
        ("recognition", [factor("exposure_ms", 40, "nan")], "should be one number"),
        ("recognition", [factor("exposure_ms", 40, "40.0")], 'level "40" is given twice'),
        ("recognition", [factor("exposure_ms", 40)], "at least two levels"),
        ("recognition", [factor("pose"), factor("Pose")], 'factor "pose" is given twice'),
        ("recognition", [factor("pose", "up", "flat")], 'no item has the level "flat"'),
        ("recognition", [factor("scale")], "something else in the exports"),
        ("recognition", [factor("size_deg", *range(1, 10))], "takes 9 images, and the set has"),
        ("recognition", [factor("choice_count", 2, 3)], "3 choices need as many categories"),
        ("search", [factor("set_size", 4, 20)], "20 items do not fit in 16 cells"),
        ("search", [factor("set_size", 2, 4)], "at least 3, or a cue"),
        ("search", [factor("set_size", 4, 4.5)], "whole number"),
        ("search", [factor("size_deg", 2, 9)], "At size_deg 9: .*could overlap"),
        ("search", [factor("target_present", "yes", "maybe")], '"maybe" should be 1 or 0'),
        ("search", [factor("target_present", 1, 0, vary="in_blocks")], "known beforehand"),
        ("search", [factor("pose"), factor("distractor_kinds", 1, 4)], "the 4 different items"),
        ("search", [factor("object"), factor("pose")], "With object o0, pose up"),
    ],
)
def test_factors_that_cannot_run_say_why(paradigm, own, message):
    with pytest.raises(InputError, match=message):
        design(paradigm, IMAGES, factors=own)


def test_exposures_that_a_screen_cannot_tell_apart_are_pointed_out():
    made = design("recognition", IMAGES, factors=[factor("exposure_ms", 10, 20, 33)])
    assert "10 ms and 20 ms are the same number of frames" in made.notes[-1]
