"""Writing a generated set into a folder that may already hold files."""

from collections.abc import Iterable
from pathlib import Path

from popout_stimuli.errors import InputError
from popout_stimuli.sets import ITEM_TABLE


def check_replaceable(folder: Path, columns: Iterable[str]) -> None:
    """Refuse a folder whose item table has other columns: it holds something that would be lost."""
    table = folder / ITEM_TABLE
    if table.is_file() and table.read_bytes().splitlines()[:1] != [",".join(columns).encode()]:
        raise InputError(
            f"{table} belongs to another set, or has been edited, and would be overwritten. "
            "Move it, or choose another folder."
        )


def write_whole(path: Path, data: bytes) -> None:
    """Whole or not at all, so that an interrupted run leaves no half-written file."""
    unfinished = path.with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(data)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
