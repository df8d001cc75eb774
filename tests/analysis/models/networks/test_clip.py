import json

import numpy as np
import open_clip
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from popout_analysis.models.interface import ModelError
from popout_analysis.models.lookup import load_model
from popout_analysis.running import analyze
from tests.analysis.models.networks.small import all_pairs, as_input, noise_set

CATEGORIES, PROMPTS = ["cat", "school_bus", "oven"], ["a photo of a {}.", "a {}, drawn"]
CONFIG = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 32, "layers": 2, "width": 64, "patch_size": 16},
    "text_cfg": {"context_length": 16, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 1},
}


@pytest.fixture
def reference(tmp_path, monkeypatch):
    """A small model in open_clip's registry, whose tag asks for QuickGELU as OpenAI's does."""
    torch.manual_seed(0)
    module = open_clip.CLIP(**CONFIG, quick_gelu=True).eval()
    save_file(module.state_dict(), file := tmp_path / "weights.safetensors")
    tag = {"file": str(file), "quick_gelu": True, "mean": (0.4,) * 3, "std": (0.3,) * 3}
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "Small", CONFIG)
    monkeypatch.setitem(open_clip.pretrained._PRETRAINED, "Small", {"own": tag})
    return module


@torch.no_grad()
def test_scores_and_distances_are_those_of_open_clip_called_directly(reference):
    stimuli, model = noise_set(4), load_model("clip-Small.own", prompts=PROMPTS)
    images = reference.encode_image(as_input(stimuli, 32, (0.4,) * 3, (0.3,) * 3))
    weights = open_clip.build_zero_shot_classifier(
        reference, open_clip.get_tokenizer("Small"), ["cat", "school bus", "oven"], PROMPTS
    )
    expected = (torch.nn.functional.normalize(images) @ weights).numpy()
    assert model.category_scores(stimuli, CATEGORIES) == pytest.approx(expected, abs=1e-5)
    asked = json.loads(model.provenance["prompts"])
    assert asked["school_bus"] == ["a photo of a school bus.", "a school bus, drawn"]
    found = model.distances(stimuli, all_pairs(4))
    assert list(found.layers) == ["resblocks.0", "resblocks.1", "embedding"]
    assert found.layers["embedding"] == pytest.approx(np.array(torch.pdist(images).tolist()), 1e-3)


@pytest.mark.parametrize(
    ("name", "prompt", "cause"),
    [
        ("clip-ViT-B-32.opnai", "{}", 'The nearest is "clip-ViT-B-32.openai"'),
        ("clip", "a photo", 'The prompt "a photo" needs'),
    ],
)
def test_a_slip_is_explained_before_anything_is_downloaded(name, prompt, cause):
    with pytest.raises(ModelError, match=cause):
        load_model(name, prompts=[prompt]).category_scores(noise_set(1), CATEGORIES)


def test_recognition_takes_its_answers_and_records_the_prompts(reference):
    stimuli = noise_set(6)
    items = pd.DataFrame({"item": stimuli.names, "category": CATEGORIES * 2})
    result = analyze(
        "recognition", images=stimuli, items=items, models="clip-Small.own", prompts="{}!"
    )
    scores = load_model("clip-Small.own", prompts=["{}!"]).category_scores(stimuli, CATEGORIES)
    trials = result.tables["model_trials"].frame.set_index("item").loc[list(stimuli.names)]
    assert trials["response"].tolist() == [CATEGORIES[best] for best in scores.argmax(axis=1)]
    assert "school bus!" in result.provenance["models"]["clip-Small.own"]["prompts"]
