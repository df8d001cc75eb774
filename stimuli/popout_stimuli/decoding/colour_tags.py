"""The colour space that a file declares, in whichever way its format has, as an ICC profile."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

# x and y of white, red, green and blue, as in a PNG's cHRM chunk.
_SRGB_PRIMARIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
# A curve is g, a, b, c and d: light is (a x + b) ** g from x = d up, and c x below.
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)

# By their numbers in ITU-T H.273, which a PNG's cICP chunk gives. Video's curves are a display's.
_UNSPECIFIED = 2
_CICP_PRIMARIES = {
    1: _SRGB_PRIMARIES,
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_CICP_CURVES = {13: _SRGB_CURVE} | {
    number: (power, 1, 0, 0, 0)
    for number, power in {1: 2.4, 4: 2.2, 5: 2.8, 6: 2.4, 8: 1, 14: 2.4, 15: 2.4}.items()
}

_D50 = (0.9642, 1, 0.8249)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def profile_of(image: Image.Image, data: bytes) -> bytes | None:
    """None if the file declares nothing, or sRGB by name. A `ValueError` says what is wrong."""
    if image.format == "PNG":
        return _png_profile(image, data)
    if image.format == "BMP":
        return _bmp_profile(data)
    if image.format == "GIF":
        return _gif_profile(data)
    return _embedded(image)


def _embedded(image: Image.Image) -> bytes | None:
    profile = image.info.get("icc_profile", b"")
    if profile is None:  # Pillow's sign for a profile that it could not put together
        raise ValueError("it is damaged")
    return bytes(profile) or None


def _png_profile(image: Image.Image, data: bytes) -> bytes | None:
    """The chunks rank as in the PNG standard: cICP, iCCP, sRGB, and last gAMA with cHRM."""
    coded = dict(_png_chunks(data)).get(b"cICP")
    if coded and _UNSPECIFIED not in coded[:2]:
        primaries, curve, _, full_range = coded
        if primaries not in _CICP_PRIMARIES or curve not in _CICP_CURVES or not full_range:
            raise ValueError(f"its cICP chunk, {tuple(coded)}, is for HDR or video")
        return _matrix_profile(_CICP_PRIMARIES[primaries], _CICP_CURVES[curve])
    gamma = image.info.get("gamma")
    if (embedded := _embedded(image)) or "srgb" in image.info or not gamma:
        return embedded
    stated = image.info.get("chromaticity", _SRGB_PRIMARIES)
    # This is how programs write "sRGB" in these chunks. Taken at its word, it darkens shadows.
    if abs(2.2 * gamma - 1) < 0.05 and np.allclose(stated, _SRGB_PRIMARIES, atol=0.002):
        return None
    return _matrix_profile(stated, (1 / gamma, 1, 0, 0, 0))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kind and content of each chunk before the pixels. Pillow does not keep cICP."""
    start = 8
    while (kind := data[start + 4 : start + 8]) not in (b"IDAT", b""):
        end = start + 8 + int.from_bytes(data[start : start + 4])
        yield kind, data[start + 8 : end]
        start = end + 4


def _bmp_profile(data: bytes) -> bytes | None:
    """Only the 124-byte header of version 5 can point to one."""
    header = data[14:138]
    if header[:4] != struct.pack("<I", 124) or header[56:60] != b"DEBM":
        return None
    start, size = struct.unpack_from("<II", header, 112)
    return data[14 + start : 14 + start + size]


def _gif_profile(data: bytes) -> bytes | None:
    """An application extension, in blocks that each begin with their length."""
    _, found, rest = data.partition(b"\x21\xff\x0bICCRGBG1012")
    blocks, start = [], 0
    while start < len(rest) and (size := rest[start]):
        blocks.append(rest[start + 1 : start + 1 + size])
        start += 1 + size
    return b"".join(blocks) if found else None


def _matrix_profile(chromaticities: Sequence[float], curve: Sequence[float]) -> bytes:
    """The smallest ICC profile of an RGB space, with its white adapted to D50 as ICC requires."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    if y[0] <= 0:
        raise ValueError("its cHRM chunk has no white")
    columns = np.array([x, y, 1 - x - y])
    white, primaries = columns[:, 0] / y[0], columns[:, 1:]
    cones = _BRADFORD @ (primaries * np.linalg.solve(primaries, white))
    gains = (_BRADFORD @ _D50) / (_BRADFORD @ white)
    to_xyz = np.linalg.solve(_BRADFORD, gains[:, None] * cones)

    def fixed(values: Sequence[float]) -> bytes:
        return np.rint(np.multiply(values, 65_536)).astype(">i4").tobytes()

    tags = {}
    for channel, xyz in zip((b"r", b"g", b"b"), to_xyz.T, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(xyz)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed(curve)
    start, table, body = 132 + 12 * len(tags), b"", b""
    for signature, tag in tags.items():
        table += struct.pack(">4sII", signature, start + len(body), len(tag))
        body += tag
    header = struct.pack(
        ">I4xB3x12s12x4s28x12s48xI",
        *(start + len(body), 4, b"mntrRGB XYZ ", b"acsp", fixed(_D50), len(tags)),
    )
    return header + table + body
