"""Every contrast of a design in every source of distances, as tables, figures and headlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence
from popout_analysis.search.predictions import OWN_METRIC, metric_text
from popout_analysis.search.structure import figures as map_figures
from popout_analysis.search.structure.scaling import maps
from popout_analysis.stats.arrays import Ints
from popout_analysis.stats.graphs import connected
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.contrasts import REPEATED, SYMMETRIC, ContrastPlan
from popout_analysis.symmetry.modulation import MIN_OBJECTS, Modulation, difference, modulation
from popout_analysis.symmetry.options import ContrastOptions
from popout_analysis.symmetry.sources import PEOPLE, Source
from popout_stimuli.sets import StimulusSet

_NAMES = {SYMMETRIC: "Symmetric objects", REPEATED: "Repeated parts"}
_SHOWN, _MAPPED = 6, 2  # sources in the bars, and in the maps
_CONTRASTS_SHOWN = 6
_CAPTION = (
    "pairs, mean and sd are of the pairs that the contrast names, and other_ of those with neither "
    "object of that kind. No pair shares a part. index is the difference of the two means over "
    "their sum. low, high and p are over objects, and permutation_p permutes them. The paper_ "
    "columns are the paper's bootstrap and rank-sum test, which take pairs as independent and so "
    "overstate the evidence."
)


@dataclass(frozen=True)
class Comparison:
    """`pairs` counts in the rows of `design.objects`, and the sources have a distance for each."""

    design: ContrastPlan
    pairs: Ints
    sources: Sequence[Source]
    found: Sequence[Modulation]
    metric: str

    @classmethod
    def of(
        cls, design: ContrastPlan, pairs: Ints, sources: Sequence[Source], options: ContrastOptions
    ) -> Comparison:
        if not sources:
            return cls(design, pairs, sources, [], options.metric)
        distances = np.column_stack([source.distances for source in sources])
        streams: dict[object, int] = {}
        found, bootstrap = [], options.intervals == "bootstrap"
        for number, contrast in enumerate(design.contrasts):
            # Equal objects get equal draws, which pairs the two orientations.
            rng = np.random.default_rng([options.seed, streams.setdefault(contrast.shapes, number)])
            found.append(
                modulation(contrast, distances, options.resamples, rng, bootstrap=bootstrap)
            )
        return cls(design, pairs, sources, found, options.metric)

    @cached_property
    def _shown(self) -> list[int]:
        """The contrasts in the headlines and figures: those with the most pairs of their kind."""
        largest = np.argsort([-len(one.special) for one in self.found], kind="stable")
        return sorted(largest[:_CONTRASTS_SHOWN].tolist())

    def between(self, one: int, other: int, name: str, title: str) -> Part:
        """How far the index of one source exceeds that of another, in each contrast."""
        rows = [
            {"contrast": m.contrast.kind, "objects": m.contrast.group}
            | difference(m, one, m, other)
            for m in self.found
        ]
        labels = {n: f"{rows[n]['contrast']}, {rows[n]['objects']}" for n in self._shown}
        return _differences(name, title, rows, labels)

    def result(self, stimuli: StimulusSet | None, unit: str = "dissimilarity") -> Part:
        """The contrasts' part of a report. `unit` is that of people's distances."""
        objects = Table(title="Objects", frame=self.design.objects, item_columns=("item",))
        known: dict[str, Any] = {"symmetric_objects": self.design.objects["symmetric"].sum()}
        if not self.found:
            return Part(
                summary={**known, "contrasts": [], "orientations": []},
                tables={"objects": objects},
                warnings=tuple(self.design.warnings),
            )
        tables = [self._labelled(one) for one in self.found]
        table = pd.concat(tables, ignore_index=True)
        drawn = pd.concat([tables[number] for number in self._shown], ignore_index=True)
        main = [source.label for source in self.sources if source.headline]
        cards, main = drawn[drawn["label"].isin(main)].dropna(subset="index"), main[:_SHOWN]
        shown, orientations = drawn[drawn["label"].isin(main)], self._orientations()
        units = {s.label: metric_text([self._metric(s)]) or unit for s in self.sources}
        plots = {
            "index": Plot(
                title="The modulation index",
                caption="With 95% intervals over objects.",
                draw=partial(figures.indices, drawn, metric_text(drawn["metric"])),
                size_in=(6.8, 1.4 + 0.13 * len(drawn) + 0.12 * len(self.sources)),
            ),
            "distances": Plot(
                title="Distances in each kind of pair",
                caption="Mean and standard deviation over pairs.",
                draw=partial(figures.distances, shown, units),
                size_in=(7.5, 0.6 + 2.6 * -(-len(main) // figures.panels_across(shown))),
            ),
        }
        frame = table.drop(columns="label")
        return Part(
            summary={**known, "contrasts": frame.to_dict("records"), **orientations.summary},
            headlines=tuple(map(_headline, cards.to_dict("records"))),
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
        return names.join(one.table).assign(
            metric=[self._metric(source) for source in self.sources],
            label=[source.label for source in self.sources],
        )

    def _metric(self, source: Source) -> str:
        if source.name == PEOPLE:
            return ""
        return OWN_METRIC if source.own_metric else self.metric

    def _orientations(self) -> Part:
        found = {(m.contrast.kind, m.contrast.set, m.contrast.orientation): m for m in self.found}
        rows = [
            {"contrast": kind, "set": name or "all", "source": source.name, "layer": source.layer}
            | difference(one, n, found[kind, name, "vertical"], n)
            for (kind, name, orientation), one in found.items()
            if orientation == "horizontal" and (kind, name, "vertical") in found
            for n, source in enumerate(self.sources)
        ]
        return _differences("orientations", "Horizontal less vertical objects", rows, {})

    def _maps(self, labels: list[str], stimuli: StimulusSet | None, unit: str) -> dict[str, Plot]:
        """Figure 5. Scaling is slow, so it waits until a figure is drawn."""
        names = list(self.design.objects["item"])
        group = connected(self.pairs, len(names))
        largest = np.argsort(-np.bincount(group), kind="stable")[: map_figures.MAPS_SHOWN]
        rows = np.isin(group[self.pairs[:, 0]], largest)

        def draw(source: Source, figure: Any) -> None:
            found = maps(self.pairs[rows], source.distances[rows], 2, np.random.default_rng(0))
            axis_unit = metric_text([self._metric(source)]) or unit
            map_figures.maps(found, names, axis_unit, stimuli, figure)

        size_in = map_figures.map_size_in(len(np.unique(group[self.pairs[rows, 0]])))
        return {
            f"map_{n}": Plot(title=f"Map: {s.label}", draw=partial(draw, s), size_in=size_in)
            for n, s in enumerate((s for s in self.sources if s.label in labels), 1)
        }

    def _caveats(self, table: pd.DataFrame) -> list[str]:
        caveats = []
        if len(bare := table[table["index"].notna() & table["low"].isna()]):
            (kind, group), *more = bare[["contrast", "objects"]].drop_duplicates().to_numpy()
            caveats.append(
                f'The contrast "{kind}" of {group} objects has no interval'
                + (f", nor have {len(more):,} more" if more else "")
                + f": that takes {MIN_OBJECTS} objects and {MIN_OBJECTS} pairs of each kind."
            )
        if len(self.found) > _CONTRASTS_SHOWN:
            caveats.append(
                f"The headlines and figures show the {_CONTRASTS_SHOWN} largest of the "
                f"{len(self.found):,} contrasts. The table has them all, and its p is not "
                "corrected for their number."
            )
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
    return evidence(row["low"], row["high"], ".3f", row["p"])


def _headline(row: Mapping[Any, Any]) -> Headline:
    objects = "" if row["objects"] == "all" else f" ({row['objects']})"
    return Headline(
        label=f"{_NAMES[row['contrast']]}: {row['label']}{objects}",
        value=f"index {row['index']:.3f}",
        detail=details(
            f"{row['mean']:#.4g} in {row['pairs']:,} pairs against {row['other_mean']:#.4g} in "
            f"{row['other_pairs']:,}",
            metric_text([row["metric"]]),
            _evidence(row),
        ),
    )


def _differences(
    name: str, title: str, rows: list[dict[str, Any]], labels: Mapping[int, str]
) -> Part:
    """The rows that `labels` names get a headline."""
    if not rows:
        return Part(summary={name: []})
    caption = "Differences in the index, with intervals and p over the objects."
    if "paper_p" in rows[0]:
        caption += " paper_p is the paper's rank-sum test on the symmetric pairs' distances."
    return Part(
        summary={name: rows},
        headlines=tuple(
            Headline(
                label=f"{title} ({label})",
                value=f"{rows[n]['difference']:+.3f}",
                detail=_evidence(rows[n]),
            )
            for n, label in labels.items()
            if np.isfinite(rows[n]["difference"])
        ),
        tables={name: Table(title=title, frame=pd.DataFrame(rows), caption=caption)},
    )
