"""The models to choose from, with what each one is and what it must download."""

from dataclasses import dataclass

from popout_analysis.models.classical import MODELS
from popout_analysis.models.networks.catalogue import CATALOGUE, Facts
from popout_analysis.models.networks.names import SHORT_NAMES

_BYTES_A_WEIGHT = 4


@dataclass(frozen=True)
class Offer:
    """A model by the name that an analysis takes. It is downloaded once, when first used."""

    name: str
    about: str
    download_mb: float = 0


def _network(name: str, facts: Facts) -> Offer:
    about = f"{facts.architecture.capitalize()}, {facts.objective} on {facts.training_set}"
    return Offer(name, about, facts.million_parameters * _BYTES_A_WEIGHT)


NETWORKS = (
    *(_network(short, CATALOGUE[full]) for short, full in SHORT_NAMES.items() if full in CATALOGUE),
    Offer("clip", "Transformer trained on captions, which can choose among any categories", 605),
    Offer("alexnet", "Convolutional, supervised on ImageNet-1k", 244),
    Offer("googlenet", "Convolutional, supervised on ImageNet-1k", 52),
)
ENSEMBLE = Offer(
    "ensemble",
    "Popout's predictor: classical features with vgg16 and resnet50, fitted to your trials and "
    "scored on unseen images",
    sum(one.download_mb for one in NETWORKS if one.name in ("vgg16", "resnet50")),
)
MORE_NETWORKS = (
    Offer(
        "catalogue",
        f"All {len(CATALOGUE)} networks whose design and training are known",
        sum(facts.million_parameters for facts in CATALOGUE.values()) * _BYTES_A_WEIGHT,
    ),
    *(_network(name, f) for name, f in CATALOGUE.items() if name not in SHORT_NAMES.values()),
)
CLASSICAL = (
    Offer("classical", f"All {len(MODELS)} of these"),
    *(Offer(one.name, f"{one.family.capitalize()}: {one.source}") for one in MODELS.values()),
)
