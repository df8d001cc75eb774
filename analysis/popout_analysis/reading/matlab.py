"""The Arun laboratory's `L2_str` MATLAB files: search times, with their images."""

import io
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout_analysis.reading.table import TrialTable
from popout_stimuli import images
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes, NotATableError
from popout_stimuli.tables.sources import check_bytes, check_shape

_HEADER_BYTES = 128
_COMPRESSED = 15


def read_l2(file: NamedBytes) -> TrialTable:
    """Correct trials from `RT`, in seconds, and the pairs of images.

    Items are named by their number in `images`, as `001.png`, and participants as `s01`.
    """
    fields = _load(file)
    listed = "imgpairs" if "imgpairs" in fields else "img_pairs"
    pairs = np.atleast_2d(_numbers(file.name, fields, listed))
    rt_s = np.atleast_3d(_numbers(file.name, fields, "RT"))
    # The laboratory's template, with `imgpairs`, has repeats where its other files have AB and BA.
    directed = rt_s.shape[2] == 2 and (listed == "img_pairs" or rt_s.ndim == 4)
    if pairs.shape[1:] != (2,) or len(rt_s) != len(pairs) or rt_s.ndim > 3 + directed:
        raise InputError(
            f"{file.name}: RT is {_shape(rt_s)} and {listed} is {_shape(pairs)}. RT must be pairs "
            f"x participants, then 2 directions or repeats or both, and {listed} pairs x 2."
        )
    check_shape(file.name, rt_s.size, 1)
    pictures = list(fields["images"].ravel()) if "images" in fields else []
    last = len(pictures) or 1_000_000
    if not ((pairs >= 1) & (pairs <= last) & (pairs == pairs.round())).all():
        raise InputError(f"{file.name}: {listed} must hold image numbers from 1 to {last}.")
    if (bad := (rt_s <= 0) | np.isinf(rt_s)).any():
        at = ",".join(str(index + 1) for index in np.argwhere(bad)[0])
        raise InputError(f"{file.name}: RT({at}) is {rt_s[bad][0]:g}; it must be positive, or NaN.")

    names = _numbered("{}.png", len(pictures) or int(pairs.max()), digits=3)
    by_participant = np.moveaxis(rt_s, 1, 0)
    participant, pair, direction, *_ = timed = np.nonzero(~np.isnan(by_participant))
    items, direction = pairs.astype(int) - 1, direction * directed
    columns = {
        "participant": (participant, _numbered("s{}", rt_s.shape[1], digits=2)),
        "target": (items[pair, direction], names),
        "distractor": (items[pair, 1 - direction], names),
    }
    frame = pd.DataFrame(
        {
            column: pd.Categorical.from_codes(codes, labels).remove_unused_categories()
            for column, (codes, labels) in columns.items()
        }
    ).assign(rt_s=by_participant[timed], correct=True)
    files = {name: _png(file.name, name, one) for name, one in zip(names, pictures, strict=False)}
    missing = rt_s.size - len(frame)
    repeats = f"{file.name}: RT is read as repeats, with each pair's first image as the target."
    return TrialTable(
        frame=frame,
        where=dict.fromkeys(names, file.name),
        left_out={"no response time": missing} if missing else {},
        warnings=() if directed else (repeats,),
        stimuli=StimulusSet.from_files(files, place=file.name) if files else None,
        files=(file.name,),
    )


def _load(file: NamedBytes) -> dict[str, Any]:
    from scipy.io import loadmat  # a third of a second that other formats need not wait

    try:
        check_bytes(f"{file.name}, unpacked,", _unpacked_size(file.data))
        found = loadmat(io.BytesIO(file.data), variable_names=["L2_str"]).get("L2_str")
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{file.name} is a MATLAB 7.3 file. Save it again with -v7.") from None
    except Exception as error:  # SciPy fails in many ways on a damaged file
        raise InputError(f"{file.name} cannot be read as a MATLAB file: {error}.") from None
    if found is None or not found.dtype.names or found.size != 1:
        raise NotATableError(f"{file.name} holds no structure called L2_str.")
    fields = {name: found.flat[0][name] for name in found.dtype.names}
    if "RT" in fields and fields["RT"].size and "trial_wise" in (fields["RT"].dtype.names or ()):
        fields["RT"] = fields["RT"].flat[0]["trial_wise"]
    return fields


def _unpacked_size(data: bytes) -> int:
    """Each variable's size stands in its first eight bytes, which are all that is unpacked."""
    order = "little" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else "big"
    total, at = 0, _HEADER_BYTES
    while at + 8 <= len(data):
        kind, size = (int.from_bytes(data[n : n + 4], order) for n in (at, at + 4))  # type: ignore[arg-type]
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(data[at + 8 : at + 1032], 8)
            total += int.from_bytes(tag[4:], order)  # type: ignore[arg-type]
        at += 8 + (size or len(data))
    return total


def _numbers(name: str, fields: dict[str, Any], field: str) -> NDArray[np.float64]:
    if field not in fields or fields[field].dtype.kind not in "iuf" or not fields[field].size:
        raise InputError(
            f"{name}: L2_str needs a numeric field {field}; it has {', '.join(fields)}."
        )
    return np.asarray(fields[field], dtype=np.float64)


def _png(file: str, name: str, pixels: Any) -> bytes:
    """MATLAB's images are bytes, logicals, or doubles from 0 to 1 or to 255."""
    shaped = np.ndim(pixels) == 2 or np.shape(pixels)[2:] == (3,)
    if not shaped or pixels.dtype.kind not in "biuf" or not pixels.size:
        raise InputError(f"{file}: {name} of L2_str.images is not a grey or RGB image.")
    scale = 255 if pixels.max() <= 1 else 1
    levels = np.nan_to_num(pixels.astype(np.float32) * scale).round().clip(0, 255)
    return images.encode_png(Image.fromarray(levels.astype(np.uint8)))


def _numbered(pattern: str, count: int, *, digits: int) -> pd.Index:
    width = max(digits, len(str(count)))
    return pd.Index([pattern.format(str(n).zfill(width)) for n in range(1, count + 1)], dtype="str")


def _shape(array: NDArray[np.float64]) -> str:
    return " x ".join(map(str, array.shape))
