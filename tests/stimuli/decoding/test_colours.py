import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from popout_stimuli import images
from popout_stimuli.errors import InputError
from tests.stimuli.image_samples import (
    BLACK_CYAN,
    LINEAR_BGR,
    LINEAR_GREY,
    png_with,
    saved,
    tiff,
    with_profile,
)

FORMATS = ["PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF"]
# By sRGB's formula, linear light of 30, 60, 100 and 200 in 255 is 96, 133, 168 and 229.
ORANGE = Image.new("RGB", (8, 8), (200, 60, 30))
SRGB_XY = struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
ADOBE_XY = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)


def first(data):
    return np.atleast_1d(images.decode(data, "a").getpixel((0, 0))).tolist()


def row(data):
    return np.asarray(images.decode(data, "a"))[0].tolist()


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_profile_is_applied_in_every_format(file_format):
    data = with_profile(ORANGE, file_format, LINEAR_BGR)
    assert first(data) == pytest.approx([96, 133, 229], abs=1)
    assert first(images.encode_png(images.decode(data, "a"))) == first(data)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize(
    ("image", "profile", "expected"),
    [
        (Image.new("RGBA", (1, 1), (200, 60, 30, 77)), LINEAR_BGR, [96, 133, 229, 77]),
        (ORANGE.quantize(), LINEAR_BGR, [96, 133, 229]),
        (Image.new("L", (1, 1), 100), LINEAR_GREY, [168]),
        (Image.new("L", (1, 1), 100), LINEAR_BGR, [168]),
        (Image.new("LA", (1, 1), (100, 77)), LINEAR_GREY, [168, 168, 168, 77]),
        (Image.new("I;16", (1, 1), 25_700), LINEAR_GREY, [168]),
        (Image.new("I;16", (1, 1), 100), LINEAR_GREY, [5]),  # 255 x 12.92 x 100 / 65,535
    ],
    ids=["alpha", "palette", "grey", "grey in RGB", "grey and alpha", "16-bit", "16-bit shadow"],
)
def test_a_profile_is_applied_in_every_mode(file_format, image, profile, expected):
    assert first(with_profile(image, file_format, profile)) == expected


@pytest.mark.parametrize("file_format", ["JPEG", "TIFF"])
def test_inks_look_as_their_profile_says(file_format):
    data = with_profile(Image.new("CMYK", (8, 8), (128, 0, 0, 0)), file_format, BLACK_CYAN)
    assert first(data) == pytest.approx([118] * 3, abs=2)  # L* of 49.8


def test_a_profile_of_srgb_changes_no_value():
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(
        images.decode(saved(Image.fromarray(noise), icc_profile=profile), ""), noise
    )


@pytest.mark.parametrize("profile", [LINEAR_GREY, BLACK_CYAN], ids=["grey", "CMYK"])
def test_a_profile_left_over_from_another_mode_is_passed_over(profile):
    assert first(with_profile(ORANGE, "PNG", profile)) == [200, 60, 30]


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [  # The changed values are those that Chromium shows.
        ({"gAMA": (100_000).to_bytes(4)}, [229, 133, 96]),
        ({"gAMA": (45_455).to_bytes(4), "cHRM": ADOBE_XY}, [231, 57, 21]),
        ({"cICP": bytes([12, 13, 0, 1])}, [217, 42, 0]),
        ({"gAMA": (45_455).to_bytes(4)}, [200, 60, 30]),
        ({"gAMA": (45_455).to_bytes(4), "cHRM": SRGB_XY}, [200, 60, 30]),
        ({"gAMA": (100_000).to_bytes(4), "sRGB": b"\0"}, [200, 60, 30]),
        ({"gAMA": (55_556).to_bytes(4), "icc_profile": LINEAR_BGR}, [96, 133, 229]),
        ({"cICP": bytes([1, 13, 0, 1]), "icc_profile": LINEAR_BGR}, [200, 60, 30]),
    ],
)
def test_a_pngs_colour_chunks_count_in_the_standards_order(chunks, expected):
    assert first(png_with(ORANGE, **chunks)) == expected


@pytest.mark.parametrize(
    "data",
    [
        *(with_profile(ORANGE, kind, LINEAR_BGR[:200]) for kind in FORMATS),
        with_profile(ORANGE, "PNG", b"no profile"),
        with_profile(ORANGE, "JPEG", LINEAR_BGR).replace(b"PROFILE\0\1\1", b"PROFILE\0\1\2"),
        png_with(ORANGE, cICP=bytes([9, 16, 0, 1])),
        png_with(ORANGE, gAMA=(100_000).to_bytes(4), cHRM=bytes(32)),
    ],
    ids=[*FORMATS, "text", "part missing", "HDR", "no primaries"],
)
def test_a_profile_that_cannot_be_used_is_named(data):
    for read in (images.decode, images.checksums_hold):
        with pytest.raises(InputError, match=r"dog\.png has a colour profile that cannot be used"):
            read(data, "dog.png")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("kind", "top"), [("u1", 255), ("u2", 65_535), ("i2", 32_767), ("f4", 1)])
def test_a_tiffs_greys_run_from_the_black_to_the_white_that_it_states(order, kind, top):
    values = (np.array([0, 0.2, 1]) * top).astype(kind)
    assert row(tiff(values, order=order)) == [0, 51, 255]
    assert row(tiff(values, order=order, photometric=0)) == [255, 204, 0]


def test_twelve_bit_white_is_white():
    assert row(tiff(np.uint16([0, 819, 4095, 4095]), bits=12)) == [0, 51, 255, 255]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tiff(np.int32([0, 255])), "its white is unknown"),
        (tiff(np.int8([-5, 5])), "outside 0 to 127"),
        (tiff(np.uint16([0, 255]), planar=2), "separate planes"),
        (tiff(np.float64([0, 1])), "a kind of TIFF that is not read"),
    ],
    ids=["32-bit", "negative", "planes", "64-bit"],
)
def test_a_tiff_that_would_be_misread_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        images.decode(data, "a.tif")


def test_raw_values_are_those_that_the_first_release_showed():
    plain = saved(ORANGE, "JPEG")
    assert images.as_raw_values(plain, "a") is plain
    for profile in (LINEAR_BGR, b"broken"):
        assert first(images.as_raw_values(with_profile(ORANGE, "PNG", profile), "a")) == [
            200,
            60,
            30,
        ]
    assert row(images.as_raw_values(tiff(np.uint16([0, 65_535]), photometric=0), "a")) == [0, 255]
