import json

import numpy as np
import pytest
from PIL import Image

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render.meshes import read_mesh
from popout_stimuli.render.studio import Studio
from tests.stimuli.image_samples import LINEAR_BGR, with_profile
from tests.stimuli.render.scenes import QUADRANTS, SQUARE, UV, data_uri, quadrants_of, write_gltf

TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
QUARTER_TURN = (0, 0, 0.5**0.5, 0.5**0.5)
# Extra arrays ride as attributes, and are accessors 2, 3 and so on.
FIRST, SECOND, THIRD = 2, 3, 4


def edited(path, change):
    header = json.loads(path.read_text())
    change(header)
    path.write_text(json.dumps(header))
    return path


def instanced(**attributes):
    return {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}


def triangles(path):
    return np.vstack([surface.vertices[surface.faces] for surface in read_mesh(path)])


def test_instances_are_scaled_turned_and_moved_and_then_placed_by_their_node(tmp_path):
    arrays = {
        "_T": np.float32([(0, 0, 0), (5, 0, 0)]),
        "_R": np.uint16([(0, 0, 0, 65_535), (0, 0, 46_340, 46_340)]),
        "_S": np.float32([(1, 1, 1), (2, 3, 1)]),
        "NORMAL": np.float32([(1, 0, 0)] * 4),
    }
    node = instanced(TRANSLATION=FIRST, ROTATION=SECOND, SCALE=THIRD) | {"scale": [10, 10, 10]}
    path = write_gltf(
        tmp_path / "a.glb",
        None,
        arrays,
        nodes=[node],
        extensionsRequired=["EXT_mesh_gpu_instancing"],
    )
    (surface,) = read_mesh(path)
    second = [(80, -20, 0), (80, 20, 0), (20, 20, 0), (20, -20, 0)]
    assert surface.vertices == pytest.approx(np.vstack([10 * SQUARE, second]))
    assert surface.faces.tolist() == [[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]]
    assert surface.normals[[0, 4]] == pytest.approx(np.array([(0.1, 0, 0), (0, 0.05, 0)]))


def test_instances_count_against_the_limit_before_they_are_read(tmp_path):
    path = write_gltf(tmp_path / "a.gltf", nodes=[instanced(SCALE=3)])
    many = {"count": 3_000_000, "componentType": 5126, "type": "VEC3"}
    with pytest.raises(LimitError, match="6,000,000 triangles"):
        read_mesh(edited(path, lambda header: header["accessors"].append(many)))


@pytest.mark.parametrize("across", [REPEAT, CLAMP, MIRROR])
@pytest.mark.parametrize("down", [REPEAT, CLAMP, MIRROR])
def test_a_texture_wraps_in_each_direction_as_its_sampler_says(tmp_path, across, down):
    use = {
        "index": 0,
        "extensions": {"KHR_texture_transform": {"scale": [3, 3], "offset": [-1, -1]}},
    }
    path = write_gltf(
        tmp_path / "a.glb",
        {"pbrMetallicRoughness": {"baseColorTexture": use}},
        textures=[{"source": 0, "sampler": 0}],
        samplers=[{"wrapS": across, "wrapT": down}],
    )
    # The square is 24 of 36 pixels wide, and holds six halves of the texture each way.
    picture = Studio(read_mesh(path)).photograph(np.eye(3), 36, 1)[8:30:4, 8:30:4, :3]
    halves = {REPEAT: [0, 1, 0, 1, 0, 1], CLAMP: [0, 0, 0, 1, 1, 1], MIRROR: [1, 0, 0, 1, 1, 0]}
    assert np.array_equal(picture > 0.3, QUADRANTS[halves[down]][:, halves[across]])


def test_a_textures_colour_profile_is_ignored_as_gltf_demands(tmp_path):
    data = with_profile(Image.new("RGB", (2, 2), (200, 60, 30)), "PNG", LINEAR_BGR)
    (surface,) = read_mesh(
        write_gltf(tmp_path / "a.glb", TEXTURED, images=[{"uri": data_uri(data)}])
    )
    assert surface.material.texture[0, 0].tolist() == [200, 60, 30, 255]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("KHR_materials_transmission", {"transmissionFactor": 0.9}),
        ("KHR_materials_sheen", {"sheenColorFactor": [1, 0, 0]}),
        ("KHR_materials_iridescence", {"iridescenceFactor": 1}),
        ("KHR_materials_specular", {"specularTexture": {"index": 0}}),
        ("KHR_materials_emissive_strength", {"emissiveStrength": 5}),
        ("KHR_materials_unheard_of", {}),
    ],
)
def test_a_material_that_would_not_be_drawn_as_it_asks_is_refused(tmp_path, name, settings):
    material = {"emissiveFactor": [1, 1, 1], "extensions": {name: settings}}
    with pytest.raises(InputError, match=f"a.glb: .*{name}"):
        read_mesh(write_gltf(tmp_path / "a.glb", material))


@pytest.mark.parametrize(
    "part",
    [
        lambda header: header["nodes"][0],
        lambda header: header["meshes"][0],
        lambda header: header["meshes"][0]["primitives"][0],
        lambda header: header["textures"][0],
        lambda header: header["materials"][0]["pbrMetallicRoughness"],
        lambda header: header["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"],
    ],
)
def test_an_unknown_extension_of_anything_drawn_is_refused(tmp_path, part):
    path = write_gltf(tmp_path / "a.gltf", TEXTURED)
    with pytest.raises(InputError, match="ACME_warp"):
        read_mesh(edited(path, lambda header: part(header).update(extensions={"ACME_warp": {}})))


def test_extensions_that_change_nothing_are_passed_over(tmp_path):
    idle = {
        "KHR_materials_transmission": {"transmissionFactor": 0},
        "KHR_materials_ior": {"ior": 1.5},
    }
    path = write_gltf(tmp_path / "a.glb", {"extensions": idle}, extensions={"ACME_credits": {}})
    assert np.array_equal(quadrants_of(path), quadrants_of(write_gltf(tmp_path / "b.glb")))


def test_highlights_are_as_strong_as_the_extensions_say(tmp_path):
    def shine(**extensions):
        black = {"baseColorFactor": [0, 0, 0, 1], "roughnessFactor": 0.5}
        named = {f"KHR_materials_{name}": settings for name, settings in extensions.items()}
        material = {"pbrMetallicRoughness": black, "extensions": named}
        return quadrants_of(write_gltf(tmp_path / "a.glb", material))[..., 0].mean()

    assert shine(specular={"specularFactor": 0.5}) == pytest.approx(shine() / 2, rel=0.05)
    assert shine(specular={"specularFactor": 0}) < shine() / 50
    assert shine(ior={"ior": 2}) == pytest.approx(shine() / 9 / 0.04, rel=0.05)
    assert shine(clearcoat={"clearcoatFactor": 1}) > 1.05 * shine()


def test_a_hidden_node_hides_its_children_and_a_camera_does_not(tmp_path):
    hidden = {"children": [2], "extensions": {"KHR_node_visibility": {"visible": False}}}
    nodes = [{"children": [1], "mesh": 0, "camera": 0}, hidden, {"mesh": 0}]
    assert len(triangles(write_gltf(tmp_path / "a.glb", nodes=nodes))) == 2


def test_a_node_that_is_its_own_ancestor_is_refused(tmp_path):
    with pytest.raises(InputError, match="node 0 has more than one parent"):
        read_mesh(write_gltf(tmp_path / "a.glb", nodes=[{"mesh": 0, "children": [0]}]))


@pytest.mark.parametrize(("mode", "second"), [(5, [1, 2, 3]), (6, [0, 2, 3])])
def test_strips_and_fans_become_triangles(tmp_path, mode, second):
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}, "mode": mode}]}]
    found = triangles(write_gltf(tmp_path / "a.glb", meshes=meshes))
    assert np.array_equal(found, SQUARE[[[0, 1, 2], second]])


def test_morph_targets_and_joints_give_the_shape_at_rest(tmp_path):
    arrays = {
        "_UP": np.float32([(0, 2, 0)] * 4),
        "JOINTS_0": np.uint16([(0, 0, 0, 0)] * 4),
        "WEIGHTS_0": np.float32([(1, 0, 0, 0)] * 4),
    }
    nodes = [{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {"rotation": QUARTER_TURN}]
    path = write_gltf(
        tmp_path / "a.gltf",
        None,
        arrays,
        nodes=nodes,
        scenes=[{"nodes": [0, 1]}],
        skins=[{"joints": [1]}],
    )

    def morph(header):
        header["meshes"][0]["weights"] = [0.5]
        header["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": FIRST}]

    (surface,) = read_mesh(edited(path, morph))
    assert surface.vertices == pytest.approx(
        np.array([(0, -1, 0), (0, 1, 0), (-2, 1, 0), (-2, -1, 0)]), abs=1e-9
    )


def test_interleaved_sparse_and_whole_number_arrays_are_read(tmp_path):
    arrays = {
        "_BOTH": np.uint16(np.hstack([7 * UV, UV])),
        "_ROW": np.uint16([[2], [0]]),
        "_NEW": np.float32([(5, 5, 5)]),
    }

    def change(header):
        header["bufferViews"][FIRST]["byteStride"] = 8
        header["accessors"][1] = {
            "bufferView": FIRST,
            "byteOffset": 4,
            "count": 4,
            "componentType": 5123,
            "type": "VEC2",
        }
        where = {"bufferView": SECOND, "componentType": 5123}
        header["accessors"][0]["sparse"] = {
            "count": 1,
            "indices": where,
            "values": {"bufferView": THIRD},
        }

    (surface,) = read_mesh(edited(write_gltf(tmp_path / "a.gltf", None, arrays), change))
    assert np.array_equal(surface.uv, UV)
    assert np.array_equal(surface.vertices, [*SQUARE[:2], (5, 5, 5), SQUARE[3]])


def test_an_array_that_runs_past_its_buffer_is_refused(tmp_path):
    path = edited(
        write_gltf(tmp_path / "a.gltf"), lambda header: header["accessors"][0].update(count=5)
    )
    with pytest.raises(InputError, match="damaged"):
        read_mesh(path)
