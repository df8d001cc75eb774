"""Figures of simulated data with long names and tiny values, which is what crowds them."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import popout
from popout_analysis.parts import Plot
from popout_analysis.search.matrix_figure import _strip
from tests.analysis.legible import faults
from tests.analysis.recognition.test_factors import study
from tests.analysis.search.slopes.test_slopes import searches
from tests.analysis.search.studies import World, use_models

LONG = "vit_base_patch16_224.augreg2_in21k_ft_in1k"


def judged(name, monkeypatch, **options):
    world = World(14)
    noisy = (world.truth / 400 + world.rng.normal(0, 1e-4, len(world.truth)) for _ in range(4))
    trials = pd.concat(world.ready_made(v).assign(participant=f"s{n}") for n, v in enumerate(noisy))
    kinds = [f"{'natural' if n % 2 else 'artificial'} inanimate objects" for n in range(14)]
    items = pd.DataFrame({"item": world.names, "category": kinds})
    models = use_models(monkeypatch, **{LONG: world.places[:, :2], "other": world.places[:, 1:]})
    given = {"images": world.stimuli(), "items": items, "models": models, "splits": 20}
    return popout.analyze(name, trials, **given, **options)


def recognised(name, monkeypatch):
    trials = study().replace({"observer": {"net": LONG}})
    trials["how the object was posed before the camera"] = trials.pop("pose") + " about any axis"
    return popout.analyze(name, trials, by=[trials.columns[-1], "duration"], resamples=100)


def searched(name, monkeypatch):
    faces = ("a familiar face among strangers", "a stranger among familiar faces")
    return popout.analyze(name, pd.concat(searches().assign(face=one) for one in faces), by="face")


@pytest.mark.parametrize(
    ("name", "run", "some"),
    [
        ("search", judged, {"pairs", "matrix", "reliability", "models", "matrices"}),
        ("residuals", judged, {"residuals", "relations"}),
        ("evaluation", judged, {"leaderboard_pair", "weights"}),
        ("recognition", recognised, {"factors", "psychometric", "consistency", "confusions"}),
        ("slopes", searched, {"slopes"}),
    ],
)
def test_every_figure_is_legible(name, run, some, monkeypatch):
    figures = run(name, monkeypatch).figures
    assert some <= set(figures)
    assert {name: found for name, plot in figures.items() if (found := faults(plot))} == {}


def test_faults_are_found_where_there_are_some():
    def draw(figure):
        axes = figure.add_subplot()
        for x, note in ((0.5, "one"), (0.51, "two"), (0.1, "0.00 s")):
            axes.text(x, 0.5, note)
        figure.text(0.99, 0.5, "edge")

    found = faults(Plot(title="", draw=draw))
    assert found == ["cut off: edge", "one lies on two", "no digits: 0.00 s"]


@pytest.mark.parametrize(("count", "named"), [(12, {12}), (30, {30}), (80, range(20, 60))])
def test_crowded_names_are_thinned_out_only_as_a_last_resort(count, named):
    def draw(figure):
        axes = figure.add_subplot(title="a title that runs on and on " * 4, ylabel="and so on " * 9)
        axes.bar([f"name {n}" for n in range(count)], 1)

    plot = Plot(title="", draw=draw, size_in=(4, 3))
    assert faults(plot) == []
    svg, pdf = plot.svg_and_pdf()
    texts = ElementTree.fromstring(svg).iterfind(".//{*}text")
    assert sum(text.text.startswith("name ") for text in texts) in named
    assert b"/CIDFontType2" in pdf  # a font, which can be edited, and no outlines


@pytest.mark.parametrize(("count", "step"), [(5, 1), (46, 1), (98, 2)])
def test_each_picture_is_centred_on_its_row_of_the_matrix(count, step, monkeypatch):
    world = World(count)

    def numbered(stimuli, name, size_px):
        return Image.new("RGB", (size_px, size_px), (world.names.index(name), 0, 0))

    monkeypatch.setattr("popout_analysis.search.matrix_figure.thumbnail", numbered)
    strip, breadth, start, end = _strip(world.stimuli(), world.names, 12)
    row_px, numbers = strip.height / (end - start), np.asarray(strip)[..., 0]
    assert strip.width / breadth == pytest.approx(row_px)
    shown = range(0, count, step)
    middles = [start + (np.nonzero(numbers == n)[0].mean() + 0.5) / row_px for n in shown]
    assert middles == pytest.approx(list(shown))
