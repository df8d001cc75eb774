import pytest

from popout_stimuli.errors import InputError
from popout_stimuli.render.meshes import mesh_objects


@pytest.fixture
def folder(tmp_path):
    for name in (
        "car/one.glb",
        "car/two.obj",
        "car/._two.obj",
        "dog/one.stl",
        "dog/rex/scene.gltf",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_the_manifest_sets_the_facing_of_the_objects_it_lists(folder):
    rows = "Object;Front;Up;Yaw\r\ncar/one;-Y;Z;\r\ntwo.obj;;;22,5\r\ndog\\one.stl;+x;;\r\n"
    (folder / "manifest.csv").write_text(rows, encoding="utf-8-sig")
    assert [(s.name, s.category, s.front, s.up, s.start_yaw_deg) for s in mesh_objects(folder)] == [
        ("car/one", "car", "-y", "z", 0),
        ("car/two", "car", "+z", "+y", 22.5),
        ("dog/one", "dog", "+x", "+y", 0),
        ("dog/rex/scene", "dog", "+z", "+y", 0),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("car/twoo,x,y,0", 'row 2: "car/twoo" is not in .* nearest name is "car/two"'),
        ("one,x,y,0", "row 2: .* is ambiguous"),
        ("two,left,y,0", 'row 2: front is "left"'),
        ("two,-y,y,0", "row 2: .* same axis"),
        ("two,x,y,nan", 'row 2: yaw is "nan"'),
        ("two,x,y,0\ncar/two.obj,z,y,0", "row 3: .* listed twice"),
    ],
)
def test_a_wrong_row_is_located(folder, rows, message):
    (folder / "manifest.csv").write_text(f"object,front,up,yaw\n{rows}\n")
    with pytest.raises(InputError, match=f"manifest.csv, {message}"):
        mesh_objects(folder)


@pytest.mark.not_on_windows("a symbolic link needs privileges")
def test_another_format_is_reported_unless_its_export_is_beside_it(folder):
    (folder / "car/one.blend").touch()
    (folder / "car/three.fbx").touch()
    (folder / "truck").symlink_to(folder / "dog/rex")
    solids = {solid.name: solid for solid in mesh_objects(folder)}
    assert {"car/three", "truck/scene"} <= solids.keys()
    with pytest.raises(InputError, match=r"three\.fbx: this format is not read"):
        solids["car/three"].load()
    with pytest.raises(InputError, match=r"one\.glb"):
        solids["car/one"].load()


def test_a_mesh_without_a_category_is_not_passed_over(folder):
    (folder / "stray.ply").touch()
    with pytest.raises(InputError, match=r"stray\.ply has no category"):
        mesh_objects(folder)
