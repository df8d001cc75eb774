import numpy as np
import pytest

from popout_analysis.models.networks import Network, cache
from popout_analysis.models.networks.backbone import Backbone
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks import small
from tests.analysis.models.networks.small import noise_files, noise_set, png


@pytest.fixture
def computed(monkeypatch):
    """The size of each batch that goes through a network."""
    sizes, forward = [], Backbone.forward
    monkeypatch.setattr(
        Backbone, "forward", lambda s, x, n: sizes.append(len(x)) or forward(s, x, n)
    )
    return sizes


def test_only_new_images_are_computed_whatever_they_are_called(tmp_path, computed):
    name = small.checkpoint(tmp_path)[1]
    before = Network(name, batch_size=8).features(noise_set(5))
    renamed = {f"new {item}": file for item, file in reversed(noise_files(6).items())}
    after = Network(name).features(StimulusSet.from_files(renamed))
    assert computed == [5, 1]
    np.testing.assert_array_equal(after[:0:-1], before)


def test_other_weights_in_the_same_file_are_computed_again(tmp_path):
    first, second = (
        Network(small.checkpoint(tmp_path, seed=n)[1]).features(noise_set(2)) for n in (0, 1)
    )
    assert not np.allclose(first, second)


def test_another_background_is_computed_again_only_where_it_shows(tmp_path, computed):
    network = Network(small.checkpoint(tmp_path)[1])
    files = noise_files(3) | {"wide.png": png(np.full((8, 16), 99, np.uint8))}
    black, white = (
        network.features(StimulusSet.from_files(files, background=(n,) * 3)) for n in (0, 255)
    )
    assert computed == [4, 1]
    assert (black == white).all(axis=1).tolist() == [True, True, True, False]


def test_the_cache_keeps_to_its_size_and_drops_the_longest_unused(monkeypatch, empty_cache):
    monkeypatch.setenv("POPOUT_CACHE_MB", "2")
    entries = {
        str(n): cache.Entry(b"x", "", np.full(4096, n, np.float32)) for n in range(50)
    }  # 0.8 MB

    def write(network):
        with cache.writing(network) as keep:
            for file, entry in entries.items():
                keep(file, entry)

    write("often used")
    for number in range(6):
        write(f"used once {number}")
        assert cache.read("often used", entries, str)["7"].features[0] == 7
    kept = [
        len(cache.read(name, entries, str)) for name in ("often used", "used once 0", "used once 5")
    ]
    assert kept == [50, 0, 50]
    assert sum(file.stat().st_size for file in empty_cache.iterdir()) < 2_500_000


def test_an_interrupted_run_keeps_what_it_had_computed(tmp_path, computed, monkeypatch):
    monkeypatch.setattr(cache, "_ENTRIES_AT_ONCE", 3)
    network, files = Network(small.checkpoint(tmp_path)[1], batch_size=4), noise_files(12)
    with pytest.raises(InputError, match="corrupt"):
        network.features(StimulusSet.from_files(files | {"bad.png": b"text"}))
    network.features(StimulusSet.from_files(noise_files(13)))
    assert computed == [4, 4, 4, 1]


def test_a_corrupt_cache_changes_no_result(tmp_path, empty_cache, caplog):
    network = Network(small.checkpoint(tmp_path)[1])
    expected = network.features(noise_set(3))
    (empty_cache / cache.FILE_NAME).write_bytes(b"not a database" * 100)
    np.testing.assert_array_equal(network.features(noise_set(3)), expected)
    assert "cannot be read" in caplog.text
