from pydantic import Field

from popout.jobs.schemas import JobOut
from popout.web.schemas import In, Name
from popout_stimuli.render import RotationOptions
from popout_stimuli.render.objects.variant import VARIANTS


class RenderIn(In):
    name: Name = "Rotated objects"
    variants: int = Field(default=VARIANTS, ge=1, le=VARIANTS)
    """Built-in objects in each of the 16 categories, when no meshes are given."""
    options: RotationOptions = Field(default=RotationOptions(), title="Views")


class RenderOut(JobOut):
    name: str = Field(examples=["Rotated objects"])
    stimulus_set_id: int | None = None
    """The set that it made, once it is done."""
    errors: tuple[str, ...] = ()
    """Why each broken mesh was left out."""
