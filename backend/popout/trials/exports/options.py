"""The layouts that a study can be exported in, and the choices that go with them."""

from typing import Literal

from popout.trials.participants import Participants
from popout_analysis.search.options import Outliers
from popout_stimuli.options import Options, option

TableFormat = Literal["csv", "jsonl", "parquet"]
DatasetLayout = Literal["tidy", "bids", "psych-ds", "rsatoolbox", "model-vs-human"]
Layout = Literal[TableFormat, DatasetLayout]


class ExportOptions(Options):
    participants: Participants = option("real", "Simulated participants are left out unless asked.")
    recruiter_ids: bool = option(
        False, "Add each participant's ID at the recruiter. This is personal data."
    )
    outliers: Outliers = option("none", "For rsatoolbox: the rule for outlying search times.")
    each_participant: bool = option(
        False, "For rsatoolbox: a matrix for each participant, in place of the group's."
    )
