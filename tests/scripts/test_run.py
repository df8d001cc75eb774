import re
import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "run.py"))
APPLE, INTEL = "Darwin Kernel: xnu/RELEASE_ARM64_T6000", "Darwin Kernel: xnu/RELEASE_X86_64"


@pytest.mark.parametrize(
    ("system", "machine", "kernel", "release", "refusal"),
    [
        ("Linux", "x86_64", "", "2.36", None),
        ("Linux", "aarch64", "", "2.28", None),
        ("Linux", "x86_64", "", "2.17", "Linux with glibc 2.17"),
        ("Linux", "x86_64", "", "", "Linux without glibc"),
        ("Linux", "armv7l", "", "2.36", "Linux on armv7l"),
        ("Darwin", "arm64", APPLE, "14.1", None),
        ("Darwin", "x86_64", APPLE, "15.0", None),
        ("Darwin", "arm64", APPLE, "13.6", "macOS 13.6"),
        ("Darwin", "x86_64", INTEL, "15.0", "macOS on x86_64"),
        ("Windows", "AMD64", "", "", None),
        ("Windows", "ARM64", "", "", "Windows on arm64"),
    ],
)
def test_a_system_without_pytorch_is_named(monkeypatch, system, machine, kernel, release, refusal):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("platform.version", lambda: kernel)
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc" if release else "", release))
    monkeypatch.setattr("platform.mac_ver", lambda: (release,))
    assert SCRIPT["unsupported"]() == refusal


def test_pip_accepts_only_the_python_that_set_up_chooses():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    accepted = SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(30))
    assert list(accepted) == [SCRIPT["PYTHON"]]


def test_every_locked_library_is_built_for_that_python():
    packages = tomllib.loads((ROOT / "uv.lock").read_text(encoding="utf-8"))["package"]
    suitable = re.compile(f"-(cp{SCRIPT['PYTHON'].replace('.', '')}|abi3|none)-")
    unbuilt = [each["name"] for each in packages if not suitable.search(str(each.get("wheels")))]
    assert unbuilt == ["popout"]


def test_the_docker_images_have_the_python_that_set_up_chooses():
    dockerfile = (ROOT / "Dockerfile").read_text(encoding="utf-8")
    assert set(re.findall(r"FROM python:([\d.]+)", dockerfile)) == {SCRIPT["PYTHON"]}


def test_every_dependency_has_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert [each for each in project["dependencies"] if not Requirement(each).specifier] == []
