import subprocess
import sys

import pytest

from popout.cli import main
from popout_analysis.models.interface import ModelError
from popout_analysis.models.lookup import GROUPS, expand_groups
from popout_analysis.models.networks import SHORT_NAMES
from popout_analysis.models.remote_names import check_remote_name

EVERY_NAME = [*SHORT_NAMES, *GROUPS["classical"], *GROUPS["catalogue"]]


def test_groups_expand_in_order_without_repeats():
    expanded = expand_groups(["hog", "classical", "vgg16"])
    assert (expanded[0], expanded[-1]) == ("hog", "vgg16")
    assert sorted(expanded[:-1]) == sorted(GROUPS["classical"])


@pytest.mark.parametrize(
    "name",
    [
        "resnet50:weights.pth",
        "hf-hub:owner/model",
        "local-dir:models",
        "../model",
        "a/b",
        "vgg16\n",
        "",
    ],
)
def test_a_remote_name_cannot_point_at_a_file_or_an_address(name):
    with pytest.raises(ModelError, match="is not a model name"):
        check_remote_name(name)


def test_every_listed_model_is_a_valid_remote_name(capsys):
    assert main(["models"]) == 0
    listed = capsys.readouterr().out.split()
    for name in EVERY_NAME:
        check_remote_name(name)
        assert name in listed


def test_making_a_model_does_not_import_torch():
    script = (
        "import sys; from popout_analysis.models.lookup import load_model; "
        "load_model('vgg16'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
