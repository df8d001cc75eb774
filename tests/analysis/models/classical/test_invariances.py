"""Each model, by the changes that it should and should not notice.

A change is measured against the model's distance between two different shapes.
"""

from functools import cache

import numpy as np
import pytest
from PIL import Image

from popout_analysis.models.classical import MODELS
from tests.analysis.models.classical.shapes import HOOK, STAR, polygon, stimulus_set


def striped():
    pixels = np.array(polygon(HOOK))
    pixels[np.arange(140) % 6 < 3] //= 2
    return Image.fromarray(pixels)


@cache
def changes():
    return stimulus_set(
        {
            "hook": polygon(HOOK),
            "other shape": polygon(STAR),
            "copy": polygon(HOOK),
            "moved": polygon(HOOK, shift=(16, -16)),
            "larger": polygon(HOOK, scale=1.5),
            "turned": polygon(HOOK).rotate(90),
            "mirrored": polygon(HOOK).transpose(Image.Transpose.FLIP_LEFT_RIGHT),
            "dimmer": polygon(HOOK, fill=(128, 128, 128)),
            "striped": striped(),
        }
    )


def relative_distances(name):
    names = changes().names
    pairs = np.array([(0, other) for other in range(1, len(names))])
    distances = MODELS[name].distances(changes(), pairs).layers["output"]
    return dict(zip(names[1:], distances / distances[0], strict=True))


# For each model: the changes that it ignores, and those that it notices.
EXPECTED = {
    "pixels": ("", "moved larger turned mirrored dimmer"),
    "coarse-footprint": ("moved dimmer striped", "larger turned mirrored"),
    "curvature-scale-space": ("moved larger turned dimmer striped", ""),
    "curvature-length": ("moved larger turned dimmer striped", "mirrored"),
    "tangent-angle-length": ("moved larger dimmer striped", "turned mirrored"),
    "fourier-descriptors": ("moved larger turned mirrored dimmer striped", ""),
    "hu-moments": ("moved larger turned dimmer striped", "mirrored"),
    "gabor": ("", "moved larger turned mirrored dimmer striped"),
    "geometric-blur": ("moved dimmer", "turned mirrored striped"),
    "sift": ("moved larger turned dimmer", "mirrored striped"),
    "hog": ("dimmer", "moved larger turned mirrored striped"),
    "gist": ("", "moved larger turned mirrored striped"),
    "fourier-power": ("moved", "larger turned mirrored dimmer striped"),
    "ssim": ("", "moved larger turned mirrored striped"),
    "portilla-simoncelli": ("moved", "larger turned dimmer striped"),
    "local-binary-patterns": ("moved turned mirrored dimmer", "larger striped"),
    "colour-histogram": ("moved turned mirrored", "larger dimmer striped"),
    "v1": ("dimmer", "moved larger turned mirrored striped"),
    "hmax": ("moved larger dimmer", "turned mirrored"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_ignores_and_notices_what_it_should(name):
    distances = relative_distances(name)
    ignored, noticed = (words.split() for words in EXPECTED[name])
    assert distances["other shape"] == 1  # NaN if the two shapes were at no distance
    assert distances["copy"] == 0
    assert [change for change in ignored if not distances[change] < 0.25] == []
    assert [change for change in noticed if not distances[change] > 0.4] == []
