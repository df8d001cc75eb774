"""Files' names and order, alike on every system."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from popout_stimuli.errors import InputError

WINDOWS = sys.platform == "win32"
_NOT_ON_WINDOWS = re.compile(
    r'.*[<>:"\\|?*\x00-\x1f].*|.*[ .]|(con|prn|aux|nul|(com|lpt)[1-9¹²³]|con(in|out)\$) *(\..*)?',
    re.IGNORECASE | re.DOTALL,
)


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted with capitals first. Windows ignores case, and a seed would give other results."""
    return sorted(paths, key=lambda path: path.parts)


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Write each file under its relative name, which may have come from another system."""
    written: dict[str, str] = {}
    for name, content in files:
        if WINDOWS and any(map(_NOT_ON_WINDOWS.fullmatch, name.split("/"))):
            raise InputError(f'Windows cannot hold a file called "{name}". Rename it.')
        path, other = folder / name, written.setdefault(name.casefold(), name)
        if other != name and path.exists() and path.samefile(folder / other):
            raise InputError(f'"{other}" and "{name}" are one file on this computer. Rename one.')
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
