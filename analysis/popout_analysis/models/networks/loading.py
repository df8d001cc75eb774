"""From a network's name to its module and weights. No pickled code is ever run."""

import copy
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import timm
import torchvision
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, OfflineModeIsEnabled
from torch import Tensor, nn

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks.backbone import Backbone
from popout_analysis.models.networks.names import PENULTIMATE, SHORT_NAMES
from popout_analysis.models.remote_names import check_name_if_serving

_WEIGHTS_FILE = "model.safetensors"
_INCEPTIONS = ("3a", "3b", "4a", "4b", "4c", "4d", "4e", "5a", "5b")
# The two that timm lacks: their constructor's arguments, and their layers, the headline last.
_TORCHVISION: dict[str, tuple[dict[str, bool], dict[str, str]]] = {
    "alexnet": (
        {},
        {
            "pool1": "features.2",
            "pool2": "features.5",
            "conv3": "features.7",
            "conv4": "features.9",
            "pool5": "features.12",
            "fc6": "classifier.2",
            "fc7": "classifier.5",
        },
    ),
    "googlenet": (
        {"transform_input": True, "aux_logits": False, "init_weights": False},
        {
            "pool1": "maxpool1",
            "pool2": "maxpool2",
            **{f"inception{block}": f"inception{block}" for block in _INCEPTIONS},
            PENULTIMATE: "avgpool",
        },
    ),
}


def named(name: str) -> Backbone:
    """A short name, a timm name, or either with a checkpoint: `resnet50:weights.safetensors`."""
    check_name_if_serving(name)
    if name.startswith(("hf-hub:", "local-dir:")):
        return _timm_backbone(timm.create_model(name, pretrained=True), name, pretrained=True)
    base, separator, checkpoint = name.partition(":")
    base = SHORT_NAMES.get(base.lower(), base)
    if base not in _TORCHVISION and not timm.is_model(base):
        known = [*SHORT_NAMES, *timm.list_models(), *timm.list_pretrained()]
        nearest = "".join(
            f' The nearest is "{n}".' for n in difflib.get_close_matches(base, known, 1)
        )
        raise ModelError(f'There is no model "{name}".{nearest} `popout models` lists them.')
    state = _read_checkpoint(Path(checkpoint).expanduser()) if separator else None
    if base in _TORCHVISION:
        return _torchvision_backbone(base, state)
    if state is not None:
        return _timm_backbone(
            _restored(base, state), f"timm {base}, {checkpoint}", pretrained=False
        )
    module = _pretrained(base)
    source = "timm {architecture}.{tag}".format_map(module.pretrained_cfg)
    return _timm_backbone(module, source, pretrained=True)


def users_module(
    module: nn.Module, layers: Sequence[str], penultimate: str, **settings: Any
) -> Backbone:
    """A copy of the user's module, so that theirs keeps its device and its training mode."""
    return Backbone(
        module=copy.deepcopy(module).float(),
        source=f"{type(module).__module__}.{type(module).__qualname__}",
        paths={**{path: path for path in layers}, PENULTIMATE: penultimate},
        users_code=True,
        **settings,
    )


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise ModelError(f"The checkpoint {path} is not a file.")
    try:
        state: dict[str, Tensor] = timm.models.load_state_dict(str(path), weights_only=True)
    except Exception as error:  # Each format has its own ways to be unreadable.
        raise ModelError(
            f"The checkpoint {path} is corrupt, or holds Python objects, which Popout does not "
            "run. Save the state_dict alone, as .safetensors or with torch.save."
        ) from error
    return state


def _restored(name: str, state: Mapping[str, Tensor]) -> Any:
    """The architecture with the checkpoint's weights, and a head of the checkpoint's size."""
    heads = timm.models.get_pretrained_cfg(name).classifier
    head = state.get(f"{heads if isinstance(heads, str) else heads[0]}.weight")
    module = timm.create_model(name, num_classes=0 if head is None else len(head))
    _fill(module, state, name)
    return module


def _fill(module: nn.Module, state: Mapping[str, Tensor], name: str) -> None:
    missing, unexpected = module.load_state_dict(state, strict=False)
    if missing or unexpected:
        raise ModelError(
            f"The checkpoint does not fit {name}: {len(missing)} weights are missing and "
            f'{len(unexpected)} are left over, such as "{[*missing, *unexpected][0]}".'
        )


def _pretrained(name: str) -> Any:
    if name not in timm.list_pretrained() and not timm.is_model_pretrained(name):
        tagged = timm.list_pretrained(name.partition(".")[0] + ".*")
        offer = f"It has {', '.join(tagged)}." if tagged else f"Give your own as {name}:FILE."
        raise ModelError(f'timm has no weights for "{name}". {offer}')
    repository = timm.models.get_pretrained_cfg(name).hf_hub_id
    if repository:
        saved = hub.try_to_load_from_cache(repository, _WEIGHTS_FILE)
        if isinstance(saved, str):  # Weights that were downloaded before need no connection.
            overlay = {"file": saved, "custom_load": False}
            return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
        _require_hub(repository)
    return timm.create_model(name, pretrained=True)


def _require_hub(repository: str) -> None:
    """Ask once, because the download itself would retry for half a minute before it gave up."""
    try:
        hub.get_hf_file_metadata(
            hub.hf_hub_url(repository, _WEIGHTS_FILE), timeout=hub.constants.HF_HUB_ETAG_TIMEOUT
        )
    except EntryNotFoundError:
        return  # timm falls back on the older format, which it reads as plain tensors.
    except Exception as error:  # The hub passes its HTTP library's errors on.
        if isinstance(error, OfflineModeIsEnabled):
            cause = "HF_HUB_OFFLINE is set"
        elif isinstance(error, HfHubHTTPError):
            cause = f"Hugging Face answered {error.response.status_code}"
        else:
            cause = "there is no connection to Hugging Face"
        raise ModelError(
            f"The weights of {repository} are not on this machine, and could not be downloaded: "
            f"{cause}."
        ) from error


def _timm_backbone(module: Any, source: str, *, pretrained: bool) -> Backbone:
    config = module.pretrained_cfg
    if isinstance(module, timm.models.vgg.VGG):
        pools = [n for n, layer in enumerate(module.features) if isinstance(layer, nn.MaxPool2d)]
        paths = {f"pool{stage}": f"features.{n}" for stage, n in enumerate(pools, 1)}
        paths["fc6"], headline = "pre_logits.act1", "fc7"
    else:
        stages = (stage["module"] for stage in getattr(module, "feature_info", ()))
        present = dict(module.named_modules())
        paths, headline = {path: path for path in stages if path and path in present}, PENULTIMATE
    # Self-supervised DINO weights can come with a 1,000-way head that was never trained.
    untrained = pretrained and config.get("tag", "").endswith("dino")
    return Backbone(
        module=module,
        source=source,
        paths=paths,
        headline=headline,
        size_px=max(config["input_size"][1:]),
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
        imagenet=module.num_classes == 1000 and not untrained,
        classifier=module.get_classifier(),
        last_by_token=_last_by_token(module),
    )


def _last_by_token(module: Any) -> tuple[nn.Module, ...]:
    plain = timm.models.vision_transformer
    if type(module) is not plain.VisionTransformer or module.global_pool != "token":
        return ()
    last = module.blocks[-1]
    return (last.attn.proj, last.norm2) if type(last) is plain.Block else ()


def _torchvision_backbone(name: str, state: Mapping[str, Tensor] | None) -> Backbone:
    weights = torchvision.models.get_model_weights(name)["IMAGENET1K_V1"]
    source = f"torchvision {name}, {weights.name if state is None else 'from a checkpoint'}"
    if state is None:
        try:
            state = weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        except OSError as error:
            raise ModelError(
                f"The weights of {name} are not on this machine, and could not be downloaded from "
                f"{weights.url} ({error}). A copy of that file can be given as {name}:FILE."
            ) from error
    arguments, paths = _TORCHVISION[name]
    module = torchvision.models.get_model(name, **arguments)
    _fill(module, {key: state[key] for key in state if not key.startswith("aux")}, name)
    preprocessing = weights.transforms()
    return Backbone(
        module=module,
        source=source,
        paths=paths,
        headline=list(paths)[-1],
        size_px=preprocessing.crop_size[0],
        mean=tuple(preprocessing.mean),
        std=tuple(preprocessing.std),
        imagenet=True,
        classifier=[layer for layer in module.modules() if isinstance(layer, nn.Linear)][-1],
    )
