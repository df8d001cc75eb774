import drjit
import numpy as np
import pytest
from PIL import Image

from popout_stimuli.errors import InputError
from popout_stimuli.images import encode_png
from popout_stimuli.render import (
    RotationOptions,
    builtin_objects,
    item_table,
    mesh_objects,
    render_rotations,
    render_views,
)
from popout_stimuli.sets import StimulusSet
from tests.stimuli.render.scenes import marked_object, texture_png, write_obj

SMALL = RotationOptions(axes=("yaw", "roll"), angles=(0, 40), size_px=48, quality="draft")


@pytest.fixture
def meshes(tmp_path):
    for category in ("cat", "dog"):
        (tmp_path / "meshes" / category).mkdir(parents=True)
        (tmp_path / "meshes" / category / "map.png").write_bytes(texture_png())
        write_obj(tmp_path / "meshes" / category / "a.obj", "map_Kd map.png")
    return tmp_path / "meshes"


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_folder_is_a_stimulus_set_without_its_contact_sheet(meshes, tmp_path):
    calls = []
    out = tmp_path / "out"
    render_rotations(mesh_objects(meshes), out, SMALL, progress=lambda *call: calls.append(call))
    stimuli = StimulusSet.from_folder(out)
    assert list(stimuli.items.columns) == ["item", "object", "category", "axis", "angle"]
    assert stimuli.items.to_numpy().tolist()[:3] == [
        ["cat_a_yaw000.png", "cat/a", "cat", "yaw", "0"],
        ["cat_a_yaw040.png", "cat/a", "cat", "yaw", "40"],
        ["cat_a_roll040.png", "cat/a", "cat", "roll", "40"],
    ]
    assert set(files_in(out)) - set(stimuli.names) == {"items.csv", "contact-sheet.png"}
    assert stimuli.background == (128, 128, 128)
    assert calls == [(done, 6) for done in range(1, 7)]


def test_the_same_view_is_listed_once():
    options = RotationOptions(axes=("pitch", "yaw"), angles=(0, -90, 270, 360))
    assert options.views() == [("pitch", 0), ("pitch", -90), ("yaw", -90)]


def test_an_interrupted_run_resumes_to_the_same_bytes_on_any_number_of_cores(meshes, tmp_path):
    def stop(done, total):
        if done == 4:
            raise KeyboardInterrupt

    solids, whole, resumed = mesh_objects(meshes), tmp_path / "whole", tmp_path / "resumed"
    render_rotations(solids, whole, SMALL)
    with pytest.raises(KeyboardInterrupt):
        render_rotations(solids, resumed, SMALL, progress=stop)
    with pytest.raises(InputError, match="no items"):
        StimulusSet.from_folder(resumed)
    threads = drjit.thread_count()
    drjit.set_thread_count(threads + 5)
    try:
        report = render_rotations(solids, resumed, SMALL)
    finally:
        drjit.set_thread_count(threads)
    assert (report.reused, report.rendered) == (4, 2)
    assert files_in(resumed) == files_in(whole)


def test_only_what_a_change_touches_is_rendered_again(meshes, tmp_path):
    out = tmp_path / "out"

    def rendered(**changes):
        options = SMALL.model_copy(update=changes)
        return render_rotations(mesh_objects(meshes), out, options).rendered

    assert (rendered(), rendered()) == (6, 0)
    (meshes / "cat/map.png").write_bytes(texture_png(alpha=[[0, 1], [1, 1]]))
    assert rendered() == 3
    (meshes / "manifest.csv").write_text("object,front\ndog/a,-z\n")
    assert rendered() == 3
    (out / "dog_a_yaw040.png").write_bytes((out / "dog_a_yaw040.png").read_bytes()[:200])
    assert rendered() == 1
    assert rendered(angles=(0, 40, 50)) == 4
    for change in ({"background": "white"}, {"size_px": 32}, {"quality": "normal"}):
        assert (rendered(**change), rendered()) == (6, 6)


def test_backgrounds_fill_the_picture_and_vary_between_an_objects_views(tmp_path):
    def corners(*colours):
        files = {
            f"{i}.png": encode_png(Image.new("RGB", (90, 30), c)) for i, c in enumerate(colours)
        }
        options = RotationOptions(size_px=16, quality="draft")
        backgrounds = StimulusSet.from_files(files)
        render_rotations([marked_object((0, 0, 0))], tmp_path, options, backgrounds=backgrounds)
        stimuli = StimulusSet.from_folder(tmp_path)
        return {tuple(np.asarray(stimuli.decode(name))[0, 0]) for name in stimuli.names}

    assert corners("blue", "lime") == {(0, 0, 255), (0, 255, 0)}
    assert corners("blue", "white") == {(0, 0, 255), (255, 255, 255)}


def test_objects_whose_images_would_overwrite_each_other_are_refused(meshes, tmp_path):
    (meshes / "cat/A.stl").touch()
    with pytest.raises(InputError, match="cat/A and cat/a"):
        render_rotations(mesh_objects(meshes), tmp_path / "out", SMALL)
    assert not (tmp_path / "out").exists()


def test_any_views_rendered_on_their_own_are_the_same_bytes(meshes, tmp_path):
    write_obj(meshes / "cat/glass.obj", "Kd 1 0 0\nd 0.5")
    solids = mesh_objects(meshes) + builtin_objects(["bottle"], 1)
    backgrounds = StimulusSet.from_files(
        {"a.png": texture_png(), "b.png": texture_png([[0, 1]] * 2)}
    )
    render_rotations(solids, tmp_path / "out", SMALL, backgrounds=backgrounds)
    whole, alone = StimulusSet.from_folder(tmp_path / "out"), {}
    first, *others = SMALL.views()
    for solid in solids:
        for views in (others[::-1], [first]):
            alone |= render_views(solid, views, SMALL, backgrounds=backgrounds)
    assert alone == {name: whole.read(name) for name in whole.names}
    assert item_table(solids, SMALL).to_dict() == whole.items.to_dict()


@pytest.mark.parametrize(
    ("material", "changes", "blank"),
    [
        ("d 0.001", {}, "yaw000"),
        ("Kd 1 0 0", {"angles": (0, 90)}, "yaw090"),
    ],
)
def test_an_object_with_a_blank_view_is_named_and_left_out(tmp_path, material, changes, blank):
    (tmp_path / "card").mkdir()
    write_obj(tmp_path / "card/a.obj", material)
    solids = mesh_objects(tmp_path) + builtin_objects(["bottle"], 1)
    report = render_rotations(solids, tmp_path / "out", SMALL.model_copy(update=changes))
    assert (report.rendered, report.reused) == (3, 0)
    assert [error.partition(". ")[0] for error in report.errors] == [
        f"card_a_{blank}.png would be blank"
    ]
    assert set(StimulusSet.from_folder(tmp_path / "out").items["object"]) == {"bottle-01"}
