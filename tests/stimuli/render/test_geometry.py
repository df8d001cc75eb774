import math

import numpy as np
import pytest

from popout_stimuli.render import RotationOptions, render_rotations
from popout_stimuli.render.geometry.pose import turn
from popout_stimuli.render.geometry.solids import Material, Surface
from popout_stimuli.render.meshes import read_mesh
from popout_stimuli.render.objects.kit import Kit
from popout_stimuli.render.studio import Studio
from popout_stimuli.sets import StimulusSet
from tests.stimuli.render.scenes import SQUARE, marked_object, write_gltf

FACES = np.array([(0, 1, 2), (0, 2, 3)])
COS_30 = math.sqrt(3) / 2


@pytest.mark.parametrize(
    ("facing", "axis", "angle", "expected"),
    [
        ({}, "yaw", 0, (0.2, 0.4, 0.6)),
        ({}, "yaw", 90, (0.6, 0.4, -0.2)),
        ({}, "yaw", -30, (0.2 * COS_30 - 0.3, 0.4, 0.6 * COS_30 + 0.1)),
        ({}, "pitch", 90, (0.2, -0.6, 0.4)),
        ({}, "roll", 90, (-0.4, 0.2, 0.6)),
        ({"front": "-y", "up": "+z"}, "yaw", 0, (0.2, 0.6, -0.4)),
        ({"front": "x", "up": "y"}, "pitch", 180, (-0.6, -0.4, -0.2)),
        ({"start_pitch_deg": 90}, "yaw", 90, (0.6, 0.2, 0.4)),
    ],
)
def test_a_known_rotation_puts_a_marked_point_where_geometry_says(
    tmp_path, facing, axis, angle, expected
):
    options = RotationOptions(axes=(axis,), angles=(angle,), size_px=128, background="black")
    render_rotations([marked_object((0.2, 0.4, 0.6), **facing)], tmp_path, options)
    stimuli = StimulusSet.from_folder(tmp_path)
    red = np.asarray(stimuli.decode(stimuli.names[0]))[..., 0] > 90
    row, column = np.argwhere(red).mean(axis=0) + 0.5

    # A pinhole with a 20° field, placed so that the unit sphere spans 96% of the picture.
    tangent = math.tan(math.radians(10))
    distance = 1 / math.sin(math.atan(0.96 * tangent))
    x, y, z = expected
    scale = 64 / tangent / (distance - z)
    assert (column, row) == pytest.approx((64 + scale * x, 64 - scale * y), abs=0.5)


def test_a_huge_off_centre_object_fills_the_picture_and_is_never_clipped():
    kit = Kit()
    kit.box("white", (5e6, -2e6, 0), (900, 400, 600), rounding=0)
    studio, rng = Studio(kit.surfaces()), np.random.default_rng(0)
    covered = sum(
        studio.photograph(turn(2, roll) @ turn(0, pitch) @ turn(1, yaw), 64, 1)[..., 3]
        for yaw, pitch, roll in rng.uniform(0, 360, (40, 3))
    )
    assert covered[[0, -1]].max() == covered[:, [0, -1]].max() == 0
    assert covered[3].max() > 0


def test_a_face_whose_smoothed_normals_point_away_from_the_viewer_is_not_black(tmp_path):
    leaning_back = {"NORMAL": np.float32([(0, 0.8, 0.6)] * 4)}
    surfaces = read_mesh(write_gltf(tmp_path / "a.glb", attributes=leaning_back))
    assert Studio(surfaces).photograph(turn(0, -60), 24, 1)[12, 12, 0] > 0.3


def test_an_evenly_lit_face_has_no_grain_and_its_edges_are_anti_aliased():
    kit = Kit(roughness=1)
    kit.plate("white", (0, 0, 0.01), (-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0))
    picture = Studio(kit.surfaces()).photograph(turn(2, 20), 48, 1)
    assert np.abs(np.diff(picture[16:32, 16:32, 0])).max() < 1 / 255
    assert len(np.unique(picture[..., 3])) > 10


def test_a_pane_lets_its_share_of_light_through_to_the_wall_on_which_its_shadows_fall():
    def wall_behind(*opacities):
        wall = Surface(vertices=SQUARE, faces=FACES, material=Material())
        panes = [
            Surface(
                vertices=0.2 * SQUARE + (0, 0, 0.6),
                faces=FACES,
                material=Material(colour=(0, 0, 0, a)),
            )
            for a in opacities
        ]
        # The speck keeps the centre and the scale the same with no pane.
        speck = Surface(vertices=1e-4 * SQUARE + (0, 0, 0.6), faces=FACES, material=Material())
        return Studio([wall, speck, *panes]).photograph(np.eye(3), 96, 3)[18:78, 18:78, 0]

    lit, shaded, half = wall_behind(), wall_behind(1), wall_behind(0.5)
    beside = np.ones(lit.shape, dtype=bool)
    beside[21:39, 21:39] = False
    assert (lit - shaded)[beside].max() > 0.15
    error = (half - (lit + shaded) / 2)[beside]
    assert np.abs(error).max() < 0.06  # along the shadows’ edges
    assert abs(error.mean()) < 0.001
