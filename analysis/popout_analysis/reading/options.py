"""What the user can tell the reader, where a file does not speak for itself."""

import codecs
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from pydantic import field_validator

from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option
from popout_stimuli.tables import column_key


class ReadOptions(Options):
    """How to read a file of trials. A file with Popout's own columns needs none of these.

    `popout.analyze` takes the same fields directly, and `help(popout.analyze.search)` describes
    each: `columns`, `keep`, `rt_unit` and the rest.

    Example:
        >>> options = popout.ReadOptions(keep=["participant!=sim001"])
        >>> popout.read_trials("trials.csv", "search", options).frame["participant"].nunique()
        5
    """

    columns: tuple[str, ...] = option(
        (),
        "Take a column from one that has another name, as in target=ImageFile. "
        "participant=file makes each file a participant, and experiment=file an experiment.",
        title="Other column names",
        flag="--column",
        max_length=50,
    )
    keep: tuple[str, ...] = option(
        (),
        "Read only rows with this value, as in task=search. "
        "block!=practice leaves rows out, and resp.rt!= leaves out the blank ones.",
        title="Rows to read",
        max_length=50,
    )
    facts: tuple[str, ...] = option(
        (),
        "A further column to keep with the trials, which would be left behind as bookkeeping.",
        title="Further columns",
        flag="--fact",
        max_length=50,
    )
    encoding: str | None = option(
        None, "The encoding of text that is not UTF-8, UTF-16 or Windows-1252, as in cp1251."
    )
    rt_unit: Literal["s", "ms"] | None = option(
        None,
        "The unit of response times, where neither the column's name nor the format says.",
        title="Unit of times",
    )
    decimal: Literal["point", "comma"] | None = option(
        None,
        "The decimal mark, where numbers such as 1,234 could be read in two ways.",
        title="Decimal mark",
    )
    sheet: str | None = option(None, "The sheet to read, in a workbook that has several tables.")
    similarity: bool = option(
        False,
        "Ready-made values are similarities: subtract each from the file's largest.",
        title="Similarities",
    )
    model_observers: tuple[str, ...] = option(
        (),
        "An observer in the files that is a model, not a person.",
        flag="--model-observer",
        max_length=1000,
    )

    @field_validator("columns", "keep", mode="before")
    @classmethod
    def _rules_of(cls, given: object) -> object:
        """In Python, `{"task": "search"}` is `["task=search"]`, and a value may be a list."""
        if not isinstance(given, Mapping):
            return given
        lists = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in given.items()}
        return [f"{name}={value}" for name, values in lists.items() for value in values]

    def model_post_init(self, _: object) -> None:
        self.mapping()
        self.filters()
        try:
            name = codecs.lookup(self.encoding or "cp1252").name
        except LookupError, ValueError:
            name = ""
        if name == "utf-7" or not name.startswith(
            ("utf", "cp", "iso", "mac", "koi", "shift", "euc", "gb", "big5")
        ):
            raise InputError(f'"{self.encoding}" is no encoding of text, such as cp1251 or gbk.')

    def mapping(self) -> dict[str, str]:
        """The file's column for each of Popout's that is mapped."""
        pairs = (_split(rule, "target=ImageFile") for rule in self.columns)
        return {column_key(ours): theirs for ours, theirs in pairs}

    def filters(self) -> dict[tuple[str, bool], list[str]]:
        """Values by column and by whether they are wanted. Any one of a column's values matches."""
        values = defaultdict(list)
        for rule in self.keep:
            column, value = _split(rule, "task=search")
            values[column.removesuffix("!").strip(), not column.endswith("!")].append(value)
        return dict(values)


def _split(rule: str, example: str) -> tuple[str, str]:
    left, equals, right = rule.partition("=")
    if not equals or not left.strip():
        raise InputError(f'"{rule}" needs a name, "=" and a value, as in {example}.')
    return left.strip(), right.strip()
