"""Every contrast of a design in every source of distances, as tables, figures and headlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.result import Headline, Plot, Result, Table
from popout_analysis.stats.arrays import Ints
from popout_analysis.structure import figures as map_figures
from popout_analysis.structure.scaling import maps
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.contrasts import REPEATED, SYMMETRIC, Design
from popout_analysis.symmetry.modulation import MIN_OBJECTS, Modulation, difference, modulation
from popout_analysis.symmetry.options import ContrastOptions
from popout_analysis.symmetry.sources import PEOPLE, Source
from popout_stimuli.sets import StimulusSet

_NAMES = {SYMMETRIC: "Symmetric objects", REPEATED: "Repeated parts"}
_SHOWN, _MAPPED = 6, 2  # sources in the headlines and bars, and in the maps
_CAPTION = (
    "pairs, mean and sd are of the pairs that the contrast names, and other_ of those with neither "
    "object of that kind. No pair shares a part. index is the difference of the two means over "
    "their sum. low, high and p resample and permute objects. The paper_ columns are the paper's "
    "bootstrap and rank-sum test, which take pairs as independent and so overstate the evidence."
)


@dataclass(frozen=True)
class Comparison:
    """`pairs` counts in the rows of `design.objects`, and the sources have a distance for each."""

    design: Design
    pairs: Ints
    sources: Sequence[Source]
    found: Sequence[Modulation]

    @classmethod
    def of(
        cls, design: Design, pairs: Ints, sources: Sequence[Source], options: ContrastOptions
    ) -> "Comparison":
        if not sources:
            return cls(design, pairs, sources, [])
        distances = np.column_stack([source.distances for source in sources])
        shapes, found = [contrast.shapes for contrast in design.contrasts], []
        for contrast in design.contrasts:
            # Equal objects get equal draws, which pairs the two orientations.
            rng = np.random.default_rng([options.seed, shapes.index(contrast.shapes)])
            found.append(modulation(contrast, distances, options.resamples, rng))
        return cls(design, pairs, sources, found)

    def between(self, one: int, other: int, name: str, title: str) -> Result:
        """How far the index of one source exceeds that of another, in each contrast."""
        rows = [
            {"contrast": m.contrast.kind, "objects": m.contrast.group}
            | difference(m, one, m, other)
            for m in self.found
        ]
        return _differences(name, title, rows, "objects")

    def result(self, stimuli: StimulusSet | None, unit: str = "dissimilarity") -> Result:
        """The contrasts' part of a report. `unit` is that of people's distances."""
        objects = Table(title="Objects", frame=self.design.objects, item_columns=("item",))
        known: dict[str, Any] = {"symmetric_objects": self.design.objects["symmetric"].sum()}
        if not self.found:
            return Result(
                title="",
                summary={**known, "contrasts": [], "orientations": []},
                tables={"objects": objects},
                warnings=tuple(self.design.warnings),
            )
        table = pd.concat([self._labelled(one) for one in self.found], ignore_index=True)
        main = [source.label for source in self.sources if source.headline][:_SHOWN]
        shown, orientations = table[table["label"].isin(main)], self._orientations()
        plots = {
            "index": Plot(
                title="The modulation index",
                caption="With 95% intervals over objects.",
                draw=partial(figures.indices, table),
                size_in=(6.8, 1.4 + 0.13 * len(table) + 0.12 * len(self.sources)),
            ),
            "distances": Plot(
                title="Distances in each kind of pair",
                caption="Mean and standard deviation over pairs.",
                draw=partial(figures.distances, shown, {PEOPLE: unit}),
                size_in=(7.5, 0.6 + 2.6 * -(-len(main) // figures.PANELS_ACROSS)),
            ),
        }
        frame = table.drop(columns="label")
        return Result(
            title="",
            summary={**known, "contrasts": frame.to_dict("records"), **orientations.summary},
            headlines=tuple(map(_headline, shown.dropna(subset="index").to_dict("records"))),
            tables={
                "contrasts": Table(title="Contrasts", frame=frame, caption=_CAPTION),
                **orientations.tables,
                "objects": objects,
            },
            figures=plots | self._maps(main[:_MAPPED], stimuli, unit),
            warnings=(*self.design.warnings, *self._caveats(table)),
        )

    def _labelled(self, one: Modulation) -> pd.DataFrame:
        rows = [(one.contrast.kind, one.contrast.group, s.name, s.layer) for s in self.sources]
        names = pd.DataFrame(rows, columns=["contrast", "objects", "source", "layer"])
        return names.join(one.table).assign(label=[source.label for source in self.sources])

    def _orientations(self) -> Result:
        found = {(m.contrast.kind, m.contrast.set, m.contrast.orientation): m for m in self.found}
        rows = [
            {"contrast": kind, "set": name or "all", "source": source.name, "layer": source.layer}
            | difference(one, n, found[kind, name, "vertical"], n)
            for (kind, name, orientation), one in found.items()
            if orientation == "horizontal" and (kind, name, "vertical") in found
            for n, source in enumerate(self.sources)
        ]
        return _differences("orientations", "Horizontal less vertical objects", rows, "source")

    def _maps(self, labels: list[str], stimuli: StimulusSet | None, unit: str) -> dict[str, Plot]:
        """Figure 5. Scaling is slow, so it waits until a figure is drawn."""
        names = list(self.design.objects["item"])

        def draw(source: Source, figure: Any) -> None:
            found = maps(self.pairs, source.distances, 2, np.random.default_rng(0))
            axis_unit = unit if source.name == PEOPLE else "distance"
            map_figures.maps(found, names, axis_unit, stimuli, figure)

        size_in = map_figures.map_size_in(len({one.contrast.group for one in self.found}))
        return {
            f"map_{n}": Plot(title=f"Map: {s.label}", draw=partial(draw, s), size_in=size_in)
            for n, s in enumerate((s for s in self.sources if s.label in labels), 1)
        }

    def _caveats(self, table: pd.DataFrame) -> list[str]:
        caveats = [
            f'The contrast "{one.contrast.kind}" of {one.contrast.group} objects has no interval: '
            f"that takes {MIN_OBJECTS} objects of each kind."
            for one in self.found
            if not one.df
        ]
        if (table["contrast"] == REPEATED).any():
            caveats.append(
                'The contrast "repeated parts" is of objects whose two parts are the same. That is '
                "not symmetry: DD is no mirror image of itself."
            )
        return caveats + [
            f"{label} has no index: its distances are all zero, or missing."
            for label in table["label"][table["index"].isna()].unique()
        ]


def _evidence(row: Mapping[Any, Any]) -> str:
    """A row's interval and p, in words, as far as it has them."""
    words = [f"95% interval {row['low']:.3f} to {row['high']:.3f}"] * bool(np.isfinite(row["low"]))
    return "; ".join(words + [f"p = {row['p']:.2g}"] * bool(np.isfinite(row["p"])))


def _headline(row: Mapping[Any, Any]) -> Headline:
    objects = "" if row["objects"] == "all" else f" ({row['objects']})"
    return Headline(
        label=f"{_NAMES[row['contrast']]}: {row['label']}{objects}",
        value=f"index {row['index']:.3f}",
        detail=f"{row['mean']:#.4g} in {row['pairs']:,} pairs against {row['other_mean']:#.4g} in "
        f"{row['other_pairs']:,}; {_evidence(row)}",
    )


def _differences(name: str, title: str, rows: list[dict[str, Any]], key: str) -> Result:
    if not rows:
        return Result(title="", summary={name: []})
    caption = "Differences in the index, with intervals and p from resampling the objects."
    if "paper_p" in rows[0]:
        caption += " paper_p is the paper's rank-sum test on the symmetric pairs' distances."
    return Result(
        title="",
        summary={name: rows},
        headlines=tuple(
            Headline(
                label=f"{title} ({row[key]})",
                value=f"{row['difference']:+.3f}",
                detail=_evidence(row),
            )
            for row in rows
            if np.isfinite(row["difference"])
        ),
        tables={name: Table(title=title, frame=pd.DataFrame(rows), caption=caption)},
    )
