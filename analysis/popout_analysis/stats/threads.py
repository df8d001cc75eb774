"""Keeping NumPy's and SciPy's threads out of each other's way."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """For work that goes back and forth between the two libraries.

    Their wheels each bring a BLAS, whose idle threads spin for a while. Left to take turns, the two
    sets fight over the cores, and the work takes twice as long as on one.
    """
    limiting: AbstractContextManager[Any] = _scipys_blas().limit(limits=1)
    return limiting


@cache
def _scipys_blas() -> Any:
    import_module("scipy.linalg")  # which loads it
    pools = ThreadpoolController()
    paths = (pool["filepath"] for pool in pools.info())
    return pools.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])
