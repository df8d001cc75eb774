"""On a server, a model's name must not point at a file or an address."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from popout_analysis.models.interface import ModelError

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}(\.[A-Za-z0-9_-]{1,100})?")
_serving: list[None] = []  # an entry for each open block, whatever its thread


def check_remote_name(name: str) -> None:
    """What passes can only select one of Popout's models or an entry in timm's own registry."""
    if not _PLAIN_NAME.fullmatch(name):
        raise ModelError(
            f'"{name[:100]}" is not a model name. A server runs only the models that it knows by '
            'name, such as "resnet50.a1_in1k"; run a checkpoint file with `popout analyze`.'
        )


@contextmanager
def only_remote_names() -> Iterator[None]:
    """Within this, no thread of the process loads a model by a name that fails the check."""
    _serving.append(None)
    try:
        yield
    finally:
        _serving.pop()


def check_name_if_serving(name: str) -> None:
    """For whatever turns a name into a file or an address."""
    if _serving:
        check_remote_name(name)
