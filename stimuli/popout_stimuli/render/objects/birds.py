"""Perching, swimming and wading birds."""

import numpy as np

from popout_stimuli.render.objects.clay import Clay
from popout_stimuli.render.objects.kit import BLACK, SIDES, WHITE, smooth
from popout_stimuli.render.objects.variant import Variant

# Tilt of the body in degrees, and the lengths of the neck, legs, bill and tail.
_PERCHING, _DUCK, _WADER = (
    (32, 0.06, 0.2, 0.1, 0.42),
    (5, 0.24, 0.16, 0.17, 0.16),
    (22, 0.5, 0.7, 0.3, 0.16),
)


def bird(v: Variant) -> Clay:
    """Plumage after common species: robin, jay, mallard, goldfinch, stork and others."""
    clay = Clay(np.random.default_rng(v.index), fur=0.1)
    (tilt, neck, legs, bill, tail), back, breast, head, wing, horn = v.pick(
        (_PERCHING, "#6b5d4c", "#d8692a", "#3a342f", "#4c4238", "#d9a52a"),
        (_PERCHING, "#3f74c4", "#e8e9ee", "#4a80d0", "#24498f", BLACK),
        (_DUCK, "#a9a59c", "#5e3524", "#12603a", "#6a5a4a", "#e0bd32"),
        (_PERCHING, "#e3cb25", "#efdc3c", "#e3cb25", "#1e1d1b", "#d9915a"),
        (_WADER, WHITE, WHITE, WHITE, "#1e1d1b", "#d4432a"),
        (_PERCHING, "#b3201f", "#d42c26", "#cf2622", "#7e1a1a", "#e0702f"),
        (_PERCHING, "#1d1e24", WHITE, "#1d1e24", "#1f3562", BLACK),
        (_DUCK, WHITE, WHITE, WHITE, "#d5d3cd", "#e8862a"),
        (_PERCHING, "#8a6842", "#d8ccb6", "#7a4e2c", "#54391f", "#4a4038"),
        (_WADER, "#a9b4c4", "#d9dde2", "#e4e6e9", "#56637a", "#d9b03a"),
        (_PERCHING, "#3d9a3a", "#e3b52a", "#2f62c0", "#24702c", "#c8442a"),
    )
    plump = v.between(0.17, 0.21)
    with clay.at(pitch=-tilt):
        clay.blob(back, (0, 0, 0), (0.92 * plump, plump, 0.3))
        clay.blob(breast, (0, -0.04, 0.07), (0.86 * plump, 0.92 * plump, 0.25), melt=0.03)
        clay.limb(back, (0, 0.01, -0.15, 0.13), (0, 0.04, -0.4, 0.04), melt=0.06)
        for spread in (-9, -3, 3, 9):
            with clay.at((0, 0.045, -0.34), yaw=spread, pitch=12, roll=-2.5 * spread):
                clay.ball(wing, (0, 0, -tail / 2), (0.036, 0.012, 0.62 * tail))
        for side in SIDES:
            with clay.at((side * 0.86 * plump, 0.04, 0.05), yaw=11 * side, roll=16 * side):
                clay.blob(wing, (0, 0, -0.1), (0.04, 0.115, 0.22), melt=0.015)
                for row in range(6):
                    with clay.at((side * 0.022, 0.06 - 0.026 * row, -0.1), pitch=3 * row - 6):
                        clay.ball(
                            back if row % 2 else wing,
                            (0, 0, -0.11 - 0.014 * row),
                            (0.014, 0.024, 0.2),
                        )
    y, z = 0.2 * np.sin(np.radians(tilt)) + 0.04, 0.2
    thickness = 0.12 if neck < 0.1 else 0.05
    bend = [
        (0, y, z, 0.11),
        (0, y + 0.4 * neck, z + 0.06, thickness),
        (0, y + 0.8 * neck, z + 0.03, thickness),
    ]
    crown = (0, y + neck + 0.07, z + 0.07)
    clay.limb(head, *smooth([*bend, (*crown, thickness * 0.9)], 2).tolist(), melt=0.06)
    with clay.at(crown, yaw=v.between(-15, 15), pitch=8, scale=1 if neck < 0.1 else 0.75):
        clay.blob(head, (0, 0, 0.01), (0.1, 0.105, 0.125))
        if v.index in (1, 5):
            clay.limb(head, (0, 0.06, 0, 0.055), (0, 0.16, -0.11, 0.012))
        flat = neck == _DUCK[1]
        with clay.at((0, -0.01, 0.1), scale=(1.3 if flat else 1, 0.8 if flat else 1, 1)):
            widths = 0.042, 0.03, 0.024 if flat else 0.002
            clay.tube(horn, widths, (0, 0, 0), (0, -0.005, 0.6 * bill), (0, -0.018, 1.3 * bill))
        clay.eyes((0.8, 0.25, 0.55), 0.02)
    shank = "#5a4034" if neck < 0.1 else horn
    for side in SIDES:
        x, floor = side * 0.07, -plump - legs
        ankle = (x, floor, 0.02 + 0.03 * side)
        clay.limb(breast, (x, -0.1, -0.03, 0.06), (x, -plump - 0.03, -0.05, 0.02))
        clay.tube(shank, 0.011, (x, -plump, -0.05), (x, -plump - 0.4 * legs, -0.06), ankle)
        for across, ahead in ((-0.05, 0.08), (0, 0.11), (0.05, 0.08), (0, -0.06)):
            clay.tube(shank, (0.01, 0.005), ankle, (x + across, floor - 0.01, ankle[2] + ahead))
    return clay
