"""A row of a table of search trials."""

from collections.abc import Mapping
from typing import Any

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.factors.schedule import SEPARATOR, Indices
from popout.paradigms.factors.table import RowReader
from popout.paradigms.search.settings import MAX_DISTRACTOR_KINDS, SearchSettings
from popout_stimuli.errors import InputError


def row_reader(catalogue: Catalogue, pictures: Indices, settings: SearchSettings) -> RowReader:
    """A row gives its target, and then its distractors. Identical images share a picture."""
    find = catalogue.finder()

    def read(row: Mapping[str, str], own: Mapping[str, Any]) -> list[int]:
        several = (row.get("distractors") or row.get("distractor", "")).split(SEPARATOR)
        names = [name.strip() for name in (row["target"], *several)]
        if "" in names:
            raise InputError("it needs a target, and a distractor or distractors")
        if row.get("distractors") and row.get("distractor", "") not in ("", names[1]):
            raise InputError("its distractor is not the first of its distractors. Give only one")
        items = [find(name) for name in names]
        if len(set(pictures[items].tolist())) < len(items):
            raise InputError(f"{', '.join(names)} are not all different images")
        if own.get("distractor_kinds", len(several)) != len(several):
            raise InputError(f"distractor_kinds is not the {len(several)} that the row names")
        if len(several) > MAX_DISTRACTOR_KINDS:
            raise InputError(f"an array may have {MAX_DISTRACTOR_KINDS} kinds of distractor")
        settings.model_copy(update={**own, "distractor_kinds": len(several)}).check_set_size()
        return items

    return read
