"""The wheel, away from the checkout."""

import re
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.backend.processes import Running

ROOT = Path(__file__).parents[2]


@pytest.mark.not_on_windows("it lays out a POSIX environment")
@pytest.mark.parametrize(
    "analyses",
    [[], pytest.param(["search", "structure", "estimate", "recognition"], marks=pytest.mark.slow)],
)
def test_the_wheel_runs_the_demo_without_a_network(analyses, tmp_path):
    wheel = next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    # An environment with the wheel's files and our libraries, but not the checkout.
    venv.create(tmp_path / "env", symlinks=True)
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages)
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    program = [tmp_path / "env" / "bin" / Path(sys.executable).name, "-m", "popout"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "no-models"), "PYTHONPATH": ""}

    with Running("demo", "--port", 0, program=program, cwd=tmp_path, **offline) as demo:
        links = demo.says(r"(?s)(http\S+/s/\w+).*(http\S+/s/\w+).*(http\S+)/join/\S+").groups()
        for link in links[:2]:
            assert "/static/runner/main.js" in httpx.get(link, timeout=60).text
        assert httpx.get(f"{links[2]}/static/runner/worker.js").status_code == 200
        own_result = links[0].replace("/s/", "/demo/result/")
        assert own_result in httpx.get(links[0]).text
        assert "own_result.js" in httpx.get(own_result).text
        demo.says("goes without resnet18")
        for name in analyses:
            demo.says(f"The {name} analysis of simulated participants is done")
        assert not re.search(r"/analyses/\d+\n  ", demo.output)  # where an error would stand

    with Running("demo", "--port", 0, program=program, cwd=tmp_path, **offline) as again:
        again.says(links[0].rpartition("/")[2])
        assert not re.search("Drawing (two-part|tilted)", again.output)
