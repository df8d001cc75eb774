"""Masked recognition: its presets, and what the server needs of it."""

from popout.paradigms.exports import ToolExport
from popout.paradigms.factors.table import read_trial_table
from popout.paradigms.interface import (
    Catalogue,
    Paradigm,
    Preset,
    read_texts,
)
from popout.paradigms.recognition import model_vs_human
from popout.paradigms.recognition.design import RecognitionDesign
from popout.paradigms.recognition.settings import RecognitionSettings
from popout.paradigms.recognition.varied import VariedRecognition
from popout.paradigms.settings import DisplaySettings
from popout_analysis.recognition.format import FORMAT


def make_design(
    settings: RecognitionSettings, catalogue: Catalogue, seed: int
) -> RecognitionDesign:
    is_varied = (
        settings.differs_in("choice_count", "show_once", "gap_ms") or settings.image_ms is None
    )
    return (VariedRecognition if is_varied else RecognitionDesign)(settings, catalogue, seed)


RECOGNITION = Paradigm(
    format=FORMAT,
    title="Masked recognition",
    description="Name the category of a briefly shown object, such as one rotated in depth.",
    settings_model=RecognitionSettings,
    presets={
        "paper": Preset("Al-Tahan and others: 13 blocks of 128", RecognitionSettings()),
        "quick": Preset(
            "A two-minute trial run",
            RecognitionSettings(
                block_trials=16,
                test_blocks=2,
                practice_blocks=1,
                practice_criterion=0,
                response_ms=3000,
                display=DisplaySettings(calibration="none", min_scale=0.5),
            ),
        ),
    },
    design=make_design,
    texts=read_texts("popout.paradigms.recognition"),
    set_text_prefixes=("category.",),
    item_facts=("condition", "object", "axis", "angle"),
    suggested_by=("category", "angle"),
    usual_settings=(
        *("image_ms", "mask_ms", "response_ms", "image_deg", "categories", "choice_count"),
        *("block_trials", "test_blocks", "practice_blocks"),
        *("display.calibration", "display.screen_width_cm"),
    ),
    has_picture=True,
    setting_files={"trial_table": read_trial_table},
    unused_read_options=("similarity",),
    exports={"model-vs-human": ToolExport("model-vs-human.zip", model_vs_human.files)},
)
