"""`popout symmetry`: scores, the symmetry advantage, and what symmetry does for networks."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from popout.cli.analyze import Background, Images, Items, Out, ShownSteps, Trials, write_report
from popout.cli.options import with_options
from popout.cli.progress import progress_bar
from popout_analysis import datasets, running
from popout_analysis.reading import ReadOptions, read_items
from popout_analysis.steps import Steps
from popout_analysis.symmetry.advantage import model_advantage
from popout_analysis.symmetry.analysis import ANALYSIS
from popout_analysis.symmetry.annotations import read_detections, read_truth
from popout_analysis.symmetry.classifier import augment_classifier, classify
from popout_analysis.symmetry.detector import augment_detector, rescore
from popout_analysis.symmetry.fitted import Fitted
from popout_analysis.symmetry.flips import compare_flips
from popout_analysis.symmetry.frequency import spatial_frequency
from popout_analysis.symmetry.importance import unit_importance
from popout_analysis.symmetry.options import (
    AdvantageOptions,
    ClassifierOptions,
    ContrastOptions,
    DetectorOptions,
    FrequencyOptions,
    ImportanceOptions,
    ScoreOptions,
    TrainingOptions,
)
from popout_analysis.symmetry.scoring import read_boxes, score_images
from popout_stimuli.errors import InputError
from popout_stimuli.images import parse_colour
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import csv_bytes

app = typer.Typer()

_LABELLED = "A folder with a subfolder for each category, or with categories in items.csv."
_STAND_IN = "A checkpoint trained {} flips, or the word pretrained, in place of that run."
Folder = Annotated[Path, typer.Argument(help="A folder of images.")]
Labelled = Annotated[Path, typer.Argument(help=_LABELLED)]
Model = Annotated[str, typer.Option(help="A timm name, a short one, or ARCHITECTURE:CHECKPOINT.")]
Objects = Annotated[
    Path | None, typer.Option(help="A folder of objects. By default, the two-part objects.")
]
_TRUTH = "COCO's annotation file, or a folder of PASCAL VOC's XML files."


@contextmanager
def _working(folder: Path) -> Iterator[Steps]:
    """A progress bar. The folder is made first, to fail now and not after an hour of work."""
    folder.mkdir(parents=True, exist_ok=True)
    with progress_bar("Reading") as report:
        yield ShownSteps(report)


def _set(folder: Path | None) -> StimulusSet | None:
    return None if folder is None else StimulusSet.from_folder(folder)


@app.command()
@with_options(options=ScoreOptions)
def score(
    images: Folder,
    out: Annotated[Path, typer.Option(help="The CSV file to write.", dir_okay=False)],
    options: ScoreOptions,
    boxes: Annotated[
        Path | None, typer.Option(help="A table of item, x, y, width and height, to score instead.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="A folder for a report as well.")] = None,
) -> None:
    """Score each image's mirror symmetry about eight axes."""
    stimuli, table = StimulusSet.from_folder(images), read_boxes(boxes) if boxes else None
    with _working(out.parent) as steps:
        result = score_images(stimuli, options, boxes=table, progress=steps.progress)
    out.write_bytes(csv_bytes(result.tables["scores"].frame))
    if report:
        write_report(result, report)
    else:
        typer.echo(result)
    typer.echo(f"Scores: {out}")


@app.command()
@with_options(options=AdvantageOptions, reading=ReadOptions)
def advantage(
    *,
    trials: Trials = None,
    out: Out,
    images: Images = None,
    items: Items = None,
    background: Background = None,
    options: AdvantageOptions,
    reading: ReadOptions,
) -> None:
    """Compare symmetric pairs with others, in people and models.

    Without trials, the models are shown --images, or else the two-part objects.
    """
    with _working(out) as steps:
        if trials:
            dataset = datasets.load(
                trials, "search", images=images, items=items, background=background, reading=reading
            )
            result = running.run(ANALYSIS, dataset, options, steps)
        elif images:
            table = read_items(items) if items else None
            colour = parse_colour(background) if background else None
            objects = StimulusSet.from_folder(images, items=table, background=colour)
            result = model_advantage(options, objects, steps)
        elif items or background:
            raise InputError("--items and --background describe --images, which is missing.")
        else:
            result = model_advantage(options, steps=steps)
    write_report(result, out)


@app.command()
@with_options(options=ImportanceOptions)
def importance(
    images: Labelled, model: Model, out: Out, options: ImportanceOptions, objects: Objects = None
) -> None:
    """Rank units by their importance for classification, and compare the top and bottom ones."""
    stimuli = StimulusSet.from_folder(images)
    with _working(out) as steps:
        result = unit_importance(model, stimuli, options, objects=_set(objects), steps=steps)
    write_report(result, out)


@app.command()
@with_options(options=FrequencyOptions)
def frequency(model: Model, out: Out, options: FrequencyOptions) -> None:
    """Measure units' tuning for spatial frequency with Gabors."""
    with _working(out):
        result = spatial_frequency(model, options)
    write_report(result, out)


@app.command()
@with_options(options=ClassifierOptions)
def classifier(
    images: Labelled,
    model: Model,
    out: Out,
    options: ClassifierOptions,
    test: Annotated[
        Path | None, typer.Option(help="Labelled images to test on. By default, cross-validation.")
    ] = None,
) -> None:
    """Augment a network's classification with symmetry scores, and test the gain."""
    stimuli = StimulusSet.from_folder(images)
    with _working(out) as steps:
        result = augment_classifier(model, stimuli, options, test=_set(test), steps=steps)
    write_report(result, out)


@app.command()
@with_options(options=DetectorOptions)
def detector(
    detections: Annotated[Path, typer.Argument(help="A file in COCO's results format.")],
    truth: Annotated[Path, typer.Option(help=_TRUTH)],
    images: Annotated[Path, typer.Option(help="The folder of the images.")],
    out: Out,
    options: DetectorOptions,
) -> None:
    """Augment a detector's confidence with its boxes' symmetry scores, and test the gain."""
    stimuli = StimulusSet.from_folder(images)
    with _working(out) as steps:
        found = read_detections(detections)
        result = augment_detector(found, read_truth(truth), stimuli, options, steps)
    write_report(result, out)


@app.command()
def apply(
    fitted: Annotated[Path, typer.Argument(help="The folder that classifier or detector wrote.")],
    images: Folder,
    out: Annotated[
        Path, typer.Option(help="The file to write: CSV, or JSON for detections.", dir_okay=False)
    ],
    model: Annotated[str | None, typer.Option(help="The network, if its file has moved.")] = None,
    detections: Annotated[Path | None, typer.Option(help="Detections to rescore.")] = None,
    truth: Annotated[Path | None, typer.Option(help=f"Names the images' files. {_TRUTH}")] = None,
) -> None:
    """Classify new images, or rescore new detections, with what was fitted."""
    saved, stimuli = Fitted.load(fitted), StimulusSet.from_folder(images)
    with _working(out.parent) as steps:
        if detections is None:
            content = csv_bytes(classify(saved, stimuli, model, steps))
        else:
            found, files = read_detections(detections), read_truth(truth) if truth else None
            content = json.dumps(rescore(saved, found, stimuli, files, steps)).encode()
    out.write_bytes(content)
    typer.echo(f"Wrote {out}.")


@app.command()
@with_options(training=TrainingOptions, options=ContrastOptions)
def flips(
    *,
    images: Annotated[Path | None, typer.Argument(help=_LABELLED)] = None,
    architecture: Annotated[str, typer.Option(help="A timm architecture, such as resnet18.")],
    out: Out,
    with_flips: Annotated[str | None, typer.Option(help=_STAND_IN.format("with"))] = None,
    without_flips: Annotated[str | None, typer.Option(help=_STAND_IN.format("without"))] = None,
    objects: Objects = None,
    training: TrainingOptions,
    options: ContrastOptions,
) -> None:
    """Train with and without mirror augmentation, and compare. Run it again to resume."""
    with _working(out) as steps:
        result = compare_flips(
            architecture,
            _set(images),
            out,
            training,
            options,
            with_flips=with_flips,
            without_flips=without_flips,
            objects=_set(objects),
            steps=steps,
        )
    write_report(result, out)
