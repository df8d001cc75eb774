import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from popout_stimuli import ground, images
from popout_stimuli.decoding import memory
from popout_stimuli.errors import InputError
from tests.stimuli.image_samples import saved

LARGE = saved(Image.new("1", (2100, 2100)))
SMALL = saved(Image.new("L", (8, 8)))


def test_a_large_image_waits_for_room_and_a_small_one_does_not(monkeypatch):
    monkeypatch.setattr(memory, "_for_large", memory.Budget(2100**2))
    with ThreadPoolExecutor(2) as pool:
        with images.decoded(LARGE, "held") as held:
            large = pool.submit(images.decode, LARGE, "waiting")
            assert pool.submit(images.decode, SMALL, "small").result(30).size == (8, 8)
            with pytest.raises(TimeoutError):
                large.result(0.3)
        assert large.result(30).size == (2100, 2100)
    with pytest.raises(ValueError, match="closed"):
        held.load()


def test_room_is_shared_and_comes_back_after_an_error():
    budget, both = memory.Budget(10), threading.Barrier(2, timeout=30)

    def fail(pixels):
        with pytest.raises(InputError), budget.borrow(pixels):
            raise InputError(str(both.wait()))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fail, [4, 6]))
    with budget.borrow(99), budget.borrow(1):
        assert budget._free == 0


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_working_in_strips_gives_the_pixels_of_working_on_the_whole(mode):
    colour, rng = (9, 9, 9), np.random.default_rng(0)
    image = Image.new("RGBA", (1301, 1700), (*colour, 0))
    image.paste(Image.fromarray(rng.integers(256, size=(1500, 900, 4), dtype=np.uint8)), (100, 150))
    image = image.convert(mode)
    whole = Image.new("RGB", (1700, 1700), colour)
    whole.paste(images.flatten(image, colour), (199, 0))
    assert images.square(image, 224, colour) == whole.resize((224, 224), Image.Resampling.BILINEAR)

    box = ground.object_box(image, colour)
    assert box == (100 - 650, 150 - 850, 1000 - 650, 1650 - 850)
    cropped = whole.crop((299, 150, 1199, 1650))
    assert ground.crop(image, box, colour).tobytes() == cropped.tobytes()
    cropped.thumbnail((300, 300), Image.Resampling.BILINEAR)
    assert ground.crop(image, box, colour, within_px=300).tobytes() == cropped.tobytes()


def test_a_huge_box_is_shrunk_with_the_object_in_its_place():
    image = Image.new("L", (1000, 1000), 255)
    shrunk = ground.crop(image, (-500, -500, 7500, 3500), (0, 0, 0), within_px=80)
    assert shrunk.size == (80, 40)
    assert shrunk.point(lambda level: level > 127).getbbox() == (0, 0, 10, 10)
