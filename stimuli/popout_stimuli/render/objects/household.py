"""Bottles, chairs, knives and ovens."""

from itertools import product

import numpy as np

from popout_stimuli.render.objects.kit import (
    BLACK,
    SIDES,
    STEEL,
    WHITE,
    Kit,
    circle,
    pigment,
    smooth,
)
from popout_stimuli.render.objects.variant import Variant

_WOODS = "#a9703a #4e2d18 #d2ab72 #202022 #7c3a20 #8d5a2e #b8271f"


def bottle(v: Variant) -> Kit:
    """Wine, beer, water and pop bottles."""
    kit = Kit(roughness=0.35)
    # The radius, the heights at which the shoulder begins and ends, and the neck's radius.
    radius, shoulder, throat, neck = v.pick(
        (0.125, 0.58, 0.72, 0.045),
        (0.13, 0.48, 0.74, 0.052),
        (0.15, 0.66, 0.92, 0.055),
        (0.14, 0.4, 0.8, 0.045),
    )
    radius *= v.between(0.92, 1.12)
    glass = v.word(
        "#17351c #4e2608 #a9d3ea #2c5a1c #2a0d14 #1f6b2e #2a150c #b9a94a #1a3a8c #7a4410 #e8841c"
    )
    trim = v.word("#8c1622 #d2a93a #1f5fc0 #d2a93a #202022 #c8201e #d8201e")
    bulge = (0.78 * radius, shoulder + 0.45 * (throat - shoulder))
    profile = [
        (0.8 * radius, 0),
        (radius, 0.03),
        (radius, shoulder),
        bulge,
        (1.15 * neck, throat),
        (neck, 0.99),
    ]
    kit.lathe(glass, smooth(profile))
    kit.lathe(trim, [(1.14 * neck, v.pick(0.84, 0.97, 0.94, 0.82)), (1.12 * neck, 1)])
    low, high = v.between(0.1, 0.18), shoulder - v.between(0.03, 0.1)
    kit.lathe(v.pick("#f1ead6", WHITE, "#e6d49a"), [(1.01 * radius, low), (1.01 * radius, high)])
    for y in (low + 0.012, high - 0.03):
        kit.lathe(trim, [(1.02 * radius, y), (1.02 * radius, y + 0.018)])
    middle = (low + high) / 2
    kit.ball(trim, (0, middle + 0.02, 0.9 * radius), (0.5 * radius, 0.04, 0.2 * radius))
    with kit.at((0, middle - 0.045, 0), yaw=36, pitch=90, roll=54):
        kit.ring(BLACK, radius, 0.005, arc=0.3)
    return kit


def chair(v: Variant) -> Kit:
    """Dining chairs with slats, spindles or padding, armchairs, and office chairs."""
    kit, wood, style = Kit(roughness=0.5), v.word(_WOODS), v.word("slats spindles padded office")
    cloth = v.word("#8c1f24 #27457c #d9cdb0 #2d5c3c #26262a")
    w, d, seat, top = v.between(0.2, 0.24), v.between(0.19, 0.22), 0.45, v.between(0.45, 0.6)
    leg, soft = v.between(0.034, 0.046), style in ("padded", "office")
    if style == "office":
        wood = BLACK
        kit.tube(STEEL, 0.025, (0, 0.1, 0), (0, seat, 0))
        for x, z in 0.3 * circle(5):
            kit.tube(BLACK, (0.026, 0.017), (0, 0.13, 0), (x, 0.08, z))
            kit.ball(BLACK, (x, 0.035, z), 0.033)
    else:
        kit.box(wood, (0, seat - 0.04, 0), (2 * w, 0.06, 2 * d))
        for side in SIDES:
            kit.box(wood, (side * w, 0.18, 0), (0.02, 0.028, 2 * d))
            for z in (d, -d):
                kit.box(wood, (side * w, seat / 2, z), (leg, seat, leg), 0.4)
    kit.box(
        cloth if soft else wood,
        (0, seat + 0.01, 0.01),
        (2 * w + 0.06, 0.08 if soft else 0.03, 2 * d + 0.07),
        0.9,
    )
    with kit.at((0, seat, -d), pitch=-v.between(5, 12)):
        for side in SIDES:
            kit.box(wood, (side * w, top / 2 - 0.02, 0), (leg, top, leg), 0.4)
        if soft:
            kit.box(cloth, (0, 0.62 * top, 0.01), (2 * w + 0.06, 0.8 * top, 0.08), 0.9)
        for y in {"slats": (0.35, 0.62, 0.88), "spindles": (0.18, 0.9)}.get(style, ()):
            kit.box(wood, (0, y * top, 0), (2 * w, 0.12 * top, 0.022), 0.6)
        for x in np.linspace(-w, w, v.pick(6, 7, 5))[1:-1] if style == "spindles" else ():
            kit.tube(wood, 0.011, (x, 0.18 * top, 0), (x, 0.9 * top, 0))
    for side in SIDES if v.index % 3 == 0 and v.index else ():
        kit.box(wood, (side * (w + 0.015), seat + 0.22, 0), (0.055, 0.028, 2 * d + 0.08), 0.8)
        kit.box(wood, (side * (w + 0.01), seat + 0.1, d - 0.02), (0.03, 0.24, 0.03), 0.4)
    return kit


def knife(v: Variant) -> Kit:
    """Chef's, carving and hunting knives, and cleavers. The front is the flat of the blade."""
    kit, grip = Kit(roughness=0.35), v.word("#1c1c1e #6e3b1c #b07c42 #3c2014 #a81e1c")
    length, depth, tip = v.pick(
        (1, 0.24, 0.25), (0.85, 0.4, 1), (1.05, 0.15, 0.1), (0.8, 0.19, 0.45)
    )
    length, handle = length * v.between(0.9, 1.1), v.between(0.52, 0.62)
    along = np.linspace(0, 1, 16)
    cleaver = tip == 1
    spine = 0.05 - (0 if cleaver else tip) * depth * along**5
    edge = 0.05 - depth * (1 - (0.05 if cleaver else 1 - tip) * along**3.2)
    bevel = edge + np.minimum(0.035, (spine - edge) / 2)
    with kit.at(roll=v.between(15, 35)):
        for colour, upper, lower, half in (
            ("#c3c8cf", spine, bevel, 0.007),
            ("white", bevel, edge, 0.002),
        ):
            with kit.at(yaw=90):
                kit.body(
                    colour, np.column_stack([along * length, half + 0 * along, lower, upper]), 0.85
                )
        with kit.at(yaw=-90):
            shape = [
                (0, 0.028, -0.06, 0.052),
                (0.2 * handle, 0.032, -0.05, 0.056),
                (0.55 * handle, 0.036, -0.07, 0.058),
                (0.85 * handle, 0.033, -0.065, 0.05),
                (0.95 * handle, 0.033, -0.095, 0.04),
                (handle, 0.02, -0.08, 0.01),
            ]
            kit.body(grip, smooth(shape), 0.45)
        guard = 0.28 if v.index % 4 == 3 else 0.13
        kit.box(v.pick(STEEL, STEEL, "#c9a445"), (0, -0.01, 0), (0.045, guard, 0.065), 0.7)
        for x in (0.22, 0.5, 0.78):
            kit.tube(STEEL, 0.013, (-x * handle, 0, -0.038), (-x * handle, 0, 0.038))
    return kit


def oven(v: Variant) -> Kit:
    """Cookers and worktop ovens, with a roast behind the window or the open door."""
    kit = Kit()
    enamel = v.word(
        f"{WHITE} {STEEL} #242427 #ece0c2 #a81e20 #b4b9c0 #e2c25a #27466e #b5683a #8fbfae #45474c"
    )
    cooker = v.index % 3 != 1
    w = v.between(0.3, 0.38)
    # The cavity's floor and ceiling. Above it are the controls, and a cooker has a drawer below.
    floor = 0.2 if cooker else 0.04
    ceiling = floor + (v.between(0.44, 0.52) if cooker else v.between(0.34, 0.4))
    top, middle, tall = ceiling + 0.11, (floor + ceiling) / 2, ceiling - floor
    kit.box(enamel, (0, floor / 2, 0), (2 * w, floor, 0.6))
    kit.box(enamel, (0, ceiling + 0.055, 0), (2 * w, 0.11, 0.6))
    kit.box(enamel, (0, top / 2, -0.28), (2 * w - 0.002, top - 0.002, 0.042))
    kit.box("#2a2622", (0, middle, -0.2), (2 * w - 0.05, tall, 0.02))
    kit.box("#3a342e", (0, floor, 0), (2 * w - 0.05, 0.01, 0.58))
    knobs = STEEL if pigment(enamel).mean() < 0.3 else BLACK
    for side in SIDES:
        kit.box(enamel, (side * (w - 0.015), top / 2, 0), (0.032, top - 0.002, 0.598))
        kit.box("#3a342e", (side * (w - 0.035), middle, 0), (0.01, tall, 0.58))
        for x in side * w * np.linspace(0.78, 0.25, 3)[: 1 + 2 * cooker]:
            kit.tube(knobs, 0.024, (x, top - 0.055, 0.3), (x, top - 0.055, 0.335))
    with kit.at((0, floor, 0.31), pitch=v.pick(0, 0, 85, 0, 70)):
        for side in SIDES:
            kit.box(enamel, (side * (w - 0.035), tall / 2, 0), (0.07, tall, 0.03), 0.5)
            kit.box(enamel, (0, tall / 2 + side * (tall / 2 - 0.04), 0), (2 * w, 0.07, 0.032), 0.5)
        bar = [(-0.8, 0), (-0.76, 0.06), (0.76, 0.06), (0.8, 0)]
        kit.tube(STEEL, 0.013, *((out * w, tall - 0.04, z) for out, z in bar))
    with kit.at((0, middle - 0.02, 0.14)):
        _roast(kit, w - 0.04)
    if cooker:
        kit.box(knobs, (0, 0.13, 0.305), (w, 0.018, 0.03), 0.9)
        kit.box(v.pick(enamel, "#2c2d31"), (0, top, 0), (2 * w - 0.02, 0.016, 0.58), 0.8)
        for x, z in product((-w / 2, w / 2), (-0.12, 0.15)):
            with kit.at((x, top + 0.016, z), pitch=90):
                _burner(kit, gas=v.index % 4 != 0)
        if v.index % 2 == 0:
            kit.box(enamel, (0, top + 0.06, -0.275), (2 * w, 0.16, 0.05), 0.5)
    return kit


def _roast(kit: Kit, half_width: float) -> None:
    """A chicken on a spit, over a wire shelf."""
    kit.tube(STEEL, 0.006, (-half_width, 0, 0), (half_width, 0, 0))
    kit.ball("#c9782a", (0, 0, 0), (0.15, 0.09, 0.1))
    for side in SIDES:
        kit.ball("#a8561c", (0.07, -0.005, side * 0.085), (0.08, 0.05, 0.04))
        kit.ball("#96481a", (-0.07, 0.005, side * 0.09), (0.05, 0.028, 0.022))
        kit.tube("#e6c89a", 0.012, (0.12, 0, side * 0.08), (0.2, 0.03, side * 0.05))
    kit.tube(STEEL, 0.005, (-half_width, -0.11, 0.14), (half_width, -0.11, 0.14))
    for x in np.linspace(-half_width, half_width, 14):
        kit.tube(STEEL, 0.003, (x, -0.11, -0.32), (x, -0.11, 0.14))


def _burner(kit: Kit, gas: bool) -> None:
    for radius in (0.025, 0.095) if gas else (0.02, 0.045, 0.07, 0.095):
        kit.ring(BLACK, radius, 0.009)
    for x, y in circle(4) if gas else ():
        kit.tube(BLACK, 0.007, (0.04 * x, 0.04 * y, -0.016), (0.125 * x, 0.125 * y, -0.012))
