import numpy as np
import pytest

from popout_stimuli.errors import InputError
from popout_stimuli.masks import noise_mask


@pytest.mark.parametrize("size_px", [128, 225])
def test_amplitude_falls_as_one_over_frequency_in_every_channel(size_px):
    mask = noise_mask(np.random.default_rng(0), size_px)
    cycles = np.hypot(*np.meshgrid(*[np.fft.fftfreq(size_px, 1 / size_px)] * 2))
    band = (cycles >= 1) & (cycles <= size_px / 2)
    for channel in np.moveaxis(mask, -1, 0):
        amplitude = np.abs(np.fft.fft2(channel))
        slope = np.polyfit(np.log(cycles[band]), np.log(amplitude[band]), 1)[0]
        assert slope == pytest.approx(-1, abs=0.02)


def test_a_mask_is_coloured_and_averages_to_mid_grey():
    mask = noise_mask(np.random.default_rng(1))
    assert mask.shape == (224, 224, 3)
    assert mask.mean(axis=(0, 1)) == pytest.approx(127.5, abs=0.5)
    assert np.abs(np.corrcoef(mask.reshape(-1, 3).T)[np.triu_indices(3, 1)]).max() < 0.3


def test_the_generator_alone_decides_the_mask():
    rng = np.random.default_rng(2)
    first, second = noise_mask(rng, 32), noise_mask(rng, 32)
    assert np.array_equal(first, noise_mask(np.random.default_rng(2), 32))
    assert not np.array_equal(first, second)


def test_an_absurd_size_is_refused():
    with pytest.raises(InputError, match="not 100000"):
        noise_mask(np.random.default_rng(0), 100_000)
