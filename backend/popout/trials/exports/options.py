"""The layouts that a study can be exported in, and the choices that go with them."""

from typing import Literal

from popout.paradigms.exports import ToolOptions
from popout.trials.participants import Participants
from popout_stimuli.options import option

TableFormat = Literal["csv", "jsonl", "parquet"]
DatasetLayout = Literal["tidy", "bids", "psych-ds", "rsatoolbox", "model-vs-human"]
Layout = Literal[TableFormat, DatasetLayout]


class ExportOptions(ToolOptions):
    participants: Participants = option("real", "Simulated participants are left out unless asked.")
    recruiter_ids: bool = option(
        False, "Add each participant's ID at the recruiter. This is personal data."
    )
