"""Bears, cats, dogs and elephants."""

from dataclasses import dataclass

import numpy as np

from popout_stimuli.render.geometry.solids import Floats
from popout_stimuli.render.objects.clay import Clay
from popout_stimuli.render.objects.kit import BLACK, SIDES, WHITE, Point, pigment, smooth
from popout_stimuli.render.objects.variant import Variant


@dataclass(frozen=True)
class _Build:
    """A four-legged body: hip to shoulder, shoulder height, and the radii of trunk and shin."""

    length: float
    height: float
    girth: float
    shin: float
    coat: str
    paws: str

    def stand(self, clay: Clay, stride: float, hock: float = 0.13) -> tuple[Point, Point]:
        """Returns where the neck and the tail begin."""
        z, y, g, r = self.length / 2, self.height, self.girth, self.shin
        clay.blob(self.coat, (0, y - 0.1 * g, 0.5 * z), (0.9 * g, 1.12 * g, 0.5 * z + 0.7 * g))
        clay.limb(self.coat, (0, y, 0, 0.9 * g), (0, y + 0.1 * g, -0.85 * z, 0.82 * g), melt=0.08)
        for side in SIDES:
            x, step = side * 0.56 * g, side * stride
            front, hind = z + step, -z - step - hock
            elbow, knee = (x, 0.62 * y, z - 0.04 + step / 3), (x, 0.62 * y, hock / 2 - z - step / 3)
            shoulder, hip = (0.8 * x, y, z, 0.55 * g), (0.8 * x, y, -0.92 * z, 0.66 * g)
            clay.limb(
                self.coat, shoulder, (*elbow, 1.3 * r), (x, 0.2 * y, front, r), (x, r, front, r)
            )
            clay.limb(
                self.coat, hip, (*knee, 1.6 * r), (x, 0.3 * y, hind, r), (x, r, hind + 0.02, r)
            )
            self._paw(clay, x, front)
            self._paw(clay, x, hind + 0.02)
        return (0, y + 0.25 * g, z), (0, y + 0.6 * g, -z - 0.4 * g)

    def sit(self, clay: Clay) -> tuple[Point, Point]:
        """Returns where the neck and the tail begin."""
        z, y, g, r = 0.42 * self.length, 1.05 * self.height, self.girth, self.shin
        clay.limb(
            self.coat, (0, 1.1 * g, -z / 2, 1.1 * g), (0, 0.7 * y, 0, g), (0, y, z / 2, 0.9 * g)
        )
        for side in SIDES:
            x = side * 0.5 * g
            shoulder, elbow = (x, 0.9 * y, 0.6 * z, 0.5 * g), (x, 0.5 * y, 0.6 * z, 1.25 * r)
            clay.limb(self.coat, shoulder, elbow, (0.8 * x, r, 0.75 * z, r))
            clay.blob(self.coat, (1.6 * x, 0.9 * g, -0.2 * z), (0.5 * g, 0.9 * g, g), melt=0.03)
            self._paw(clay, 0.8 * x, 0.75 * z)
            self._paw(clay, 2 * x, 0.25 * z)
        return (0, y + 0.2 * g, 0.5 * z), (0, 0.4 * g, -z / 2 - g)

    def _paw(self, clay: Clay, x: float, z: float) -> None:
        r = self.shin
        clay.blob(self.paws, (x, 0.6 * r, z + 0.5 * r), (1.15 * r, 0.8 * r, 1.6 * r), melt=0.02)


def _ears(clay: Clay, coat: str, lining: str, base: Point, width: float, height: float) -> None:
    """A pair of pointed, upright ears."""
    for side in SIDES:
        origin = (side * base[0], base[1], base[2])
        with clay.at(origin, yaw=20 * side, roll=-18 * side, scale=(1, 1, 0.45)):
            clay.limb(coat, (0, 0, 0, width), (0, height, 0, 0.2 * width), melt=0.03)
            inner = (0, 0.25 * height, 0.5 * width, 0.5 * width)
            clay.limb(lining, inner, (0, 0.8 * height, 0.25 * width, 0.2 * width), melt=0.005)


def dog(v: Variant) -> Clay:
    """Eleven breeds, more or less."""
    clay = Clay(np.random.default_rng(v.index), fur=0.09)
    coat, face, ears, muzzle, saddle, height, pricked = v.pick(
        (WHITE, "#b0702f", "#8a4f1f", WHITE, "#2a1f18", 0.56, False),
        ("#b9803f", "#8d5f2e", "#3a2a1c", "#211a16", "#211a16", 0.68, True),
        ("#dcb173", "#dcb173", "#bd8c4c", "#e8cc9e", None, 0.64, False),
        (WHITE, WHITE, BLACK, WHITE, "spots", 0.7, False),
        ("#26221f", "#26221f", "#26221f", "#a8652c", None, 0.76, True),
        ("#8c431c", "#8c431c", "#5f2a10", "#8c431c", None, 0.36, False),
        ("#eceae6", "#55565c", "#3b3c42", WHITE, "#3b3c42", 0.64, True),
        ("#5a3622", "#5a3622", "#46281a", "#5a3622", None, 0.66, False),
        ("#d38a3c", "#d38a3c", "#c0752c", WHITE, None, 0.42, True),
        (WHITE, "#24211f", "#24211f", WHITE, "#24211f", 0.62, False),
        ("#b5682f", "#b5682f", "#7c4420", "#2a211c", None, 0.72, False),
    )
    paws = coat if pigment(muzzle).max() < 0.05 else muzzle  # a dark mask stays on the face
    build = _Build(v.between(0.68, 0.8), height, v.between(0.165, 0.2), 0.042, coat, paws)
    sitting = v.index in (2, 7, 9)
    (_, y, z), (_, tail_y, tail_z) = (
        build.sit(clay) if sitting else build.stand(clay, v.between(-0.1, 0.1))
    )
    head = (0, y + 0.29, z + (0.1 if sitting else 0.2))
    clay.limb(coat, (0, y, z, 0.145), (0, head[1] - 0.03, head[2] - 0.03, 0.1), melt=0.06)
    lift = 0.02 if sitting else v.between(-0.1, 0.3)
    tail = (
        (0, 0, 0, 0.04),
        (0, 0.2 * lift, -0.14, 0.038),
        (0, 0.6 * lift, -0.25, 0.032),
        (0, lift + 0.03, -0.31, 0.014),
    )
    with clay.at((0, tail_y, tail_z)):
        clay.limb(coat, *tail)
    if saddle == "spots":
        clay.mark(BLACK, 0.04, lambda p, noise: 5 * (noise - 0.9))
    elif saddle:
        clay.mark(
            saddle,
            0.2,
            lambda p, noise: (
                25 * (p[:, 1] - 0.85 * height + 0.04 * noise) * (p[:, 2] < z - 0.14 + 0.03 * noise)
            ),
        )
    with clay.at(head, yaw=v.between(-35, -5), pitch=6, scale=1.25):
        _dog_head(clay, face, muzzle, snout=v.between(0.19, 0.24), panting=v.index % 3 != 1)
        if pricked:
            _ears(clay, ears, "#a8806c", (0.07, 0.08, -0.03), 0.055, 0.135)
        for side in () if pricked else SIDES:
            with clay.at((side * 0.1, 0.085, -0.015), yaw=-25 * side, roll=14 * side):
                clay.blob(ears, (side * 0.012, -0.095, 0), (0.022, 0.115, 0.062), melt=0.012)
    return clay


def _dog_head(clay: Clay, face: str, muzzle: str, snout: float, panting: bool) -> None:
    clay.blob(face, (0, 0, 0), (0.108, 0.108, 0.125))
    clay.limb(muzzle, (0, -0.025, 0.08, 0.062), (0, -0.032, snout - 0.02, 0.044), melt=0.035)
    for side in SIDES:
        clay.blob(face, (side * 0.045, 0.055, 0.075), 0.03, melt=0.03)
        clay.blob(muzzle, (side * 0.025, -0.05, snout - 0.055), (0.028, 0.036, 0.065), melt=0.015)
    jaw = -0.125 if panting else -0.085
    clay.limb(muzzle, (0, -0.075, 0.04, 0.042), (0, jaw, snout - 0.05, 0.022), melt=0.012)
    clay.ball("#2a1212", (0, jaw / 2 - 0.035, snout - 0.09), (0.036, 0.016, 0.07))
    if panting:
        with clay.at((0, -0.11, snout - 0.035), pitch=35):
            clay.ball("#d9697a", (0, 0, 0), (0.024, 0.01, 0.05))
    clay.ball("#0c0b0b", (0, -0.012, snout + 0.014), (0.03, 0.023, 0.02))
    clay.eyes((0.5, 0.3, 0.85), 0.018)


def cat(v: Variant) -> Clay:
    """Tabby, plain and pointed cats, standing and sitting."""
    clay = Clay(np.random.default_rng(v.index), fur=0.1)
    coat, stripes, bib = v.pick(
        ("#d9913f", "#9c4f16", "#f3e2c4"),
        ("#9a917f", "#2c2620", "#e4ddd0"),
        ("#222124", None, WHITE),
        ("#a17f52", "#33241a", "#e0cfb0"),
        ("#efebe4", None, "#efebe4"),
        ("#b9bbbf", "#38393e", WHITE),
        ("#1d1c1e", None, "#2a292c"),
        ("#e3b273", "#b8742e", WHITE),
        ("#e6d8bf", None, "#3a2a22"),
        ("#6e5a42", "#1e1712", WHITE),
        ("#5c616c", None, "#747984"),
    )
    build = _Build(
        v.between(0.6, 0.7), v.between(0.44, 0.5), v.between(0.15, 0.18), 0.04, coat, bib
    )
    sitting = v.index % 2 == 0
    (_, y, z), tail_base = (
        build.sit(clay) if sitting else build.stand(clay, v.between(-0.1, 0.1), 0.1)
    )
    head = (0, y + 0.17, z + (0.06 if sitting else 0.16))
    clay.limb(coat, (0, y, z, 0.125), (*head, 0.1))
    curl = v.between(-0.1, 0.12)
    raised = (
        (0, 0, 0, 0.038),
        (0, 0.07, -0.14, 0.034),
        (0, 0.26, -0.2, 0.034),
        (0, 0.42, curl - 0.2, 0.028),
    )
    lying = (
        (0, 0, 0, 0.04),
        (-0.14, -0.03, -0.08, 0.037),
        (-0.3, -0.03, 0.04, 0.036),
        (-0.33, -0.02, 0.26, 0.028),
    )
    with clay.at(tail_base):
        clay.limb(coat, *smooth(lying if sitting else raised, 3).tolist())
    if stripes:

        def tabby(p: Floats, noise: Floats) -> Floats:
            across = np.where(
                (p[:, 1] < 0.3) | (p[:, 2] > z), p[:, 1], p[:, 2] - 0.6 * sitting * p[:, 1]
            )
            return np.asarray(1.5 * np.sin(85 * across + 1.1 * noise)).clip(0, 0.85)

        clay.mark(stripes, 0.07, tabby)
    with clay.at(head, yaw=v.between(-50, -25), scale=1.15):
        _cat_head(clay, coat, bib, v.word("#b9b23a #8fb04a #d6a92c #7fae6a #6fa8d8"))
    return clay


def _cat_head(clay: Clay, coat: str, bib: str, iris: str) -> None:
    clay.blob(coat, (0, 0, 0), (0.118, 0.102, 0.108), melt=0.03)
    clay.limb(coat, (0, 0.02, 0.07, 0.028), (0, -0.018, 0.11, 0.018), melt=0.02)
    clay.blob(bib, (0, -0.072, 0.08), 0.026, melt=0.015)
    for side in SIDES:
        clay.blob(coat, (side * 0.06, -0.035, 0.015), (0.065, 0.055, 0.06), melt=0.02)
        clay.blob(bib, (side * 0.022, -0.045, 0.098), (0.03, 0.024, 0.028), melt=0.008)
        for droop in (-0.02, 0.005, 0.03):
            root, tip = (side * 0.035, -0.045, 0.12), (side * 0.18, -0.05 - 1.5 * droop, 0.11)
            clay.tube(WHITE, 0.0013, root, (side * 0.11, -0.04 - droop / 2, 0.125), tip)
    clay.mark(
        bib,
        0.05,
        lambda p, noise: 3 - 36 * np.linalg.norm((p - (0, -0.09, 0.1)) * (1.2, 1, 1), axis=1),
    )
    clay.plate(
        "#c9787a",
        (0, 0, 0.008),
        (-0.016, -0.016, 0.126),
        (0.016, -0.016, 0.126),
        (0, -0.036, 0.126),
    )
    _ears(clay, coat, "#d8a49c", (0.068, 0.068, 0), 0.05, 0.095)
    clay.eyes((0.47, 0.14, 0.87), 0.025, iris)


def bear(v: Variant) -> Clay:
    """Brown, black and polar bears."""
    clay = Clay(np.random.default_rng(v.index), fur=0.07 if v.index % 4 == 2 else 0.17)
    coat, muzzle, paws = v.pick(
        ("#6b4526", "#9a7550", "#35220f"),
        ("#24201f", "#a07c55", "#1a1716"),
        ("#ece5d2", "#ddd5c2", "#ddd3ba"),
        ("#8f673b", "#b08e62", "#4a3018"),
        ("#4a2f1c", "#7d5c3c", "#24160c"),
        ("#c2a06a", "#d2b98c", "#6a4c28"),
        ("#f1ede2", "#e2ddd0", "#e6dfcc"),
        ("#a67f4c", "#bd9e70", "#553a1e"),
        ("#7a4524", "#a47850", "#42230f"),
        ("#1c1b1e", "#b0987a", "#151416"),
        ("#5c4834", "#8a745a", "#2c2016"),
    )
    girth = v.between(0.28, 0.33)
    build = _Build(v.between(0.72, 0.86), v.between(0.58, 0.66), girth, 0.088, coat, paws)
    sitting = v.index in (4, 6, 9)
    (_, y, z), tail = (
        build.sit(clay) if sitting else build.stand(clay, v.between(-0.14, 0.14), 0.04)
    )
    clay.blob(coat, (0, y + 0.06, z - 0.13), (0.17, 0.2, 0.22), melt=0.08)
    clay.blob(coat, (0, tail[1] - 0.1, tail[2] - 0.08), 0.05)
    clay.mark(paws, 0.1, lambda p, noise: 1.1 - 2.2 * p[:, 1] + 0.08 * noise)
    head = (0, y + (0.24 if sitting else v.between(-0.1, 0.08)), z + 0.35)
    clay.limb(coat, (0, y - 0.03, z, 0.23), (*head, 0.15), melt=0.08)
    with clay.at(head, yaw=v.between(-40, -10), pitch=12):
        clay.blob(coat, (0, 0, 0), (0.175, 0.165, 0.17))
        clay.limb(muzzle, (0, -0.035, 0.12, 0.078), (0, -0.05, 0.235, 0.052))
        clay.limb(muzzle, (0, -0.1, 0.1, 0.05), (0, -0.108, 0.22, 0.028), melt=0.012)
        clay.ball("#17100d", (0, -0.094, 0.2), (0.048, 0.008, 0.066))
        clay.ball("#0c0b0b", (0, -0.032, 0.278), (0.037, 0.028, 0.022))
        for side in SIDES:
            clay.blob(coat, (side * 0.125, 0.15, -0.02), (0.05, 0.056, 0.028), melt=0.02)
            clay.blob(paws, (side * 0.127, 0.155, 0), (0.028, 0.032, 0.014), melt=0.005)
        clay.eyes((0.42, 0.24, 0.88), 0.016)
    return clay


def elephant(v: Variant) -> Clay:
    """African and Asian elephants, with the trunk hanging, curled or raised."""
    clay = Clay(np.random.default_rng(v.index), fur=0.07)
    skin = v.word(
        "#6b655f #a39a8e #5a5654 #86705c #a5a3a2 #4d4843 #94745a #6d6e73 #b0a08c #615244 #79553f"
    )
    build = _Build(
        v.between(0.72, 0.84), v.between(0.84, 0.94), v.between(0.37, 0.42), 0.105, skin, skin
    )
    (_, y, z), (_, tail_y, tail_z) = build.stand(clay, v.between(-0.12, 0.12), hock=0.03)
    clay.limb(
        skin,
        (0, tail_y - 0.05, tail_z, 0.04),
        (0, y - 0.1, tail_z - 0.17, 0.022),
        (0, 0.45, tail_z - 0.19, 0.016),
    )
    clay.limb(skin, (0, y, z, 0.27), (0, y + 0.06, z + 0.3, 0.22))
    clay.mark("#2f2a26", 0.1, lambda p, noise: 0.22 * np.sin(130 * p[:, 1] + 4 * noise))
    trunk = v.pick(
        ((-0.35, 0.3), (-0.62, 0.3), (-0.82, 0.26), (-0.88, 0.16)),
        ((-0.33, 0.32), (-0.56, 0.38), (-0.68, 0.5), (-0.6, 0.61)),
        ((-0.36, 0.29), (-0.62, 0.28), (-0.82, 0.33), (-0.88, 0.43)),
        ((-0.22, 0.4), (-0.12, 0.6), (0.14, 0.62), (0.3, 0.7)),
    )
    ear, tusk = v.between(0.9, 1.3), v.between(0.7, 1.25)
    with clay.at((0, y + 0.08, z + 0.38), yaw=v.between(-28, -5)):
        clay.blob(skin, (0, 0, 0), (0.21, 0.27, 0.24))
        joints = [(0, *at, r) for at, r in zip(trunk, (0.088, 0.064, 0.048, 0.038), strict=True)]
        clay.limb(skin, *smooth([(0, -0.06, 0.17, 0.135), *joints], 3).tolist())
        for side in SIDES:
            with clay.at((side * 0.16, 0.04, -0.08), yaw=24 * side, scale=ear):
                clay.blob(skin, (side * 0.17, 0.02, 0), (0.21, 0.2, 0.026), melt=0.03)
                clay.blob(skin, (side * 0.13, -0.16, 0), (0.14, 0.22, 0.024), melt=0.03)
            with clay.at((side * 0.11, -0.22, 0.17), yaw=14 * side, scale=tusk):
                clay.limb(skin, (0, 0.08, -0.03, 0.05), (0, -0.02, 0.01, 0.04))
                curve = smooth([(0, 0, 0), (0, -0.14, 0.08), (0, -0.2, 0.2), (0, -0.17, 0.33)])
                clay.tube("#f3ecd6", np.linspace(0.033, 0.008, len(curve)), *curve)
        clay.eyes((0.8, 0.03, 0.6), 0.019)
    return clay
