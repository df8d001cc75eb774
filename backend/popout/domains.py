"""Finding the parts of each domain folder, so that a new domain needs no edit elsewhere."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Literal

# Routes are matched in order, and saving a trial is nearly every request.
_FIRST = "trials"


def domain_modules(kind: Literal["tables", "api", "pages"]) -> list[ModuleType]:
    """Import every `popout/<domain>/<kind>.py` and `popout/<domain>/<topic>_<kind>.py`."""
    root = Path(__file__).parent
    paths = [*root.glob(f"*/{kind}.py"), *root.glob(f"*/*_{kind}.py")]
    paths.sort(key=lambda path: (path.parent.name != _FIRST, path))
    return [importlib.import_module(f"popout.{path.parent.name}.{path.stem}") for path in paths]
