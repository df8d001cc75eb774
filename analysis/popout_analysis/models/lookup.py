"""From the names that users give to models."""

import re
from collections.abc import Iterable

from popout_analysis.models.classical import MODELS as CLASSICAL
from popout_analysis.models.interface import Model, ModelError
from popout_analysis.models.networks import Network
from popout_analysis.models.networks.catalogue import CATALOGUE

GROUPS = {"classical": tuple(CLASSICAL), "catalogue": tuple(CATALOGUE)}

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}(\.[A-Za-z0-9_-]{1,100})?")
_registered: dict[str, Model] = {}


def register_model(model: Model) -> None:
    """Let every analysis in this process find your own model by its name."""
    _registered[model.name] = model


def expand_groups(names: Iterable[str]) -> list[str]:
    """The names with each group replaced by its members, in order and without repeats."""
    return list(dict.fromkeys(member for name in names for member in GROUPS.get(name, (name,))))


def load_model(name: str, *, all_layers: bool = True) -> Model:
    """The model of that name. A network's name is checked, and its weights read, on first use."""
    return _registered.get(name) or CLASSICAL.get(name) or Network(name, all_layers=all_layers)


def networks_among(names: Iterable[str]) -> list[str]:
    """The names that stand for networks."""
    return [name for name in names if isinstance(load_model(name), Network)]


def check_remote_name(name: str) -> None:
    """Refuse a name that could point at a file or an address. For names that arrive over HTTP.

    What passes can only select one of Popout's models or an entry in timm's own registry.
    """
    if not _PLAIN_NAME.fullmatch(name):
        raise ModelError(
            f'"{name[:100]}" is not a model name. A server runs only the models that it knows by '
            'name, such as "resnet50.a1_in1k"; run a checkpoint file with `popout analyze`.'
        )
