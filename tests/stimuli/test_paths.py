from pathlib import PurePosixPath, PureWindowsPath

import pytest

from popout_stimuli import paths
from popout_stimuli.errors import InputError
from popout_stimuli.render.meshes.assets import Assets


@pytest.mark.parametrize("kind", [PurePosixPath, PureWindowsPath])
def test_files_come_in_one_order_on_every_system(kind):
    names = ["B.csv", "a/z.csv", "a-1.csv", "a.csv"]
    assert [path.as_posix() for path in paths.in_order(map(kind, reversed(names)))] == names


@pytest.mark.parametrize(
    "name", ["a:b.png", "D:a.obj", "car/D:a.obj", "aux/a.png", "NUL.png", "car./a.obj", "why?.png"]
)
def test_a_name_that_windows_would_misread_is_refused_there(tmp_path, monkeypatch, name):
    monkeypatch.setattr(paths, "WINDOWS", True)
    with pytest.raises(InputError, match="Windows cannot hold"):
        paths.write_files(tmp_path, [("cone/null é.png", b"1"), (name, b"2")])
    assert [path.name for path in tmp_path.rglob("*")] == ["cone", "null é.png"]


def test_names_that_differ_only_in_case_never_overwrite_each_other(tmp_path):
    (tmp_path / "a.png").touch()
    if not (tmp_path / "A.png").exists():
        paths.write_files(tmp_path / "apart", [("a.png", b"1"), ("A.png", b"2")])
        assert (tmp_path / "apart" / "a.png").read_bytes() == b"1"
        (tmp_path / "A.png").hardlink_to(tmp_path / "a.png")  # as on Windows and a Mac
    with pytest.raises(InputError, match="are one file on this computer"):
        paths.write_files(tmp_path, [("a.png", b"1"), ("A.png", b"2")])
    assert (tmp_path / "a.png").read_bytes() == b"1"


def test_a_texture_on_another_machine_is_not_asked_for(tmp_path, monkeypatch):
    (tmp_path / "a.obj").touch()
    (tmp_path / "wood.png").write_bytes(b"wood")
    assets, asked = Assets(tmp_path / "a.obj", ()), []
    monkeypatch.setattr("pathlib.Path.resolve", lambda path: asked.append(path) or path)
    assert assets.read(r"\\studio\maps\wood.png", start="//studio/materials") == b"wood"
    assert [path for path in asked if path.as_posix().startswith("//")] == []
