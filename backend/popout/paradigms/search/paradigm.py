"""Oddball search: its presets, and what the server needs of it."""

from popout.paradigms.exports import ToolExport
from popout.paradigms.factors.table import read_trial_table
from popout.paradigms.interface import (
    Catalogue,
    Paradigm,
    Preset,
    read_texts,
)
from popout.paradigms.search import rsatoolbox
from popout.paradigms.search.design import SearchDesign
from popout.paradigms.search.pairs import read_pairs
from popout.paradigms.search.settings import PairSettings, SearchSettings
from popout.paradigms.search.varied import VariedSearch
from popout.paradigms.settings import DisplaySettings
from popout_analysis.reading.pooling import people_apart
from popout_analysis.search.format import FORMAT
from popout_analysis.search.measurement import reliability_so_far


def make_design(settings: SearchSettings, catalogue: Catalogue, seed: int) -> SearchDesign:
    is_varied = settings.differs_in("set_size", "distractor_kinds", "array_ms", "cue_ms")
    return (VariedSearch if is_varied else SearchDesign)(settings, catalogue, seed)


SEARCH = Paradigm(
    format=FORMAT,
    title="Oddball search",
    description="Find the one item that differs. Search time measures how unlike two items look.",
    settings_model=SearchSettings,
    presets={
        "paper": Preset("Pramod & Arun (2020)", SearchSettings()),
        "large": Preset(
            "A large set, shared out for estimates",
            SearchSettings(pairs=PairSettings(per_participant=300, sharing="even")),
        ),
        "quick": Preset(
            "A two-minute trial run",
            SearchSettings(
                pairs=PairSettings(choose="sample", sample_size=15),
                practice_trials=4,
                display=DisplaySettings(calibration="none", min_scale=0.5),
            ),
        ),
    },
    design=make_design,
    texts=read_texts("popout.paradigms.search"),
    usual_settings=(
        *("pairs.choose", "pairs.sample_size", "pairs.group_by", "pairs.listed"),
        *("pairs.per_participant", "trials_per_pair", "practice_trials", "timeout_ms"),
        *("rows", "columns", "array_deg", "item_deg"),
        *("display.calibration", "display.screen_width_cm"),
    ),
    has_picture=True,
    setting_files={"pairs.listed": read_pairs, "trial_table": read_trial_table},
    ready_made_column="dissimilarity",
    unused_read_options=("model_observers",),
    exports={"rsatoolbox": ToolExport("rdms.h5", rsatoolbox.rdms)},
    reliability=lambda trials: reliability_so_far(people_apart(trials, FORMAT).frame),
)
