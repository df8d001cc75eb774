"""Drawn stimuli for the tests of the classical models and the predictor."""

import numpy as np
from PIL import Image, ImageDraw

from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

HOOK = [(-30, -24), (28, -30), (30, -8), (-6, -6), (-4, 12), (14, 30), (-26, 26)]
STAR = [
    (0, -32),
    (7, -8),
    (32, -9),
    (11, 5),
    (20, 30),
    (0, 13),
    (-20, 30),
    (-11, 5),
    (-32, -9),
    (-7, -8),
]


def polygon(corners, *, scale=1.0, shift=(0, 0), fill="white", ground="black", size=140):
    """The polygon about the image's centre, with smooth edges."""
    image = Image.new("RGB", (4 * size, 4 * size), ground)
    points = (np.array(corners) * scale + shift + size / 2) * 4
    ImageDraw.Draw(image).polygon([tuple(point) for point in points], fill=fill)
    return image.reduce(4)


def circle(radius, points=90):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * np.reshape(radius, (-1, 1))


def blob(rng):
    """The corners of a random smooth shape, with a radius of about 30."""
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    waves = [rng.normal(0, 4) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 5)]
    return circle(30 + np.sum(waves, axis=0))


def stimulus_set(images, **settings):
    return StimulusSet.from_files({name: encode_png(i) for name, i in images.items()}, **settings)
