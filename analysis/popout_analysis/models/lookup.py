"""From the names that users give to models."""

from collections.abc import Iterable, Sequence

from popout_analysis.models.classical import MODELS as CLASSICAL
from popout_analysis.models.interface import Model
from popout_analysis.models.networks import Network
from popout_analysis.models.networks.catalogue import CATALOGUE
from popout_analysis.models.networks.clip import PROMPTS, Clip, is_clip

GROUPS = {"classical": tuple(CLASSICAL), "catalogue": tuple(CATALOGUE)}

_registered: dict[str, Model] = {}


def register_model(model: Model) -> None:
    """Let every analysis in this process find your own model by its name."""
    _registered[model.name] = model


def expand_groups(names: Iterable[str]) -> list[str]:
    """The names with each group replaced by its members, in order and without repeats."""
    return list(dict.fromkeys(member for name in names for member in GROUPS.get(name, (name,))))


def load_model(name: str, *, all_layers: bool = True, prompts: Sequence[str] = PROMPTS) -> Model:
    """The model of that name. A network's name is checked, and its weights read, on first use."""
    if ready := _registered.get(name) or CLASSICAL.get(name):
        return ready
    if is_clip(name):
        return Clip(name, prompts=prompts, all_layers=all_layers)
    return Network(name, all_layers=all_layers)


def networks_among(names: Iterable[str]) -> list[str]:
    """The names that stand for networks."""
    return [name for name in names if isinstance(load_model(name), Network)]
