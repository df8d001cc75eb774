"""Networks that match pictures with sentences, through open_clip."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from popout_analysis.models.interface import Features, ModelError
from popout_analysis.models.metrics import comparable
from popout_analysis.models.networks.network import Network
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from popout_analysis.models.networks.backbone import Backbone

PROMPTS = ("a photo of a {}.",)
_SHORT, _PREFIX, _USUAL = "clip", "clip-", "clip-ViT-B-32.openai"
_EMBEDDING = "embedding"
_STAGE = re.compile(r"transformer\.resblocks\.\d+|layer\d")
_SENTENCES_AT_ONCE = 64


def is_clip(name: str) -> bool:
    return name.lower().partition("-")[0] == _SHORT


class Clip(Network):
    """`clip`, or `clip-ARCHITECTURE.TAG` in open_clip's names, as in `clip-ViT-B-32.openai`.

    Its image tower is a network like any other, whose headline is the embedding that it shares with
    the text. Each of the `prompts` has {} where a category's name goes.
    """

    answered_by = "zero-shot"

    def __init__(self, name: str, *, prompts: Sequence[str] = PROMPTS, **running: Any) -> None:
        super().__init__(name, **running)
        self._prompts = tuple(prompts) or PROMPTS
        self._sentences: dict[str, list[str]] = {}

    @property
    def provenance(self) -> Mapping[str, str]:
        asked = {"prompts": json.dumps(self._sentences, ensure_ascii=False)}
        return {**super().provenance, **(asked if self._sentences else {})}

    def category_scores(self, stimuli: StimulusSet, categories: Sequence[str]) -> Features:
        """The cosine between each image and each category's mean sentence, [image, category]."""
        if blank := [prompt for prompt in self._prompts if "{}" not in prompt]:
            raise ModelError(f'The prompt "{blank[0]}" needs {{}}, where the category goes.')
        images = comparable(self.features(stimuli), "cosine")
        self._sentences = {
            name: [prompt.replace("{}", name.replace("_", " ")) for prompt in self._prompts]
            for name in categories
        }
        with self._explained("run"):
            texts = self._embedded([one for own in self._sentences.values() for one in own])
        means = texts.reshape(len(categories), len(self._prompts), -1).mean(axis=1)
        return np.asarray(images @ comparable(means, "cosine").T)

    def _embedded(self, sentences: Sequence[str]) -> Features:
        """At unit length. The text tower stays on the CPU, as it has little to do."""
        import open_clip
        import torch

        tokens = open_clip.get_tokenizer(self._names[0])(sentences)
        with torch.inference_mode():
            batches = tokens.split(_SENTENCES_AT_ONCE)
            texts = [self._towers.encode_text(some, normalize=True) for some in batches]
        return np.asarray(torch.cat(texts).numpy())

    @cached_property
    def _names(self) -> tuple[str, str]:
        """The architecture and the tag. open_clip would take any other as a file or an address."""
        import open_clip

        known = {f"{_PREFIX}{one}.{tag}": (one, tag) for one, tag in open_clip.list_pretrained()}
        if (name := _USUAL if self.name.lower() == _SHORT else self.name) not in known:
            (nearest,) = difflib.get_close_matches(name, known, 1, cutoff=0)
            raise ModelError(f'open_clip has no model "{name}". The nearest is "{nearest}".')
        return known[name]

    @cached_property
    def _towers(self) -> Any:
        import open_clip

        # Weights that were trained with QuickGELU load without it too, and then answer wrongly.
        quick = open_clip.get_pretrained_cfg(*self._names).get("quick_gelu", False)
        return open_clip.create_model(*self._names, force_quick_gelu=quick).eval()

    def _backbone(self) -> Backbone:
        from popout_analysis.models.networks.backbone import Backbone

        tower = self._towers.visual
        shown = tower.preprocess_cfg
        paths = [path for path, _ in tower.named_modules() if _STAGE.fullmatch(path)]
        return Backbone(
            module=tower,
            source="open_clip {} {}".format(*self._names),
            paths={path.removeprefix("transformer."): path for path in paths} | {_EMBEDDING: ""},
            headline=_EMBEDDING,
            size_px=int(np.max(shown["size"])),
            mean=tuple(shown["mean"]),
            std=tuple(shown["std"]),
            imagenet=False,
        )
