"""Airplanes and boats."""

import numpy as np

from popout_stimuli.render.geometry.solids import Floats
from popout_stimuli.render.objects.kit import BLACK, GLASS, SIDES, STEEL, WHITE, Kit, circle, smooth
from popout_stimuli.render.objects.variant import Variant

_LIVERIES = (
    "#1c478f #c2202a #16774a #e08a1a #20283c #2f9ccf #7a1d4e #d9b01e #b8321c #0f6a78 #4a348c"
)


def _wing(kit: Kit, colour: str, span: float, chord: float, sweep: float) -> None:
    """A tapering wing along +x, whose root's leading edge is at the origin."""
    ridge = (0, 0.05 * chord, -0.3 * chord)
    tip = (span, 0, -sweep), (span, 0, -sweep - 0.32 * chord)
    kit.plate(colour, (0, 0.012, 0), (0, 0, 0), ridge, (0, 0, -chord), *tip)


def airplane(v: Variant) -> Kit:
    """Airliners with two or four jets, or with propellers."""
    kit, livery = Kit(), v.word(_LIVERIES)
    skin = livery if v.index % 5 == 4 else WHITE
    end, r, propellers = v.between(2.6, 3.3), v.between(0.27, 0.35), v.index % 4 == 3
    fuselage = [
        (-end, 0.04, 0.5 * r, 0.8 * r),
        (-0.5 * end, r, -r, r),
        (end - 0.95, r, -r, r),
        (end - 0.5, 0.82 * r, -0.9 * r, 0.76 * r),
        (end - 0.14, 0.42 * r, -0.62 * r, 0.14 * r),
        (end, 0.03, -0.3 * r, -0.2 * r),
    ]
    kit.body(skin, smooth(fuselage))
    kit.ball(GLASS, (0, 0.3 * r, end - 0.44), (0.68 * r, 0.3 * r, 0.21))
    kit.box(livery, (0, -0.16 * r, 0.25 * end - 0.45), (2.02 * r, 0.07, 1.5 * end - 0.9), 0.5)
    with kit.at((0, 0.6 * r, 1.25 - end), roll=90):
        _wing(kit, livery, v.between(1, 1.25), 1.1, 1)
    span, sweep = v.between(2.5, 3), 0.3 if propellers else v.between(1.2, 1.7)
    for side in SIDES:
        for z in np.arange(-0.55 * end, end - 0.95, 0.14):
            kit.ball(GLASS, (side * 0.94 * r, 0.28 * r, z), (0.02, 0.042, 0.032))
        with kit.at((0, 0.55 * r, 0.8 - end), scale=(side, 1, 1)):
            _wing(kit, STEEL, 1.05, 0.62, 0.6)
        with kit.at(
            (0, (0.8 if propellers else -0.55) * r, 0.85), roll=6 * side, scale=(side, 1, 1)
        ):
            _wing(kit, "#dcdfe3", span, 0.9 if propellers else 1.35, sweep)
            for out in (0.36, 0.62)[: v.pick(1, 2, 1)]:
                with kit.at((out * span, -0.05 if propellers else -0.2, -out * sweep), pitch=90):
                    _engine(kit, livery, propellers)
    return kit


def _engine(kit: Kit, livery: str, propeller: bool) -> None:
    if propeller:
        kit.lathe(livery, smooth([(0.04, -0.6), (0.13, -0.1), (0.11, 0.3), (0.01, 0.48)]))
        for x, z in 0.45 * circle(3):
            kit.tube(BLACK, (0.035, 0.02), (0, 0.36, 0), (x, 0.36, z))
    else:
        kit.lathe(livery, smooth([(0.07, -0.35), (0.16, -0.05), (0.18, 0.2), (0.16, 0.36)]))
        kit.lathe(BLACK, [(0.135, 0.3), (0.135, 0.365)])
        kit.box(STEEL, (0, -0.1, -0.13), (0.04, 0.55, 0.14))


def boat(v: Variant) -> Kit:
    """Sailing boats, motor cruisers, trawlers and liners."""
    kit, colour, kind = Kit(), v.word(_LIVERIES), v.word("sail cruiser liner trawler")
    beam = v.between(0.5, 0.6) * (0.75 if kind == "liner" else 1)
    stations = smooth(
        [(-2, 0.75, 0.42), (-0.8, 1, 0.4), (0.6, 0.92, 0.47), (1.5, 0.5, 0.58), (2.1, 0.02, 0.68)]
    )
    z, width, sheer = stations.T

    def level(share: float, fullness: float) -> Floats:
        edge = np.column_stack([width * beam * fullness, sheer * share, z * (0.82 + 0.18 * share)])
        return np.vstack([edge[:1], edge, edge[::-1] * (-1, 1, 1), edge[:1] * (-1, 1, 1)])

    kit.loft("#8c2420", np.array([level(-0.3, 0), level(-0.15, 0.5), level(0.15, 0.78)]))
    topsides, stripe = (WHITE, colour) if v.index in (1, 4) else (colour, WHITE)
    kit.loft(topsides, np.array([level(0.15, 0.78), level(0.5, 0.92), level(0.85, 0.98)]))
    kit.loft(stripe, np.array([level(0.85, 0.98), level(1.05, 1)]))
    kit.loft("#c49a62", np.array([level(0.92, 0.98), level(0.92, 0)]))
    rail = level(1.05, 0.98)[1:-1]
    kit.tube(STEEL, 0.01, *np.add(rail, (0, 0.14, 0)))
    for foot in rail[::3]:
        kit.tube(STEEL, 0.008, foot, foot + np.array([0, 0.14, 0]))
    if kind == "sail":
        _deckhouse(kit, 0.5, -0.1, beam, 0.22, 1.4)
        _sails(kit, v.between(3.3, 4), v.pick(WHITE, colour, colour))
    elif kind == "liner":
        for deck in range(3):
            _deckhouse(
                kit, 0.5 + 0.18 * deck, -0.3, beam * (1.6 - 0.2 * deck), 0.18, 2.8 - 0.35 * deck
            )
        for funnel in np.linspace(0.35, -0.95, v.pick(2, 3, 4)):
            kit.tube("#d8562a", 0.13, (0, 0.9, funnel), (0, 1.35, funnel - 0.05))
            kit.tube(BLACK, 0.135, (0, 1.35, funnel - 0.05), (0, 1.46, funnel - 0.062))
    else:
        length = v.between(1.5, 1.9) if kind == "cruiser" else 1.1
        _deckhouse(kit, 0.62, 0, 1.4 * beam, 0.42, length)
        _deckhouse(kit, 0.98, -0.1, 1.1 * beam, 0.32, 0.55 * length)
        mast = (0, 1.6 if kind == "cruiser" else 2.2, -0.35)
        kit.tube(WHITE, 0.025, (0, 1, -0.3), mast)
        for side in SIDES:
            with kit.at((side * 0.72 * beam, 0.56, -0.3), yaw=90):
                kit.ring("#ee5a1c", 0.09, 0.03)
            if kind == "trawler":
                kit.tube(BLACK, 0.008, mast, (0, 0.6, 1.95 * side))
    return kit


def _deckhouse(kit: Kit, y: float, z: float, width: float, height: float, length: float) -> None:
    kit.box(WHITE, (0, y, z), (width, height, length), 0.3)
    kit.box(WHITE, (0, y + height / 2, z), (width + 0.08, 0.025, length + 0.12), 0.9)
    kit.box(GLASS, (0, y + 0.18 * height, z), (0.8 * width, 0.35 * height, length + 0.01))
    for along in np.arange(0.6 * height, length - 0.4 * height, 0.75 * height) - length / 2:
        kit.box(
            GLASS, (0, y + 0.18 * height, z + along), (width + 0.01, 0.35 * height, 0.55 * height)
        )


def _sails(kit: Kit, mast: float, jib: str) -> None:
    kit.tube(STEEL, 0.028, (0, 0.4, 0.35), (0, mast + 0.1, 0.35))
    kit.tube(STEEL, 0.024, (0, 0.9, 0.35), (0, 0.9, -1.7))
    kit.tube(BLACK, 0.006, (0, mast, 0.35), (0, 0.7, 2.08))
    across = np.linspace(0, 1, 9)[:, None]
    for colour, tack, clew in (
        (WHITE, (0, 0.95, 0.32), (0, 0.95, -1.65)),
        (jib, (0, 0.8, 2), (0.15, 0.85, 0.45)),
    ):
        foot = (1 - across) * tack + across * clew + np.sin(np.pi * across) * (0.2, 0, 0)
        cloth = np.vstack([foot, foot[::-1] + np.array([0.005, 0, 0])])
        kit.loft(
            colour, np.array([cloth + up * ((0, mast, 0.35) - cloth) for up in (0, 0.5, 0.99)])
        )
