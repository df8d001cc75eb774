import numpy as np
import pytest
import trimesh

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render.meshes import assets, mesh_objects, read_mesh
from popout_stimuli.render.meshes.reading import read_surfaces
from popout_stimuli.render.studio import Studio
from tests.stimuli.render.scenes import (
    BLUE,
    GREEN,
    QUADRANTS,
    RED,
    SQUARE,
    UV,
    data_uri,
    quadrants_of,
    texture_png,
    write_gltf,
    write_obj,
)

FACES = [(0, 1, 2), (0, 2, 3)]
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


def hues(path):
    """Which channels are lit in each quarter."""
    return (quadrants_of(path)[..., :3] > 0.3).astype(int)


def write_ply(path, vertex_extras="", vertex_values=("",) * 4, faces="", comment=""):
    header = f"ply\nformat ascii 1.0\n{comment}element vertex 4\n"
    header += "".join(f"property float {name}\n" for name in "xyz") + vertex_extras
    header += f"element face 1\nproperty list uchar int vertex_indices\n{faces}end_header\n"
    rows = [f"{x} {y} {z} {more}" for (x, y, z), more in zip(SQUARE, vertex_values, strict=True)]
    path.write_text(header + "\n".join(rows) + "\n4 0 1 2 3" + " 0 255 0" * bool(faces) + "\n")
    return path


def test_a_texture_is_the_right_way_up_in_every_format(tmp_path):
    (tmp_path / "my map.png").write_bytes(texture_png())
    paths = [
        write_gltf(tmp_path / "a.glb", TEXTURED),
        write_gltf(tmp_path / "a.gltf", TEXTURED, images=[{"uri": "my%20map.png"}]),
        write_obj(tmp_path / "a.obj", "Kd 0 0 0\nmap_Kd -bm 1.0 C:\\art\\my map.png"),
        write_ply(
            tmp_path / "a.ply",
            "property float s\nproperty float t\n",
            [f"{u} {1 - v}" for u, v in UV],
            comment="comment TextureFile my map.png\n",
        ),
    ]
    for path in paths:
        assert np.array_equal(hues(path), QUADRANTS), path.name


def test_a_textured_ply_keeps_each_normal_and_colour_with_its_vertex(tmp_path):
    (tmp_path / "map.png").write_bytes(texture_png())
    extras = "".join(
        f"property float {name}\n" for name in ("nx", "ny", "nz", "red", "green", "blue")
    )
    values = [f"{x} {y} 0 {int(x > 0)} {int(y > 0)} 0" for x, y, _ in SQUARE]
    path = write_ply(tmp_path / "a.ply", extras, values, comment="comment TextureFile map.png\n")
    text = path.read_text().replace("face 1", "face 2")
    text = text.replace("end_header", "property list uchar float texcoord\nend_header")
    path.write_text(text.replace("4 0 1 2 3", "3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 1 0 0 1 0 0"))
    (surface,) = read_mesh(path)
    assert len(surface.vertices) == 6
    assert np.array_equal(surface.normals, surface.vertices)
    assert np.array_equal(surface.colours[:, :3], surface.vertices > 0)


def test_a_texture_transform_is_applied_to_the_coordinates_it_names(tmp_path):
    # The extension's own example: this shows the image's lower left quarter.
    transform = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
    use = {"index": 0, "extensions": {"KHR_texture_transform": transform}}
    material = {"pbrMetallicRoughness": {"baseColorTexture": use}}
    path = write_gltf(tmp_path / "a.glb", material, {"TEXCOORD_0": 0 * UV, "TEXCOORD_1": UV})
    assert (hues(path) == BLUE).all()


def test_nested_and_mirroring_node_transforms_are_applied(tmp_path):
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    nodes = [{"children": [1], "rotation": quarter_turn}, {"mesh": 0, "scale": [-3, 3, 3]}]
    normals = {"NORMAL": np.tile(np.float32([0, 0, 1]), (4, 1))}
    path = write_gltf(tmp_path / "a.glb", TEXTURED, normals, nodes=nodes)
    assert np.array_equal(hues(path), np.rot90(QUADRANTS[:, ::-1]))


def test_texture_vertex_colour_and_factor_multiply(tmp_path):
    material = {
        "pbrMetallicRoughness": TEXTURED["pbrMetallicRoughness"] | {"baseColorFactor": [0, 1, 1, 1]}
    }
    yellow = {"COLOR_0": np.tile(np.uint16([65535, 65535, 0, 65535]), (4, 1))}
    assert np.array_equal(hues(write_gltf(tmp_path / "a.glb", material, yellow)), QUADRANTS * GREEN)


def test_one_colour_looks_the_same_however_it_is_stored(tmp_path):
    linear = [0.2159, 0.0513, 1.0]  # sRGB 128, 64, 255
    rough = {"roughnessFactor": 0.6}
    rgb = "property uchar red\nproperty uchar green\nproperty uchar blue\n"
    painted = tmp_path / "painted.obj"
    painted.write_text(
        "".join(f"v {x} {y} {z} 0.502 0.251 1\n" for x, y, z in SQUARE) + "f 1 2 3 4\n"
    )
    expected, *others = map(
        quadrants_of,
        [
            write_gltf(
                tmp_path / "a.glb",
                {"pbrMetallicRoughness": rough | {"baseColorFactor": [*linear, 1]}},
            ),
            write_gltf(
                tmp_path / "b.glb",
                {"pbrMetallicRoughness": rough},
                {"COLOR_0": np.float32([linear] * 4)},
            ),
            write_obj(tmp_path / "a.obj", "Kd 0.502 0.251 1"),
            write_ply(tmp_path / "a.ply", rgb, ["128 64 255"] * 4),
            painted,
        ],
    )
    assert expected[0, 0, 2] > 3 * expected[0, 0, 0] > 6 * expected[0, 0, 1]
    for other in others:
        assert other == pytest.approx(expected, abs=0.005)
    assert (hues(write_ply(tmp_path / "b.ply", faces=rgb)) == GREEN).all()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("OPAQUE", [[1, 1], [1, 1]]), ("MASK", [[0, 0], [1, 1]]), ("BLEND", [[0, 0.3], [0.7, 1]])],
)
def test_alpha_follows_the_materials_mode(tmp_path, mode, expected):
    images = [{"uri": data_uri(texture_png(alpha=[[0, 0.3], [0.7, 1]]))}]
    seen = quadrants_of(
        write_gltf(tmp_path / "a.glb", TEXTURED | {"alphaMode": mode}, images=images)
    )
    assert seen[..., 3] == pytest.approx(np.array(expected), abs=0.03)
    opaque = quadrants_of(write_gltf(tmp_path / "b.glb", TEXTURED))
    assert seen[..., :3] == pytest.approx(opaque[..., :3] * seen[..., 3:], abs=0.03)


def test_obj_opacity_and_cutout_maps_let_the_ground_through(tmp_path):
    (tmp_path / "map.png").write_bytes(texture_png())
    alpha = quadrants_of(write_obj(tmp_path / "a.obj", "d 0.5\nmap_d map.png"))[..., 3]
    assert alpha == pytest.approx(0.5 * QUADRANTS @ RED, abs=0.03)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("cp1252"),
        lambda text: text.replace(" ", "\t").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n  ").encode(),
    ],
)
def test_an_obj_keeps_each_faces_material_however_its_text_is_saved(tmp_path, saved):
    (tmp_path / "a.mtl").write_bytes(saved("newmtl é\nKd 1 0 0\nnewmtl è\nKd 0 0 1\n"))
    corners = "".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE)
    text = f"mtllib a.mtl\n{corners}usemtl é\nf 1 2 3\nusemtl è\nf 1 3 4\n"
    (tmp_path / "a.obj").write_bytes(saved(text))
    colours = [surface.material.colour[:3] for surface in read_mesh(tmp_path / "a.obj")]
    assert sorted(colours) == [BLUE, RED]


def test_a_binary_ply_of_triangles_and_quads_is_told_how_to_be_exported(tmp_path):
    header = write_ply(tmp_path / "a.ply").read_text().partition("end_header")[0]
    header = header.replace("ascii", "binary_little_endian").replace("face 1", "face 2")
    faces = b"".join(bytes([len(f)]) + np.int32(f).tobytes() for f in ((0, 1, 2), (0, 1, 2, 3)))
    (tmp_path / "a.ply").write_bytes(f"{header}end_header\n".encode() + SQUARE.tobytes() + faces)
    with pytest.raises(InputError, match="Export it as triangles"):
        read_mesh(tmp_path / "a.ply")


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "obj"])
def test_an_unpainted_mesh_is_lit_from_either_side(tmp_path, kind):
    path = tmp_path / f"a.{kind[:3].upper()}"
    trimesh.Trimesh(SQUARE, np.fliplr(FACES)).export(path, file_type=kind)
    assert (hues(path) == 1).all()


@pytest.mark.parametrize("name", ["../secret.png", "{outside}", "link.png", "file://{outside}"])
@pytest.mark.not_on_windows("a symbolic link needs privileges")
def test_a_texture_outside_the_meshs_folder_is_not_read(tmp_path, name):
    outside, folder = tmp_path / "secret.png", tmp_path / "car"
    outside.write_bytes(texture_png())
    folder.mkdir()
    (folder / "link.png").symlink_to(outside)
    name = name.format(outside=outside)
    for path in (
        write_obj(folder / "a.obj", f"map_Kd {name}"),
        write_gltf(folder / "a.gltf", TEXTURED, images=[{"uri": name}]),
        write_gltf(folder / "b.gltf", buffers=[{"uri": name}]),
    ):
        with pytest.raises(InputError, match="not inside the folder of meshes"):
            read_mesh(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "KHR_draco_mesh_compression"),
        ({"images": [{"uri": data_uri(b"no image")}]}, "texture 0 is corrupt"),
        ({"attributes": {"POSITION": SQUARE[:3], "TEXCOORD_0": UV[:3]}}, "does not exist"),
        ({"attributes": {"POSITION": SQUARE * np.nan}}, "missing or infinite"),
        ({"attributes": {"POSITION": SQUARE * 0}}, "at one point"),
        ({"nodes": [{}]}, "no triangles"),
    ],
)
def test_a_gltf_that_would_be_drawn_wrongly_is_refused_by_name(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"a.glb: .*{cause}"):
        read_mesh(write_gltf(tmp_path / "a.glb", TEXTURED, **changes))


@pytest.mark.parametrize("suffix", ["glb", "gltf", "obj", "ply", "stl"])
@pytest.mark.parametrize("content", [b"", bytes(range(256))])
def test_a_damaged_file_is_named(tmp_path, suffix, content):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"a.{suffix}: it "):
        read_mesh(tmp_path / f"a.{suffix}")


def test_sizes_past_the_limits_are_refused_before_they_cost_memory(tmp_path):
    claimed = [{"count": 10**12, "componentType": 5126, "type": "VEC3"}] * 3
    (tmp_path / "a.ply").write_text(
        "ply\nformat ascii 1.0\nelement face 999999999999\nend_header\n"
    )
    with (tmp_path / "a.stl").open("wb") as file:
        file.truncate(assets.MAX_BYTES + 1)
    for path in (
        write_gltf(tmp_path / "a.glb", accessors=claimed),
        write_gltf(tmp_path / "b.glb", nodes=[{"mesh": 0}] * 20_000),
        tmp_path / "a.ply",
        tmp_path / "a.stl",
    ):
        with pytest.raises(LimitError, match="limit"):
            read_mesh(path)


def test_every_reference_mesh_gives_a_picture(reference_data):
    solids = mesh_objects(reference_data / "meshes")
    assert (len(solids), len({solid.category for solid in solids})) == (27, 16)
    for solid in solids:
        picture = Studio(solid.load()).photograph(np.eye(3), 24, 1)
        assert picture[..., :3].max() > 0.01, solid.name


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("way", [1, -1])
def test_a_concave_face_keeps_its_area_and_comments_are_passed_over(tmp_path, start, way):
    outline = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    text = "".join(f"v {x} 0 {z} # a corner\n" for x, z in outline)
    text += f"f {' '.join(map(str, np.roll(range(1, 9), start)[::way]))}#a U\n"
    (tmp_path / "u.obj").write_text(text)
    (surface,) = read_surfaces(tmp_path / "u.obj", [])
    assert trimesh.triangles.area(surface.vertices[surface.faces]).sum() == pytest.approx(7)


def test_a_material_that_is_used_but_not_defined_is_refused(tmp_path):
    path = write_obj(tmp_path / "a.obj", "Kd 1 0 0")
    path.write_text(path.read_text().replace("usemtl my paint", "usemtl other"))
    with pytest.raises(InputError, match='material "other"'):
        read_surfaces(path, [])


@pytest.mark.parametrize("faces", [["4 0 1 2 3"], ["4 0 1 2 3", "3 0 1 2"]])
def test_a_concave_face_in_a_ply_is_refused(tmp_path, faces):
    head = write_ply(tmp_path / "a.ply").read_text().partition("end_header")[0]
    head = head.replace("face 1", f"face {len(faces)}")
    rows = ["0 0 0", "1 1 0", "2 0 0", "1 3 0", *faces]
    (tmp_path / "a.ply").write_text(f"{head}end_header\n" + "\n".join(rows) + "\n")
    with pytest.raises(InputError, match="concave"):
        read_surfaces(tmp_path / "a.ply", [])
