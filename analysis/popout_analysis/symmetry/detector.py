"""Augmenting any object detector with symmetry scores (section 3.2.1), and rescoring with it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from popout_analysis.models.symmetry.patches import Viewing
from popout_analysis.models.symmetry.scores import AXES_DEG, measure_boxes
from popout_analysis.parts import Headline, Part
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.result import Result, joined
from popout_analysis.stats.arrays import Floats, members
from popout_analysis.steps import Steps
from popout_analysis.symmetry.annotations import GroundTruth, id_key
from popout_analysis.symmetry.augmentation import Augmentation, balanced
from popout_analysis.symmetry.discriminants import Examples
from popout_analysis.symmetry.fitted import FILE_NAME, Fitted
from popout_analysis.symmetry.matching import hits
from popout_analysis.symmetry.score_options import DetectorOptions
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.sets import StimulusSet

_SCENES = Viewing(subject="scene")


def augment_detector(
    detections: pd.DataFrame,
    truth: GroundTruth,
    images: StimulusSet,
    options: DetectorOptions | None = None,
    steps: Steps | None = None,
) -> Result:
    """Tell hits from false alarms by confidence, by the box's symmetry, and by both.

    The tables come from `read_detections` and `read_truth`. An image's boxes share a fold.
    """
    options, steps = options or DetectorOptions(), steps or Steps()
    _require(detections, "image", truth.images.index, "the ground truth has no image")
    _require(detections, "category_id", list(truth.categories), "the ground truth has no category")
    found = detections[detections["score"] >= options.min_score]
    if found.empty:
        raise InputError(
            f"No detection has a score of {options.min_score}. Lower {mention('min_score')}."
        )
    found = found.assign(category=found["category_id"].map(truth.categories))
    outcome = hits(found, truth, options.overlap)
    scores, used = _scores(found, truth.images, images, steps)
    blank = np.isnan(scores).any(axis=1)
    usable = ~np.isnan(outcome) & ~blank
    group = pd.factorize(found["image"].map(used.digest))[0]
    every = Examples(found[["score"]].to_numpy(), scores, outcome == 1, group)
    augmentation, rng = Augmentation(options), np.random.default_rng(options.seed)
    category, names = pd.factorize(found["category"], sort=True)
    for done, (name, rows) in enumerate(zip(names, members(category), strict=True)):
        steps.progress(done / len(names), f"Fitting {name}")
        own = every[rows[usable[rows]]]
        augmentation.add(name, own[balanced(own.positive, rng)], None, rng)
    left_out = {
        "below min_score": len(detections) - len(found),
        "on a crowd or a difficult object": int(np.isnan(outcome).sum()),
        "empty, outside the image or black": int((blank & ~np.isnan(outcome)).sum()),
    }
    counted = _counts(outcome[usable], left_out)
    result = joined("Augmenting a detector with symmetry", counted, augmentation.result())
    fitted = augmentation.stacks
    stacks = {key: fitted[name] for key, name in truth.categories.items() if name in fitted}
    result = replace(result, files={FILE_NAME: Fitted(stacks=stacks, viewing=_SCENES).to_bytes()})
    return stamped(result, "symmetry detector", options, image_hashes(images=used))


def rescore(
    fitted: Fitted,
    detections: pd.DataFrame,
    images: StimulusSet,
    truth: GroundTruth | None = None,
    steps: Steps | None = None,
) -> list[dict[str, Any]]:
    """The detections in COCO's format, with the posterior of a hit as `score`.

    `detector_score` keeps the old one. An unfitted category's score stays as it was, and a box
    with nothing to score has the posterior of its confidence alone. `truth` only names the images'
    files; without it, a file's stem is its image's id.
    """
    if fitted.reading is not None:
        raise InputError("That file augments a classifier, which takes images and no detections.")
    files = _by_stem(images) if truth is None else truth.images
    lacking = (
        "no ground truth was given, and no file is named for"
        if truth is None
        else "there is no file for"
    )
    _require(detections, "image", files.index, f"{lacking} image")
    scores, _ = _scores(detections, files, images, steps or Steps())
    confidence = detections[["score"]].to_numpy()
    posteriors = confidence[:, 0].copy()
    for key, stack in fitted.stacks.items():
        rows = (detections["category_id"] == key).to_numpy()
        odds = stack.log_odds(confidence[rows], scores[rows])
        posteriors[rows] = special.expit(np.where(np.isnan(odds[:, 2]), odds[:, 0], odds[:, 2]))
    return [
        {**record, "score": posterior, "detector_score": record["score"]}
        for record, posterior in zip(detections["record"], posteriors.tolist(), strict=True)
    ]


def _require(detections: pd.DataFrame, column: str, known: Any, complaint: str) -> None:
    unknown = detections[~detections[column].isin(known)]
    if len(unknown):
        raise InputError(f'{unknown["place"].iloc[0]}: {complaint} "{unknown[column].iloc[0]}".')


def _by_stem(images: StimulusSet) -> pd.DataFrame:
    keys = pd.Index([id_key(name.rpartition("/")[2].rpartition(".")[0]) for name in images.names])
    files = pd.DataFrame({"file": images.names, "width": 0, "height": 0}, index=keys)
    if keys.has_duplicates:
        first, second = files["file"][keys == keys[keys.duplicated()][0]].iloc[:2]
        raise InputError(
            f'"{first}" and "{second}" have one id. Name the files with {mention("truth")}.'
        )
    return files


def _scores(
    detections: pd.DataFrame, files: pd.DataFrame, images: StimulusSet, steps: Steps
) -> tuple[Floats, StimulusSet]:
    """Each box's scores, NaN if it holds no pixel; and the images that have boxes, by their ids."""
    files = files.loc[detections["image"].unique()]
    named = images.select(files["file"])
    used = StimulusSet.from_files(
        {str(key): partial(named.read, file) for key, file in files["file"].items()}
    )
    sizes = pd.DataFrame(
        named.map(lambda file: named.decode(file).size, files["file"]), index=files.index
    )
    stated = files[["width", "height"]].to_numpy()
    for row in np.flatnonzero(((stated != sizes.to_numpy()) & (stated > 0)).any(axis=1))[:1]:
        raise InputError(
            "{} is {} x {} pixels, but the ground truth says {:g} x {:g}, so its boxes would be "
            "misplaced.".format(files["file"].iloc[row], *sizes.iloc[row], *stated[row])
        )
    starts, extents = detections[["x", "y"]].to_numpy(), detections[["width", "height"]].to_numpy()
    limits = sizes.loc[detections["image"]].to_numpy()
    inside = (np.minimum(starts + extents, limits) - np.maximum(starts, 0) >= 1).all(axis=1)
    scores = np.full((len(detections), len(AXES_DEG)), np.nan)
    boxes = detections.assign(item=detections["image"])[inside]
    scores[inside] = measure_boxes(used, _SCENES, boxes, steps.progress).values
    return scores, used


def _counts(outcome: Floats, left_out: dict[str, int]) -> Part:
    right, wrong = int((outcome == 1).sum()), int((outcome == 0).sum())
    if not right:
        raise InputError(
            "No detection is a hit. Check that bbox is [x, y, width, height] in pixels, and that "
            "category_id counts as the ground truth does."
        )
    detail = f"{right:,} hits, {wrong:,} false alarms; {sum(left_out.values()):,} left out"
    return Part(
        summary={"hits": right, "false_alarms": wrong, "left_out": left_out},
        headlines=(Headline(label="Detections", value=f"{len(outcome):,}", detail=detail),),
    )
