from datetime import datetime

from pydantic import Field

from popout.storage.tables.imports import ImportState
from popout.web.schemas import Out


class Preview(Out):
    """What the reader made of the files."""

    participants: int = Field(examples=[16])
    models: list[str] = Field(default=[], examples=[[]])
    """Observers in the files that are networks, and so no participants."""
    items: int = Field(examples=[62])
    images: int = Field(examples=[0])
    """Images that came in the file, and will become the study's stimulus set."""
    simulated: int = Field(default=0, examples=[0])
    """Trials that the files mark as simulated. Analyses and exports take them only when asked."""
    median_rt_s: float | None = Field(examples=[0.84])
    ready_made: bool
    """Whether the rows are dissimilarities, and not trials."""
    columns: list[str] = Field(examples=[["participant", "target", "distractor", "rt_s"]])
    first_rows: list[list[str]] = Field(examples=[[["s01", "001.png", "002.png", "0.868297"]]])
    left_out: dict[str, int] = Field(examples=[{"not kept by the row filter": 24}])
    warnings: list[str]


class ImportOut(Out):
    id: int
    study_id: int
    state: ImportState
    """`preview` until it is committed, then `stored`; `duplicate` if it adds no trial."""
    files: list[str] = Field(examples=[["trials.csv"]])
    trials: int = Field(examples=[60512])
    """The trials that this import adds."""
    preview: Preview
    created_at: datetime


class ImportedParticipant(Out):
    """One person, over all the study's imports. `import_id` and `number` are their address."""

    import_id: int = Field(examples=[1])
    number: int = Field(examples=[0])
    participant: str = Field(examples=["s01"])
    experiment: str = Field(examples=[""])
    simulated: bool
    trials: int = Field(examples=[3782])
    accuracy: float | None = Field(examples=[0.96])
    """Without practice and spoiled trials. Null if the files do not say what was right."""
    mean_rt_s: float | None = Field(examples=[1.21])
    """Over those answers that were not wrong."""
    excluded_reason: str | None
