import numpy as np
import pytest
from PIL import Image

from popout_stimuli import images
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import StimulusSet
from tests.stimuli.image_samples import saved

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def loaded(data, **settings):
    return np.asarray(StimulusSet.from_files({"a.png": data}, **settings).picture("a.png"))


def square_on_clear(colour):
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    image.paste((*colour, 255), (2, 2, 6, 6))
    return image


@pytest.mark.parametrize(("shape", "ground"), [(BLACK, WHITE), (WHITE, BLACK)])
def test_a_shape_on_a_transparent_ground_stays_visible(shape, ground):
    pixels = loaded(saved(square_on_clear(shape)))
    assert (tuple(pixels[4, 4]), tuple(pixels[0, 0])) == (shape, ground)


def test_half_transparency_blends_with_the_chosen_background():
    pixels = loaded(saved(Image.new("RGBA", (2, 2), (200, 0, 0, 128))), background=(0, 0, 100))
    assert tuple(pixels[0, 0]) == (100, 0, 50)


def test_a_palettes_transparent_entry_becomes_background():
    image = Image.new("P", (4, 4), 0)
    image.putpalette([0, 0, 0, 255, 0, 0])
    image.putpixel((1, 1), 1)
    pixels = loaded(saved(image, transparency=0), background=(0, 255, 0))
    assert (tuple(pixels[1, 1]), tuple(pixels[0, 0])) == ((255, 0, 0), (0, 255, 0))


def test_sixteen_bit_greys_are_scaled_and_keep_their_transparency():
    image = Image.fromarray(np.array([[0, 257 * 100, 65_535]], dtype=np.uint16))
    assert loaded(saved(image))[0, :, 0].tolist() == [0, 100, 255]
    assert loaded(saved(image, transparency=0), background=(9, 9, 9))[0, 0, 0] == 9


def test_exif_rotation_is_applied():
    image = Image.new("RGB", (4, 2))
    image.putpixel((0, 0), WHITE)
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    pixels = loaded(saved(image, exif=exif))
    assert pixels.shape == (4, 2, 3)
    assert tuple(pixels[0, 1]) == WHITE


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_wide_image_is_padded_and_not_cropped(mode):
    pixels = np.asarray(images.square(Image.new(mode, (8, 4), "white"), 8, (7, 7, 7)))
    assert pixels[:, 0, 0].tolist() == [7, 7, 255, 255, 255, 255, 7, 7]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<svg xmlns='http://www.w3.org/2000/svg'/>",
        saved(Image.effect_noise((64, 64), 50))[:900],
    ],
    ids=["empty", "svg", "truncated"],
)
def test_a_corrupt_image_is_named(data):
    with pytest.raises(InputError, match=r"dog\.png is corrupt"):
        images.decode(data, "dog.png")


def test_an_image_past_the_limit_is_refused_from_its_header():
    with pytest.raises(LimitError, match="9001 x 1 pixels"):
        images.decode(saved(Image.new("L", (9_001, 1))), "wide.png")


@pytest.mark.parametrize("text", ["Grey", "#808080", "808080", "128, 128,128", " rgb(128,128,128)"])
def test_a_colour_is_read_however_it_is_spelled(text):
    assert images.parse_colour(text) == (128, 128, 128)


@pytest.mark.parametrize("text", ["", "darkish", "300,0,0", "128"])
def test_what_is_no_colour_is_refused(text):
    with pytest.raises(InputError, match="is not a colour"):
        images.parse_colour(text)
