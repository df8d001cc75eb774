"""A search study's dissimilarities, in the HDF5 layout that `rsatoolbox.rdm.load_rdm` reads."""

import io

import numpy as np

from popout.paradigms.exports import ToolOptions
from popout_analysis.analysis import Dataset
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
from popout_stimuli.errors import InputError, LimitError

# rsatoolbox holds every possible pair, measured or not, in 8 bytes.
MAX_VALUES = 50_000_000


def rdms(dataset: Dataset, options: ToolOptions) -> bytes:
    """The group's matrix, or one for each participant, with NaN where a pair was not measured."""
    import h5py

    trials, outliers, each_participant = dataset.trials, options.outliers, options.each_participant
    measured = measure(trials, MeasureOptions(outliers=outliers))
    cells, count = measured.trials, len(measured.items)
    if not len(measured.pairs):
        raise InputError("This study has no correct trials yet, so it has no dissimilarities.")
    names = cells.participants if each_participant else ("group",)
    possible = count * (count - 1) // 2
    if len(names) * possible > MAX_VALUES:
        raise LimitError(
            f"{len(names):,} matrices of {count:,} items are over the limit of {MAX_VALUES:,} "
            "values. Export the group's matrix alone, or an analysis's table of pairs."
        )
    low, high = np.sort(measured.pairs, axis=1).T
    place = low * (2 * count - low - 1) // 2 + high - low - 1  # in the upper triangle, by rows
    values = np.full((len(names), possible), np.nan)
    if each_participant:
        means = cells.cell_means()
        values[cells.cell_participant, place[cells.cell_pair]] = 1 / means if cells.timed else means
    else:
        values[0, place] = measured.dissimilarity

    file = io.BytesIO()
    with h5py.File(file, "w") as store:
        store.create_dataset("dissimilarities", data=values, compression="gzip", compression_opts=1)
        store.attrs["dissimilarity_measure"] = (
            "1 / search time (1/s)" if cells.timed else "as given"
        )
        simulated = "simulated" in trials and bool(trials["simulated"].any())
        store.create_group("descriptors").attrs.update(outliers=outliers, simulated=simulated)
        # As attributes, since rsatoolbox decodes text in datasets as ASCII.
        for group, key, labels in (
            ("rdm_descriptors", "participant", names),
            ("pattern_descriptors", "item", measured.items),
        ):
            descriptors = store.create_group(group, track_order=True)  # lifts a 64 kB limit
            descriptors["index"] = np.arange(len(labels))
            descriptors.attrs[key] = list(labels)
    return file.getvalue()
