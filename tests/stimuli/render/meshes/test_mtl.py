import numpy as np
import pytest

from popout_stimuli.errors import InputError
from popout_stimuli.render.meshes import mesh_objects, read_mesh
from tests.stimuli.render.scenes import QUADRANTS, RED, quadrants_of, texture_png, write_obj


@pytest.mark.parametrize(
    ("material", "opacity"),
    [
        ("Tr 1.000000", 1),
        ("Tr 0", 1),
        ("Tr 0.25", 0.75),
        ("d 1\nTr 1", 1),
        ("d 0.25\nTr 0.25", 0.25),
        ("# Converted by Meshlab Group\nTr 0.25", 0.25),
        ("Tr 0.25\nnewmtl body\nTr 1", 0.25),
        ("Tr 0.25\nnewmtl body\nTr 0", 0.75),
    ],
)
def test_tr_is_read_as_the_program_that_wrote_it_meant(tmp_path, material, opacity):
    (surface,) = read_mesh(write_obj(tmp_path / "a.obj", material))
    assert surface.material.colour[3] == opacity


def test_a_maps_options_are_applied_or_refused(tmp_path):
    (tmp_path / "map.png").write_bytes(texture_png())

    def seen(material):
        return quadrants_of(write_obj(tmp_path / "a.obj", material))

    assert ((seen("map_Kd -clamp on -o -1 1 map.png")[..., :3] > 0.3) == RED).all()
    green = QUADRANTS[..., 1]
    assert seen("map_d -imfchan g -o 0.5 map.png")[..., 3] == pytest.approx(
        green[:, ::-1], abs=0.03
    )
    for material in ("map_Kd -mm 0.5 0.5 map.png", "map_Kd map.png\nmap_d -s 2 2 map.png"):
        with pytest.raises(InputError, match=r"-mm|differ in -s"):
            seen(material)


def test_a_face_with_no_place_on_the_texture_has_the_plain_colour(tmp_path):
    path = write_obj(tmp_path / "a.obj", "Kd 1 0 0\nmap_Kd map.png")
    path.write_text(path.read_text().replace("1/1 2/2 3/3 4/4", "1 2 3 4"))
    assert read_mesh(path)[0].material.colour == pytest.approx((1, 0, 0, 1))


@pytest.mark.parametrize(
    ("name", "place", "allowed"),
    [
        ("../images/t.png", "meshes/car/abc/images", True),
        ("..\\..\\..\\shared\\t.png", "meshes/shared", True),
        ("../../../../t.png", ".", False),
        ("../../../../meshes-old/t.png", "meshes-old", False),
    ],
)
def test_a_texture_may_be_anywhere_inside_the_given_folder(tmp_path, name, place, allowed):
    for folder in ("meshes/car/abc/models", place):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / place / "t.png").write_bytes(texture_png())
    write_obj(tmp_path / "meshes/car/abc/models/model.obj", f"map_Kd {name}")
    (solid,) = mesh_objects(tmp_path / "meshes")
    if allowed:
        assert np.array_equal(solid.load()[0].material.texture[::8, ::8, :3], 255 * QUADRANTS)
    else:
        with pytest.raises(InputError, match="not inside the folder of meshes"):
            solid.load()


def test_a_texture_is_found_beside_a_library_in_another_folder(tmp_path):
    path = write_obj(tmp_path / "a.obj", "map_Kd map.png")
    path.write_text(path.read_text().replace("a.mtl", "paints/a.mtl"))
    (tmp_path / "paints").mkdir()
    (tmp_path / "a.mtl").rename(tmp_path / "paints/a.mtl")
    (tmp_path / "paints/map.png").write_bytes(texture_png())
    assert read_mesh(path)[0].material.texture.shape == (16, 16, 4)


def test_an_empty_material_file_is_named(tmp_path):
    path = write_obj(tmp_path / "a.obj", "")
    (tmp_path / "a.mtl").write_text("")
    with pytest.raises(InputError, match=r'"a\.mtl" is empty'):
        read_mesh(path)
