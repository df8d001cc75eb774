"""A file for each person, cut from chunks that hold many people's trials."""

import itertools
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np
import pandas as pd

from popout_stimuli.tables.writing import csv_bytes, csv_runs


def person_files(
    chunks: Iterable[tuple["pd.Series[str]", pd.DataFrame]], separator: str = ",", missing: str = ""
) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each person's name, and table. A chunk comes with each row's person, and theirs are together.

    Writing a chunk at once, and then cutting it, costs the same however many people it holds.
    """
    header = b""

    def runs() -> Iterator[tuple[str, bytes]]:
        nonlocal header
        for people, chunk in chunks:
            header = header or csv_bytes(chunk.iloc[:0], separator=separator)
            starts = np.flatnonzero(people.ne(people.shift())).tolist()
            texts = csv_runs(chunk, starts, separator, missing)
            yield from zip(people.iloc[starts].tolist(), texts, strict=True)

    for name, own in itertools.groupby(runs(), itemgetter(0)):
        yield name, itertools.chain([header], map(itemgetter(1), own))
