"""Bicycles, cars and trucks."""

import numpy as np

from popout_stimuli.render.objects.kit import BLACK, GLASS, SIDES, STEEL, WHITE, Kit, circle, smooth
from popout_stimuli.render.objects.variant import Variant

_PAINTS = "#c01f24 #1f4fa8 #e9e9e6 #e6b41e #1f6b45 #202226 #d9661c #3aa0c8 #7a1c34 #b9bec6 #54308c"


def _wheels(kit: Kit, half_width: float, radius: float, *axles: float) -> None:
    for z in axles:
        for side in SIDES:
            with kit.at((side * half_width, radius, z), roll=-90 * side, scale=radius):
                kit.lathe("#08080a", [(1.17, -0.5), (1.17, 0.02)])
                kit.lathe("#1d1d1f", [(0.9, -0.6), (1, -0.5), (1, 0.06), (0.9, 0.14), (0.7, 0.14)])
                kit.lathe(STEEL, [(0.2, 0), (0.2, 0.2)])
                with kit.at((0, 0.14, 0), pitch=90):
                    kit.ring(STEEL, 0.64, 0.06)
                    for x, y in 0.64 * circle(7):
                        kit.tube(STEEL, 0.075, (0, 0, 0), (x, y, 0))


def _face(kit: Kit, half_width: float, y: float, z: float, grille_height: float) -> None:
    """Grille, headlamps and number plate."""
    kit.box(BLACK, (0, y, z), (half_width, grille_height, 0.08), 0.6)
    for bar in np.arange(0.05, grille_height, 0.08) - grille_height / 2:
        kit.box(STEEL, (0, y + bar, z + 0.04), (0.94 * half_width, 0.018, 0.02))
    kit.box(WHITE, (0, y - grille_height / 2 - 0.12, z + 0.07), (0.42, 0.1, 0.04))
    for side in SIDES:
        kit.box("#fffbe6", (side * 0.74 * half_width, y + 0.02, z - 0.06), (0.32, 0.14, 0.2), 0.9)


def car(v: Variant) -> Kit:
    """Saloons, coupés, hatchbacks, estates and four-by-fours, in metres."""
    kit, paint = Kit(), v.word(_PAINTS)
    # Half the length, the heights of the waist and roof, and where the roof and glass end behind.
    end, waist, roof, roof_back, glass_back = v.pick(
        (2.25, 0.92, 1.42, -0.9, -1.6),
        (2.15, 0.8, 1.2, -0.6, -1.7),
        (1.9, 0.95, 1.5, -1.35, -1.8),
        (2.2, 1.15, 1.8, -1.9, -2.1),
        (2.35, 0.92, 1.45, -1.9, -2.25),
    )
    w, wheel, floor = v.between(0.84, 0.94), 0.14 + 0.22 * waist, 0.42 * waist - 0.17
    sections = [
        (-end, 0.75 * w, floor + 0.16, waist - 0.14),
        (0.15 - end, 0.95 * w, floor + 0.05, waist - 0.02),
        (-0.6 * end, w, floor, waist + 0.02),
        (0.45 * end, w, floor, waist),
        (end - 0.3, 0.97 * w, floor, waist - 0.11),
        (end, 0.76 * w, floor + 0.04, waist - 0.21),
    ]
    kit.body(paint, smooth(sections), v.between(0.62, 0.75))
    scuttle, roof_front = 0.48 * end, 0.13 * end
    low, high = 0.9 * w, 0.7 * w
    pillars = [(scuttle, roof_front), (-0.2, -0.3), (glass_back, roof_back)]
    corners = [((s * low, waist - 0.08, a), (s * high, roof, b)) for s in SIDES for a, b in pillars]
    kit.plate(GLASS, (0, 0.001, 0), *(point for pair in corners for point in pair))
    for foot, top in corners:
        kit.tube(paint, 0.042, foot, top)
    dome = [
        (roof_back - 0.1, high, roof - 0.04, roof),
        ((roof_back + roof_front) / 2, high + 0.06, roof - 0.05, roof + 0.07),
        (roof_front + 0.1, high, roof - 0.04, roof),
    ]
    kit.body(paint, smooth(dome), 0.6)
    _wheels(kit, w, wheel, 0.62 * end, -0.6 * end)
    _face(kit, 0.95 * w, waist - 0.33, end - 0.02, 0.18)
    for side in SIDES:
        kit.box(paint, (side * (w + 0.05), waist + 0.06, scuttle - 0.35), (0.2, 0.12, 0.1), 0.9)
        kit.box("#b01212", (side * 0.66 * w, waist - 0.22, 0.06 - end), (0.36, 0.13, 0.18), 0.7)
        for z in (scuttle - 0.2, -0.22):
            kit.tube(
                BLACK,
                0.008,
                (side * 0.985 * w, floor + 0.14, z),
                (side * w, 0.6 * waist, z),
                (side * 0.97 * w, waist - 0.1, z),
            )
            kit.box(STEEL, (side * 0.99 * w, waist - 0.19, z - 0.8), (0.05, 0.035, 0.17), 0.9)
    return kit


def truck(v: Variant) -> Kit:
    """Box vans, tippers, tankers and fire engines, in metres."""
    kit, load = Kit(), v.word("box tipper ladder box tank")
    paint = v.pick("#c4181c", "#d2d42a") if load == "ladder" else v.word(_PAINTS)
    back, top, bonnet = -v.between(4.2, 6), v.between(2.6, 2.9), v.pick(0, 1.2, 0)
    front = 1.9 + bonnet
    kit.box(BLACK, (0, 0.8, (back + front) / 2), (1.7, 0.4, front - back - 0.2))
    kit.box(paint, (0, (top + 0.65) / 2, 1), (2.3, top - 0.65, 1.8), 0.2)
    kit.box(GLASS, (0, top - 0.58, 1.88), (1.95, 0.75, 0.1), 0.9)
    kit.box(GLASS, (0, top - 0.6, 1.2), (2.33, 0.68, 0.95), 0.2)
    if bonnet:
        kit.box(paint, (0, 1.25, 2.3), (1.7, 1.1, 1.6), 0.35)
        kit.box(paint, (0, 0.98, 2.35), (2.3, 0.6, 1.45), 0.7)
    kit.box(STEEL, (0, 0.62, front), (2.36, 0.3, 0.24), 0.5)
    _face(kit, 1.15, 1.2, front, 0.7)
    _wheels(kit, 1.17, 0.52, front - 0.85, back + 1, *([back + 2.2] if back < -4.8 else []))
    for side in SIDES:
        kit.box(BLACK, (side * 1.35, top - 0.6, 1.75), (0.2, 0.45, 0.1), 0.6)
        kit.tube(STEEL, 0.28, (side * 0.9, 0.68, -0.1), (side * 0.9, 0.68, -1.3))
    _cargo(kit, load, paint, v.word(f"{WHITE} #d8a21c #dfe3e6 #2d5c9e"), back, top)
    return kit


def _cargo(kit: Kit, load: str, paint: str, colour: str, back: float, top: float) -> None:
    middle, length = back / 2, -back
    if load == "box":
        kit.box(colour, (0, 1.3 + top / 2, middle), (2.45, top + 0.3, length), 0.04)
        kit.box(paint, (0, 1.9, middle), (2.47, 0.35, length - 0.2), 0.02)
    elif load == "tank":
        ends = [
            (0, 0.5, 1.7, 2.5),
            (-0.3, 1.15, 1.05, 3),
            (back + 0.3, 1.15, 1.05, 3),
            (back, 0.5, 1.7, 2.5),
        ]
        kit.body(STEEL, smooth(ends))
        for z in (0.25 * back, 0.75 * back):
            kit.tube(paint, 0.3, (0, 2.8, z), (0, 3.15, z))
    elif load == "tipper":
        kit.box(colour, (0, 1.25, middle), (2.4, 0.2, length))
        for z in (-0.1, back):
            kit.box(colour, (0, 2, z), (2.4, 1.5, 0.12))
        for side in SIDES:
            kit.box(colour, (side * 1.15, 2, middle), (0.1, 1.5, length))
            for z in np.linspace(-0.1, back, 7):
                kit.box(colour, (side * 1.24, 2, z), (0.12, 1.5, 0.14))
    else:
        kit.box(paint, (0, top / 2 + 0.45, middle), (2.3, top - 1, length), 0.1)
        kit.box("#2a5fe0", (0, top + 0.08, 1.4), (1.5, 0.16, 0.25), 0.8)
        for z in np.linspace(-0.8, back + 0.8, 3):
            kit.box(STEEL, (0, top - 0.8, z), (2.34, 1.1, length / 4), 0.03)
        for side in SIDES:
            kit.box(WHITE, (side * 0.45, top + 0.35, middle + 0.5), (0.08, 0.2, length + 1))
        for z in np.arange(back + 0.2, 1, 0.4):
            kit.tube(WHITE, 0.04, (-0.45, top + 0.35, z), (0.45, top + 0.35, z))


def bicycle(v: Variant) -> Kit:
    """Road, mountain and town bicycles, in metres."""
    kit, paint, style = Kit(), v.word(_PAINTS), v.word("mountain road town")
    radius, tyre = v.between(0.31, 0.35), {"mountain": 0.03, "road": 0.015, "town": 0.021}[style]
    reach, height = v.between(0.52, 0.58), v.between(0.42, 0.52)
    for z in (-reach, reach):
        with kit.at((0, 0, z), yaw=90):
            kit.ring(BLACK, radius, tyre)
            kit.ring(STEEL, radius - tyre - 0.004, 0.009)
            kit.tube(STEEL, 0.025, (0, 0, -0.05), (0, 0, 0.05))
            for number, (x, y) in enumerate(circle(24) * radius):
                kit.tube(STEEL, 0.002, (0, 0, 0.03 * (-1) ** number), (x, y, 0))
            if style == "town":
                kit.ring(paint, radius + 0.04, 0.014, arc=0.5)
    crank, seat = (0, -0.06, 0.44 - reach), (0, height, 0.28 - reach)
    head, crown = (0, 0.54, reach - 0.19), (0, 0.4, reach - 0.145)
    joint = {
        "mountain": (0, height - 0.1, 0.31 - reach),
        "road": seat,
        "town": (0, 0.12, 0.39 - reach),
    }
    for ends in ((crank, seat), (crank, crown), (joint[style], head), (head, crown)):
        kit.tube(paint, 0.012 + 0.4 * tyre, *ends)
    saddle, stem = (
        (0, height + 0.14, 0.24 - reach),
        (0, 0.72 if style == "town" else 0.62, reach - 0.2),
    )
    kit.tube(STEEL, 0.013, seat, saddle)
    kit.tube(STEEL, 0.014, head, stem)
    with kit.at(saddle):
        leather = [
            (-0.12, 0.04, 0, 0.03),
            (-0.07, 0.085, -0.015, 0.04),
            (0.05, 0.03, -0.01, 0.03),
            (0.15, 0.015, 0, 0.02),
        ]
        kit.body(v.pick(BLACK, "#5e381c"), smooth(leather))
    with kit.at((-0.05, crank[1], crank[2]), yaw=90):
        kit.ring(STEEL, 0.085, 0.012)
    for side in SIDES:
        rear = (side * 0.055, 0, -reach)
        for a, b in (
            (rear, crank),
            (rear, seat),
            ((side * 0.055, 0, reach), (side * 0.035, *crown[1:])),
        ):
            kit.tube(paint, 0.012, a, b)
        kit.tube(
            BLACK, 0.005, (-0.05, crank[1] + side * 0.09, crank[2]), (-0.05, side * 0.04, -reach)
        )
        pedal = (side * 0.1, crank[1] + side * 0.12, crank[2] + side * 0.11)
        kit.tube(STEEL, 0.011, (side * 0.06, *crank[1:]), pedal)
        kit.box(BLACK, (side * 0.14, *pedal[1:]), (0.1, 0.022, 0.07))
        bars = {
            "mountain": [(0, 0, 0), (0.12, 0.02, 0.02), (0.32, 0.03, 0)],
            "road": [
                (0, 0, 0),
                (0.18, 0, 0.03),
                (0.2, -0.03, 0.14),
                (0.2, -0.13, 0.13),
                (0.2, -0.15, 0),
            ],
            "town": [(0, 0, 0), (0.15, 0.04, 0.03), (0.26, 0.05, -0.06), (0.28, 0.04, -0.18)],
        }
        kit.tube(BLACK, 0.014, *smooth(bars[style]) * (side, 1, 1) + stem)
    return kit
