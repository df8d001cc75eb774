"""`import popout`, as someone in a notebook meets it. All data here is simulated."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import popout
from popout_analysis.models.networks import Network
from popout_analysis.parts import Plot, Table
from popout_analysis.reading import ReadOptions
from popout_analysis.registry import ANALYSES
from scripts import signatures
from tests.analysis.predictor.conftest import without_networks  # noqa: F401
from tests.analysis.predictor.studies import coloured_blobs
from tests.product.examples import run_example

ROOT = Path(__file__).parents[2]
PUBLIC = {
    "popout": popout,
    **{name: getattr(popout, name) for name in popout.__all__ if name != "Client"},  # test_server
    **{f"analyze.{name}": function for name, function in vars(popout.analyze).items()},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("study"), coloured_blobs(12, seed=1)
    study.stimuli.save(folder / "images")
    trials = study.trials().query("participant <= 'sim006'")
    trials.to_csv(folder / "trials.csv", index=False)
    answers = pd.DataFrame(
        [
            (f"sim{n}", f"{i}.png", "dog", "dog" if i % (n + 2) else "cat")
            for n in range(3)
            for i in range(20)
        ],
        columns=["observer", "item", "category", "response"],
    )
    answers.assign(simulated=True).to_csv(folder / "answers.csv", index=False)
    (folder / "sizes.csv").write_text("participant,set_size,rt_ms\nsim1,4,620\nsim1,8,740\n")
    return folder


@pytest.fixture(autouse=True)
def _among_the_files(files, monkeypatch):
    monkeypatch.chdir(files)


@pytest.mark.usefixtures("without_networks")
@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_runs(name):
    run_example(name, PUBLIC[name])


@pytest.mark.parametrize("kind", [Network, Plot, Table, *filter(inspect.isclass, PUBLIC.values())])
def test_the_signatures_of_the_manuals_classes_can_be_inspected(kind):
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        if not name.startswith("_") and not inspect.ismethoddescriptor(method):
            assert inspect.signature(method).return_annotation is not inspect.Signature.empty


def test_the_package_lists_its_own_names_and_loads_nothing_heavy_to_do_so():
    program = "import popout, sys; print(dir(popout), popout.__version__, 'pandas' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.M)[1]
    assert said.strip() == f"{sorted([*popout.__all__, '__version__'])} {version} False"
    reference = (ROOT / "docs/api.md").read_text()
    assert [name for name in dir(popout) if f"`{name}" not in reference] == []


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis_shows_every_option_with_its_default(name):
    function = getattr(popout.analyze, name.replace("-", "_"))
    parameters = inspect.signature(function).parameters
    for option, field in (ANALYSES[name].options.model_fields | ReadOptions.model_fields).items():
        assert field.is_required() or parameters[option].default == field.default
        assert f"\n    {option}: " in function.__doc__


def test_the_editors_stub_is_up_to_date():
    kept = signatures.STUB.read_text(encoding="utf-8")
    assert kept == signatures.stub(), "Run: python scripts/signatures.py"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": 3}, "trials must be a file or folder.*not int"),
        ({"trials": {"a": [1]}}, "not dict"),
        ({"trials": [pd.DataFrame()]}, "one DataFrame. Join several"),
        ({"trials": np.eye(3)}, r"Give \(array, names\)"),
        ({"images": ["a.png"]}, "images must be a folder.*not list"),
        ({"items": 3}, "items must be"),
        ({"background": (0, 0, 0)}, "background must be"),
        ({"reading": {"keep": "a=b"}}, "reading must be"),
        ({"splits": "many"}, "splits"),
        ({"outlier": "mad"}, '"outlier" is no option'),
    ],
)
def test_a_wrong_type_gets_a_message(arguments, message):
    with pytest.raises(popout.PopoutError, match=message):
        popout.analyze.search(**{"trials": "trials.csv"} | arguments)


def test_tables_and_figures_display_with_names_as_text():
    names = ["<b>$a$", "b\x01&", "c"]
    result = popout.analyze.search((np.array([1.0, 2, 3]), names))
    assert "&lt;b&gt;$a$" in result.tables["pairs"]._repr_html_()
    svg = ElementTree.fromstring(result.figures["matrix"]._repr_svg_())
    assert "<b>$a$" in [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert result.figures["matrix"].figure()._repr_png_().startswith(b"\x89PNG")
    assert "Figures: pairs, matrix" in repr(result)


def test_the_example_notebook_runs_to_its_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "examples/search.ipynb").read_text())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), cell["id"], "exec"), names)
    assert names["result"].simulated
    assert names["result"].table("models")["r"].min() > 0.3
    pdf = (tmp_path / "simulated-study/figure.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf
