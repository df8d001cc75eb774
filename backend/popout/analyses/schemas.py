import dataclasses
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, cast

from pydantic import Field, create_model

from popout.jobs.schemas import JobOut
from popout.paradigms import registry as _  # noqa: F401  (paradigms add their analyses there)
from popout.trials.participants import Participants
from popout.web.schemas import In, Out, RowId
from popout_analysis.registry import ANALYSES
from popout_analysis.result import Headline


class Scope(In):
    """Whose trials an analysis reads."""

    participants: Participants = "real"
    """Simulated participants are pooled with real ones only under `all`."""
    other_study_ids: list[RowId] = Field(default=[], max_length=100)
    """Further studies of the same paradigm. Each study becomes one `experiment`."""
    same_items: bool = False
    """Whether items of one name are one stimulus in every study, where a study has no images."""


class AnalysisRequest(Scope):
    name: str
    options: Any


REQUESTS: dict[str, type[AnalysisRequest]] = {
    name: create_model(
        f"{name.title().replace('-', '')}Request",
        __base__=AnalysisRequest,
        __doc__=analysis.description,
        __config__={
            "json_schema_extra": {"examples": [{"name": name, "options": {}}]},
            "use_attribute_docstrings": False,  # Looking for a source that it lacks is slow.
        },
        name=(cast(Any, Literal)[name], ...),
        options=(analysis.options, Field(default_factory=analysis.options)),
    )
    for name, analysis in ANALYSES.items()
}

if TYPE_CHECKING:
    AnalysisIn = AnalysisRequest
else:
    AnalysisIn = Annotated[Union[*REQUESTS.values()], Field(discriminator="name")]


class AnalysisKindOut(Out):
    name: str
    title: str
    description: str
    paradigm: str


class FigureOut(Out):
    name: str
    """Its files are NAME.svg and NAME.pdf."""
    title: str
    caption: str


class TableOut(FigureOut):
    name: str
    rows: int
    columns: list[str]
    item_columns: list[str]
    """The columns that hold names of items."""


class ResultOut(Out):
    title: str
    about: list[str] = Field(default=[])
    """In sentences: the studies, the participants, the date and any options that were changed."""
    summary: dict[str, Any]
    """As in `summary.json`, with `warnings`, `errors` and `provenance`."""
    headlines: list[Headline]
    figures: list[FigureOut]
    tables: list[TableOut]
    files: list[str]


class AnalysisOut(JobOut):
    study_id: int
    name: str
    options: dict[str, Any]
    participants: Participants
    other_study_ids: list[int]
    same_items: bool = False
    stale: bool
    """Whether the trials or the tables that it would read have changed since it ran."""
    result: ResultOut | None


@dataclasses.dataclass(frozen=True)
class RowOrder:
    sort: Annotated[str | None, Field(max_length=200)] = None
    descending: bool = False
