import pytest

from popout.cli import main
from popout_stimuli.sets import StimulusSet
from tests.stimuli.render.scenes import write_gltf

QUICK = ["--axis", "pitch", "--angle", "0", "--angle", "-22.5", "--size-px", "32"]


def test_two_part_writes_a_set_of_49(tmp_path):
    assert main(["stimuli", "two-part", "--out", str(tmp_path), "--orientation", "vertical"]) == 0
    assert StimulusSet.from_folder(tmp_path).items["orientation"].tolist() == ["vertical"] * 49


def test_masks_differ_from_each_other_and_follow_the_seed(tmp_path):
    def digests(seed):
        assert (
            main(["stimuli", "masks", "--out", str(tmp_path), "--count", "3", "--seed", seed]) == 0
        )
        stimuli = StimulusSet.from_folder(tmp_path)
        return {stimuli.digest(name) for name in stimuli.names}

    assert len(digests("1") | digests("1") | digests("2")) == 6


def test_rotate_uses_the_built_in_objects_when_given_no_meshes(tmp_path):
    chosen = ["--category", "knife", "--variants", "2"]
    assert main(["stimuli", "rotate", "--out", str(tmp_path), *chosen, *QUICK]) == 0
    items = StimulusSet.from_folder(tmp_path).items
    assert items["object"].tolist() == ["knife-01", "knife-01", "knife-02", "knife-02"]
    assert items["angle"].tolist() == ["0", "-22.5"] * 2


def test_a_broken_mesh_is_named_and_the_others_are_rendered(tmp_path, capsys):
    meshes, out = tmp_path / "meshes", tmp_path / "out"
    (meshes / "car").mkdir(parents=True)
    whole = write_gltf(meshes / "car/whole.glb")
    (meshes / "car/cut.glb").write_bytes(whole.read_bytes()[:100])
    assert main(["stimuli", "rotate", str(meshes), "--out", str(out), *QUICK]) == 1
    assert "cut.glb: it is damaged" in capsys.readouterr().err
    assert set(StimulusSet.from_folder(out).items["object"]) == {"car/whole"}


@pytest.mark.parametrize(
    "command", [["two-part"], ["rotate", "--category", "knife", "--variants", "1", *QUICK]]
)
def test_only_an_item_table_that_the_command_wrote_is_overwritten(tmp_path, capsys, command):
    arguments, table = ["stimuli", *command, "--out", str(tmp_path)], tmp_path / "items.csv"
    assert (main(arguments), main(arguments)) == (0, 0)
    edited = table.read_text().replace("\n", ",rating\n")
    table.write_text(edited)
    assert main(arguments) == 1
    assert "would be overwritten" in " ".join(capsys.readouterr().err.split())
    assert table.read_text() == edited
