import json
import subprocess
import sys

import pytest
from PIL import Image

from popout.cli import COMMANDS, main

HEADER = "participant,target,distractor,rt_s\n"
TRIALS = HEADER + "p1,a.png,b.png,2\np1,b.png,c.png,1\np1,c.png,a.png,4\n"


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    """Runs the command, and returns its status, its errors, and its summary if it wrote one."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    for number, name in enumerate(["a.png", "b.png", "c.png"]):
        Image.new("L", (8, 8), 100 * number).save(tmp_path / "images" / name)

    def run(trials, *flags):
        (tmp_path / "trials.csv").write_text(trials)
        status = main(["analyze", "search", "trials.csv", "--out", "out", *flags])
        summary = tmp_path / "out" / "summary.json"
        return status, capsys.readouterr().err, summary.exists() and json.loads(summary.read_text())

    return run


@pytest.mark.parametrize(
    ("trials", "flags", "cause"),
    [
        ("participant,target,rt_s\np1,a.png,1\n", [], '"distractor"'),
        (HEADER + "p1,a.png,b.png,-1\n", [], "row 2"),
        ("", [], "trials.csv is empty"),
        (TRIALS, ["--outliers", "some"], "'none' or 'mad'"),
        (TRIALS, ["--background", "darkish"], '"darkish" is not a colour'),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(analyze, trials, flags, cause):
    status, errors, summary = analyze(trials, *flags)
    assert (status, summary) == (1, False)
    assert cause in errors


@pytest.mark.parametrize(
    ("spoil", "flags", "cause"),
    [
        (lambda image: image.unlink(), [], 'trials.csv, row 3: image "c.png" is not in images/'),
        (lambda image: image.write_text("no picture"), [], "c.png is corrupt"),
        (lambda image: None, ["--model", "resnet5000"], "resnet5000"),
    ],
    ids=["missing image", "corrupt image", "unknown model"],
)
def test_a_bad_image_or_model_fails_but_leaves_the_human_results(
    analyze, tmp_path, spoil, flags, cause
):
    spoil(tmp_path / "images" / "c.png")
    status, errors, summary = analyze(TRIALS, "--images", "images", *flags)
    assert (status, summary["pairs"]) == (1, 3)
    assert cause in errors


def test_a_single_participant_has_no_ceiling_and_is_told_why(analyze):
    status, _, summary = analyze(TRIALS)
    assert (status, summary["reliability"]["split_half_r"]) == (0, None)
    assert any("participant" in warning for warning in summary["warnings"])


def test_names_stay_text_in_the_report(analyze, tmp_path):
    analyze(TRIALS.replace("a.png", "<script>$\\frac$"))
    report = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;$\\frac$" in report
    assert "<script" not in report


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: popout {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from popout.cli import main; main(['--help'])", "pandas"),
        ("from popout.app import create_app; create_app().openapi()", "torch"),
    ],
    ids=["help", "web"],
)
def test_heavy_libraries_stay_out_of_light_processes(code, heavy):
    check = f"import sys; {code}; sys.exit('{heavy}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0
