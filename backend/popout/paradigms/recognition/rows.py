"""A row of a table of recognition trials."""

from collections.abc import Mapping
from typing import Any

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.factors.table import RowReader
from popout.paradigms.recognition.choices import Answers
from popout_stimuli.errors import InputError


def row_reader(catalogue: Catalogue, category_of: Mapping[int, str], answers: Answers) -> RowReader:
    """A row gives its image, and then any wrong answers that it names."""
    find = catalogue.finder()

    def read(row: Mapping[str, str], _: Mapping[str, Any]) -> list[int]:
        if not row["item"]:
            raise InputError("it has no item")
        image = find(row["item"])
        if (category := category_of.get(image)) is None:
            raise InputError(f"{row['item']} copies another image, or is in no listed category")
        if (row.get("category") or category).casefold() != category.casefold():
            raise InputError(f'the set has {row["item"]} in "{category}", not "{row["category"]}"')
        return [image, *answers.foils(row, category)]

    return read
