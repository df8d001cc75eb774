"""Image files and colour profiles whose right pixels can be worked out by hand."""

import io
import struct

import numpy as np
from PIL.PngImagePlugin import PngInfo

# The XYZ of sRGB's red, green and blue under D50, from the ICC's description of that space.
SRGB_XYZ = ((0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141))
D50 = (0.9642, 1, 0.8249)


def saved(image, file_format="PNG", **settings):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **settings)
    return buffer.getvalue()


def png_with(image, icc_profile=None, **chunks):
    info = PngInfo()
    for kind, content in chunks.items():
        info.add(kind.encode(), content)
    return saved(image, pnginfo=info, icc_profile=icc_profile)


def with_profile(image, file_format, profile):
    """Pillow writes none into BMP or GIF, so those are put together here."""
    if file_format == "BMP":
        data = saved(image, "BMP")
        header, pixels = bytearray(data[14:54].ljust(124, b"\0")), data[54:]
        header[0], header[56:60] = 124, b"DEBM"
        struct.pack_into("<II", header, 112, 124 + len(pixels), len(profile))
        return data[:10] + struct.pack("<I", 138) + header + pixels + profile
    if file_format == "GIF":
        data = saved(image, "GIF")
        start = 13 + 3 * 2 ** ((data[10] & 7) + 1)
        blocks = [profile[at : at + 255] for at in range(0, len(profile), 255)]
        extension = b"\x21\xff\x0bICCRGBG1012" + b"".join(bytes([len(b)]) + b for b in blocks)
        return data[:start] + extension + b"\0" + data[start:]
    return saved(
        image, file_format, icc_profile=profile, lossless=True, **_BEST.get(file_format, {})
    )


_BEST = {"JPEG": {"quality": 100}}


def _fixed(*values):
    return np.rint(np.multiply(values, 65_536)).astype(">i4").tobytes()


def _profile(spaces, tags):
    start, table, body = 132 + 12 * len(tags), b"", b""
    for signature, tag in tags.items():
        table += signature + struct.pack(">II", start + len(body), len(tag))
        body += tag + bytes(-len(tag) % 4)
    header = struct.pack(">I4xI", start + len(body), 0x02100000) + spaces + bytes(12) + b"acsp"
    return (
        (header + bytes(28) + _fixed(*D50)).ljust(128, b"\0") + len(tags).to_bytes(4) + table + body
    )


_LINEAR = b"curv" + bytes(8)
LINEAR_GREY = _profile(b"mntrGRAYXYZ ", {b"kTRC": _LINEAR})
# Linear light, with red in the third channel and blue in the first.
LINEAR_BGR = _profile(
    b"mntrRGB XYZ ",
    {
        f"{c}XYZ".encode(): b"XYZ " + bytes(4) + _fixed(*xyz)
        for c, xyz in zip("bgr", SRGB_XYZ, strict=True)
    }
    | {f"{c}TRC".encode(): _LINEAR for c in "rgb"},
)
# Inks of which only the first shows, and is black: L* falls evenly with it from 100 to 0.
BLACK_CYAN = _profile(
    b"prtrCMYKLab ",
    {
        b"A2B0": b"mft1"
        + bytes([0, 0, 0, 0, 4, 3, 2, 0])
        + _fixed(*np.eye(3).ravel())
        + 4 * bytes(range(256))
        + 8 * bytes([255, 128, 128])
        + 8 * bytes([0, 128, 128])
        + 3 * bytes(range(256))
    },
)


def tiff(values, *, order="<", bits=None, photometric=1, planar=1):
    """An uncompressed row of greys, stored as the array's type says."""
    values = np.asarray(values)
    content = values.astype(values.dtype.newbyteorder(order)).tobytes()
    if bits == 12:
        content = bytes.fromhex("".join(f"{value:03x}" for value in values))
    tags = {256: len(values), 257: 1, 258: bits or 8 * values.itemsize, 259: 1, 262: photometric}
    tags |= {273: 8, 279: len(content), 284: planar, 339: 1 + "uif".index(values.dtype.kind)}
    entries = b"".join(struct.pack(f"{order}HHIH2x", t, 3, 1, value) for t, value in tags.items())
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(content))
    return head + content + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)
