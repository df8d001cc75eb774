"""Tuning for spatial frequency (figure 7), and its modulation index (equation 6)."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.models.networks import Network
from popout_analysis.models.symmetry.scores import AXES_DEG
from popout_analysis.parts import Headline, Part, Plot, Table
from popout_analysis.provenance import stamped
from popout_analysis.result import Result, joined
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.inference import mean_and_se, rank_sum_p
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.modulation import modulation_index
from popout_analysis.symmetry.options import FrequencyOptions
from popout_analysis.symmetry.units import network_of, responses
from popout_stimuli.errors import LimitError

CYCLES_PER_PX = (0.06, 0.09, 0.17, 0.25, 0.33, 0.5)
_LOW = 3  # of the frequencies
_MAX_LAYER = 1_000_000


def gabors(size_px: int) -> NDArray[np.uint8]:
    """[frequency, orientation, y, x], at full contrast on mid-grey, in cosine phase.

    The envelope's deviation is a sixth of the side, which is our choice. The centre is on a pixel:
    between two, a grating of 0.5 cycles a pixel would be sampled only where it is zero.
    """
    y, x = np.indices((size_px, size_px)) - size_px // 2
    angles = np.radians(AXES_DEG)[:, None, None]
    across = x * np.sin(angles) + y * np.cos(angles)
    waves = np.cos(2 * np.pi * np.multiply.outer(CYCLES_PER_PX, across))
    envelope = np.exp(-(x**2 + y**2) / (2 * (size_px / 6) ** 2))
    return np.asarray(np.rint(127.5 * (1 + envelope * waves)), np.uint8)


def tuning(network: Network, layer: str | None = None, units: Sequence[int] = ()) -> Floats:
    """Each unit's mean response over the orientations, [unit, frequency]."""
    curves = []
    for orientations in gabors(network.size_px):
        found = responses(network, np.repeat(orientations[..., None], 3, axis=3), layer, units)
        if found.shape[1] > _MAX_LAYER:
            raise LimitError(
                f"{layer} has {found.shape[1]:,} units; the limit is {_MAX_LAYER:,}. Choose some."
            )
        curves.append(found.mean(axis=0, dtype=np.float64))
    return np.column_stack(curves)


def frequency_index(curves: Floats) -> Floats:
    """(high - low) / (high + low). It is NaN for a silent unit, and for a negative response."""
    low, high = curves[:, :_LOW].mean(axis=1), curves[:, _LOW:].mean(axis=1)
    return np.where((low < 0) | (high < 0), np.nan, modulation_index(high, low))


def spatial_frequency(model: str | Network, options: FrequencyOptions | None = None) -> Result:
    """The tuning curve and index of each unit of one layer."""
    network, options = network_of(model), options or FrequencyOptions()
    units = sorted(set(options.units))
    curves = tuning(network, options.layer, units)
    columns = [f"response_{frequency}" for frequency in CYCLES_PER_PX]
    table = pd.DataFrame({"unit": units or range(len(curves)), "index": frequency_index(curves)})
    table = table.join(pd.DataFrame(curves, columns=columns))
    own = Part(
        summary={"model": network.name, "layer": options.layer or network.headline},
        tables={"units": Table(title="Units", frame=table)},
        provenance={"models": {network.name: network.provenance}},
    )
    groups = {"chosen units" if units else "all units": np.arange(len(curves))}
    result = joined("Spatial frequency tuning", by_group(curves, groups, network.size_px), own)
    return stamped(result, "symmetry frequency", options, {})


def by_group(curves: Floats, groups: Mapping[str, Ints], size_px: int) -> Part:
    """The groups' mean curves and indices, with the paper's test between the first two."""
    index, rows, warnings = frequency_index(curves), [], []
    for name, units in groups.items():
        mean, sem = mean_and_se(index[units])
        silent, undefined = (~curves[units].any(axis=1)).sum(), np.isnan(index[units]).sum()
        counts = {"units": len(units), "silent": silent, "negative": undefined - silent}
        rows.append({"group": name, **counts, "index": mean, "sem": sem})
        reasons = {"are silent to every Gabor": silent, "respond below zero": undefined - silent}
        warnings += [
            f"Of {name}, {count:,} {reason}, and so have no frequency index."
            for reason, count in reasons.items()
            if count
        ]
    table = pd.DataFrame(rows)
    headlines = [
        Headline(
            label=f"Frequency index: {row['group']}",
            value=f"{row['index']:.3f}",
            detail=f"over {row['units'] - row['silent'] - row['negative']:,} responsive units",
        )
        for row in table.dropna(subset="index").to_dict("records")
    ]
    summary: dict[str, object] = {"groups": rows}
    caption = "A positive index is a preference for 0.25 cycles a pixel and above."
    if len(groups) > 1:
        summary["rank_sum_p"] = p = rank_sum_p(*(index[own] for own in list(groups.values())[:2]))
        if not np.isnan(p):
            caption += f" Between the first two groups, the rank-sum test gives p = {p:.2g}."
    draw = partial(figures.tuning, CYCLES_PER_PX, curves, index, groups)
    return Part(
        summary={"frequency": summary},
        headlines=tuple(headlines),
        tables={"frequency": Table(title="Spatial frequency", frame=table, caption=caption)},
        figures={
            "tuning": Plot(
                title="Tuning for spatial frequency",
                caption="Means and their standard errors over units.",
                draw=draw,
                size_in=(7.5, 3.2),
            ),
            "gabors": Plot(
                title="The Gabors",
                caption="The central 32 pixels of each.",
                draw=partial(figures.gabors, gabors(size_px), CYCLES_PER_PX, AXES_DEG),
                size_in=(5.6, 4.2),
            ),
        },
        warnings=tuple(warnings),
    )
