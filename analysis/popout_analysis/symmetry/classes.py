"""Which of a network's outputs are right for an image, and images that it gets right."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from popout_analysis.models.interface import Features
from popout_analysis.models.networks import Network
from popout_analysis.models.networks.names import LOGITS
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.symmetry.labels import categories_of
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

Classes = tuple[int, ...]


@dataclass(frozen=True)
class Classified:
    """An image whose largest logit is among its true classes."""

    item: str
    classes: Classes
    features: Features
    logits: Features


def true_classes(stimuli: StimulusSet, outputs: int, *, imagenet: bool) -> list[Classes]:
    """By a `class_index` column, ImageNet's ids, the 16 categories, or the categories' order."""
    if stimuli.items is not None and "class_index" in stimuli.items:
        numbers = {str(number): (number,) for number in range(outputs)}
        return _looked_up(stimuli.names, list(stimuli.items["class_index"]), numbers, outputs)
    categories = list(categories_of(stimuli))
    names = sorted(set(categories))
    known: dict[str, Classes] = {}
    if imagenet:
        from timm.data.imagenet_info import ImageNetInfo

        synsets = {wnid: (n,) for n, wnid in enumerate(ImageNetInfo().label_names())}
        spelled = synsets | IMAGENET_CLASSES
        known = {name: spelled[name.casefold()] for name in names if name.casefold() in spelled}
    # Numbers sort differently as text, so their order would be a guess.
    in_doubt = all(name.isdecimal() for name in names) and names != sorted(names, key=int)
    if not known and len(names) == outputs and not in_doubt:
        known = {name: (number,) for number, name in enumerate(names)}
    return _looked_up(stimuli.names, categories, known, outputs)


def _looked_up(
    items: Sequence[str], labels: Sequence[str], known: Mapping[str, Classes], outputs: int
) -> list[Classes]:
    for item, label in zip(items, labels, strict=True):
        if label not in known:
            raise InputError(
                f'{item}: "{label}" names none of the network\'s {outputs:,} classes. Give '
                f"items.csv a class_index column, from 0 to {outputs - 1:,}."
            )
    return [known[label] for label in labels]


def correctly_classified(
    network: Network,
    stimuli: StimulusSet,
    classes: Sequence[Classes],
    count: int,
    rng: np.random.Generator,
) -> list[Classified]:
    """Up to `count` at random, spread as evenly over the classes as they can be.

    The network is shown only as many images as are still wanted, so a large folder costs little.
    """
    untried: dict[Classes, list[str]] = {}
    for number in rng.permutation(len(classes)):
        untried.setdefault(classes[number], []).append(stimuli.names[number])
    chosen: list[Classified] = []
    while untried and len(chosen) < count:
        taken = Counter(one.classes for one in chosen)
        fewest = min(taken[own] for own in untried)
        turn = [own for own in untried if taken[own] == fewest][: count - len(chosen)]
        names = [untried[own].pop() for own in turn]
        untried = {own: rest for own, rest in untried.items() if rest}
        pictures = stimuli.map(lambda name: stimuli.square(name, network.size_px), names)
        batches = network.activations(pictures, [network.headline, LOGITS])
        answers = chain.from_iterable(zip(*batch.values(), strict=True) for batch in batches)
        for name, own, (features, logits) in zip(names, turn, answers, strict=True):
            if logits.argmax() in own:
                chosen.append(Classified(name, own, features, logits))
    return chosen
