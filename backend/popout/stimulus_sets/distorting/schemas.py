from pydantic import Field

from popout.jobs.schemas import JobOut
from popout.web.schemas import In, Name
from popout_stimuli.distortions import DistortionOptions


class DistortionIn(In):
    name: Name = "Distorted images"
    options: DistortionOptions = Field(
        default=DistortionOptions(), title="Levels", examples=[{"contrast": [1, 0.3, 0.1]}]
    )


class DistortionOut(JobOut):
    name: str = Field(examples=["Distorted images"])
    source_id: int
    """The set whose images it distorts."""
    stimulus_set_id: int | None = None
    """The set that it made, once it is done."""
