from datetime import datetime
from typing import Literal

from pydantic import Field

from popout.web.schemas import In, Name, Out, SearchText
from popout_stimuli.two_part import TwoPartOptions


class SetName(In):
    name: Name = Field(examples=["Letters"])


class UploadOptions(SetName):
    background: SearchText | None = Field(
        default=None,
        description="The colour behind the images, such as `black` or `#808080`. Left empty, it "
        "is the commonest colour along their borders.",
    )


class TwoPartIn(In):
    name: Name = "Two-part objects"
    options: TwoPartOptions = Field(default=TwoPartOptions(), title="Drawing")


class ModelTableIn(In):
    name: Name = Field(examples=["IT cortex"])
    kind: Literal["distances", "features"] = "distances"
    """Distances are a square matrix with the items' names along its top and side, or the columns
    `item_a`, `item_b` and `distance`. Features are a column `item`, and then columns of numbers."""


class ModelTableOut(Out):
    id: int = Field(examples=[1])
    model: str = Field(examples=["distances:IT cortex"])
    """The name to give among an analysis's models."""
    file_name: str = Field(examples=["it_cortex.csv"])
    digest: str
    """SHA-256 of the file as it was uploaded."""
    item_count: int = Field(examples=[26])
    """How many of the set's items it has."""
    created_at: datetime


class StimulusSetOut(Out):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Letters"])
    source: str = Field(examples=["Uploaded."])
    """How it was made, and what was left out."""
    background: str = Field(examples=["#000000"])
    columns: list[str] = Field(examples=[["category"]])
    """The item table's columns, after `item`."""
    item_count: int = Field(examples=[26])
    created_at: datetime


class ItemOut(Out):
    id: int = Field(examples=[12])
    name: str = Field(examples=["dog/dog_07.png"])
    digest: str
    """SHA-256 of the file as it was uploaded."""
    attributes: dict[str, str] = Field(examples=[{"category": "dog"}])
