"""MATLAB files: the Arun laboratory's search times and images, and Meadows' arrangements."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout_analysis.reading.matlab import read_variables
from popout_analysis.reading.table import TrialTable, constant, renamed, stack
from popout_analysis.search import ready_made
from popout_stimuli import images
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables.sources import NamedBytes, NotATableError, check_shape


def read_matlab(file: NamedBytes) -> TrialTable:
    variables = read_variables(file, r"L2_str|stimuli(_\w+)?|rdmutv(_\w+)?")
    if isinstance(variables.get("L2_str"), dict):
        return _l2(file.name, variables["L2_str"])
    if people := [name.removeprefix("rdmutv") for name in variables if name.startswith("rdmutv")]:
        frame = stack([_meadows(file.name, variables, person) for person in people])
        return TrialTable(
            frame=frame,
            where=dict.fromkeys(
                {*frame["target"].unique(), *frame["distractor"].unique()}, file.name
            ),
            files=(file.name,),
            unnamed=people == [""],
            rank=ready_made.RANK,
        )
    raise NotATableError(
        f"{file.name} holds no structure called L2_str, nor Meadows' stimuli and rdmutv (its 1D "
        "download). Export trials as CSV with writetable, or a square matrix with writematrix."
    )


def _meadows(name: str, variables: dict[str, Any], person: str) -> pd.DataFrame:
    """`rdmutv` is the upper triangle, row by row. With several people, names end in theirs."""
    values = _numbers(name, variables, f"rdmutv{person}").ravel()
    listed = variables.get(f"stimuli{person}")
    items = [str(np.squeeze(one)).strip() for one in listed] if isinstance(listed, list) else []
    if len(set(items)) * (len(items) - 1) != 2 * len(values) or np.isinf(values).any():
        raise InputError(
            f"{name}: rdmutv{person} must have a finite value or NaN for each pair of "
            f"stimuli{person}. There are {len(values):,} values, and {len(set(items))} names."
        )
    check_shape(name, len(values), 1)
    measured = ~np.isnan(values)
    first, second = (renamed(side[measured], items) for side in np.triu_indices(len(items), 1))
    who = person[1:].replace("_", "-") or ready_made.GROUP
    return pd.DataFrame(
        {
            "participant": constant(who, len(first)),
            "target": first.remove_unused_categories(),
            "distractor": second.remove_unused_categories(),
            "dissimilarity": values[measured],
            "correct": True,
        }
    )


def _l2(name: str, fields: dict[str, Any]) -> TrialTable:
    """Correct trials from `RT`, in seconds, and the pairs of images.

    Items are named by their number in `images`, as `001.png`, and participants as `s01`.
    """
    listed = "imgpairs" if "imgpairs" in fields else "img_pairs"
    pairs = np.atleast_2d(_numbers(name, fields, listed))
    nested = isinstance(fields.get("RT"), dict)
    timing = (fields["RT"], "trial_wise") if nested else (fields, "RT")
    rt_s = np.atleast_3d(_numbers(name, *timing))
    # The laboratory's template, with `imgpairs`, has repeats where its other files have AB and BA.
    directed = rt_s.shape[2] == 2 and (listed == "img_pairs" or rt_s.ndim == 4)
    if pairs.shape[1:] != (2,) or len(rt_s) != len(pairs) or rt_s.ndim > 3 + directed:
        raise InputError(
            f"{name}: RT is {_shape(rt_s)} and {listed} is {_shape(pairs)}. RT must be pairs "
            f"x participants, then 2 directions or repeats or both, and {listed} pairs x 2."
        )
    check_shape(name, rt_s.size, 1)
    pictures = list(fields.get("images", ()))
    last = len(pictures) or 1_000_000
    if not ((pairs >= 1) & (pairs <= last) & (pairs == pairs.round())).all():
        raise InputError(f"{name}: {listed} must hold image numbers from 1 to {last}.")
    if (bad := (rt_s <= 0) | np.isinf(rt_s)).any():
        at = ",".join(str(index + 1) for index in np.argwhere(bad)[0])
        raise InputError(f"{name}: RT({at}) is {rt_s[bad][0]:g}; it must be positive, or NaN.")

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
    files = {item: _png(name, item, one) for item, one in zip(names, pictures, strict=False)}
    missing = rt_s.size - len(frame)
    repeats = f"{name}: RT is read as repeats, with each pair's first image as the target."
    return TrialTable(
        frame=frame,
        where=dict.fromkeys(names, name),
        left_out={"no response time": missing} if missing else {},
        warnings=() if directed else (repeats,),
        stimuli=StimulusSet.from_files(files, place=name) if files else None,
        files=(name,),
        rank=1,
    )


def _numbers(name: str, fields: dict[str, Any], field: str) -> NDArray[np.float64]:
    values = fields.get(field)
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf" or not values.size:
        raise InputError(f"{name} needs a numeric field {field}; it has {', '.join(fields)}.")
    return np.asarray(values, dtype=np.float64)


def _png(file: str, name: str, pixels: Any) -> bytes:
    """MATLAB's images are bytes, logicals, or doubles from 0 to 1 or to 255."""
    shaped = isinstance(pixels, np.ndarray) and (pixels.ndim == 2 or pixels.shape[2:] == (3,))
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
