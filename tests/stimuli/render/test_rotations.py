import dataclasses

import drjit
import numpy as np
import pytest
from PIL import Image

from popout_stimuli.errors import InputError
from popout_stimuli.images import encode_png
from popout_stimuli.render import RotationOptions, mesh_objects, render_rotations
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
        options = dataclasses.replace(SMALL, **changes)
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
