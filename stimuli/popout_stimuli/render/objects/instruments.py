"""Clocks and keyboards: the objects with lettering on them."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from popout_stimuli.render.objects.kit import BLACK, SIDES, STEEL, WHITE, Kit, circle, smooth
from popout_stimuli.render.objects.variant import Variant

_NUMERALS = "I II III IV V VI VII VIII IX X XI XII"
_SQUARE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
# Rows of the main block, then the arrows and the number pad. "~" is a gap, and a number after ":"
# is a width in keys.
_KEY_ROWS = (
    ("Esc ~ F1 F2 F3 F4 ~:.5 F5 F6 F7 F8 ~:.5 F9 F10 F11 F12", "Pr Sc Pa", ""),
    ("` 1 2 3 4 5 6 7 8 9 0 - = Back:2", "In Ho Up", "N / * -"),
    ("Tab:1.5 Q W E R T Y U I O P [ ] \\:1.5", "De En Dn", "7 8 9 +"),
    ("Caps:1.75 A S D F G H J K L ; ' Enter:2.25", "", "4 5 6 ="),
    ("Shift:2.25 Z X C V B N M , . / Shift:2.75", "~ ^", "1 2 3 E"),
    ("Ctrl:1.5 Fn Alt:1.5 :7 Alt:1.5 Fn Ctrl:1.5", "< v >", "0:2 . E"),
)


def clock(v: Variant) -> Kit:
    """Wall, alarm and mantel clocks, each at its own time."""
    kit, style = Kit(), v.word("wall alarm wall mantel square")
    case = v.word(
        "#202022 #c0201e #7a4722 #4e2a14 #1f4f9c #c9a445 #2f8f8a #c9cdd2 #96602e #e9e6df #24603a"
    )
    paper, ink = v.pick(
        (WHITE, BLACK),
        ("#f2e7c9", BLACK),
        (WHITE, "#1a2440"),
        (WHITE, BLACK),
        ("#f2e7c9", BLACK),
        ("#202226", WHITE),
    )
    depth = 0.6 if style in ("alarm", "mantel") else 0.16
    kit.tube(case, 1.04, (0, 0, -depth), (0, 0, 0))
    kit.decal(_dial(paper, ink, roman=v.index % 3 == 2), (0, 0, 0.01), 2, circle(48))
    kit.ring(case, 1.04, v.between(0.05, 0.12))
    hours = v.between(0.85, 10.15)
    for colour, turns, length, width in (
        (ink, hours / 12, 0.5, 0.04),
        (ink, hours, 0.78, 0.028),
        ("#c81e1e", 7.3 * hours, 0.82, 0.01),
    ):
        with kit.at((0, 0, 0.05), roll=-360 * turns):
            kit.tube(colour, (width, width / 2), (0, -0.14, 0), (0, length, 0))
    kit.ball(ink, (0, 0, 0.06), 0.06)
    if style == "alarm":
        with kit.at((0, 1.3, -0.3)):
            kit.ring(STEEL, 0.55, 0.035, arc=0.5)
        for side in SIDES:
            with kit.at((0, 0, -0.3), roll=32 * side):
                kit.tube(STEEL, 0.055, (0, -1.4, 0), (0, 1.6, 0))
                kit.lathe(case, smooth([(0.44, 1.17), (0.38, 1.37), (0.22, 1.49), (0.02, 1.53)]))
    elif style == "mantel":
        kit.box(case, (0, -1.2, -0.3), (3.4, 0.25, 0.9), 0.6)
        kit.plate(
            case,
            (0, 0, 0.28),
            (-1.55, -1.1, -0.3),
            (-1, 0.2, -0.3),
            (1, 0.2, -0.3),
            (1.55, -1.1, -0.3),
        )
    elif style == "square":
        kit.box(case, (0, 0, -0.13), (2.45, 2.45, 0.24), 0.8)
    return kit


def _dial(paper: str, ink: str, roman: bool) -> Image.Image:
    dial = Image.new("RGB", (512, 512), paper)
    draw, font = ImageDraw.Draw(dial), ImageFont.load_default(46 if roman else 62)
    for minute, (up, right) in enumerate(circle(60)):
        hour = minute // 5 or 12
        outer, inner, label = ((256 + r * right, 256 - r * up) for r in (238, 218, 176))
        draw.line([outer, inner], ink, 2 if minute % 5 else 7)
        if minute % 5 == 0:
            text = _NUMERALS.split()[hour - 1] if roman else str(hour)
            draw.text(label, text, ink, font, "mm", stroke_width=1)
    return dial


def keyboard(v: Variant) -> Kit:
    """Computer keyboards: full size, without the number pad, and compact."""
    kit, blocks = Kit(roughness=0.55), v.pick(3, 2, 1, 3)
    case, keys, special, ink = v.pick(
        ("#161618", "#38383c", "#38383c", WHITE),
        ("#cfc7b0", "#ece6d4", "#aaa38e", BLACK),
        ("#aeb3ba", WHITE, WHITE, BLACK),
        ("#b9bec5", "#202023", "#202023", WHITE),
        ("#1d1d20", "#e9e9e6", "#8d9096", BLACK),
        ("#1f3560", "#e6e8ec", "#6fa0d8", BLACK),
        ("#e9e9e6", "#3a3c42", "#c8502a", WHITE),
        ("#9c1c1e", "#232326", "#232326", WHITE),
        ("#6e4524", "#efe6cf", "#c2a878", BLACK),
        ("#2a5c48", "#dfe8df", "#8fbfa4", BLACK),
        ("#e6b4be", WHITE, "#efd2d8", BLACK),
    )
    width, rise, gap = (15, 18.4, 22.8)[blocks - 1], v.between(0.25, 0.5), v.between(0.12, 0.2)
    rim, rounding = v.between(0.6, 1.4), v.between(0.3, 0.6)
    with kit.at((-width / 2, 0, 0), pitch=-86):
        kit.box(case, (width / 2, -2.4, -0.3), (width + rim, 6.3 + rim, 0.6), 0.8)
        for row, groups in enumerate(_KEY_ROWS):
            y = -row if row else 0.25
            for x, group in zip((0, 15.4, 18.8)[:blocks], groups, strict=False):
                for key in group.split():
                    label, _, span = key.partition(":")
                    size = float(span or 1)
                    if label != "~":
                        colour = special if len(label) > 1 else keys
                        kit.box(
                            colour, (x + size / 2, y, 0), (size - gap, 1 - gap, 2 * rise), rounding
                        )
                        kit.decal(
                            _legend(label, colour, ink),
                            (x + size / 2, y, rise + 0.01),
                            0.5,
                            _SQUARE,
                        )
                    x += size
    return kit


def _legend(label: str, colour: str, ink: str) -> Image.Image:
    legend = Image.new("RGB", (24, 24), colour)
    font = ImageFont.load_default(22 if len(label) == 1 else 11)
    ImageDraw.Draw(legend).text((12, 12), label, ink, font, "mm")
    return legend
