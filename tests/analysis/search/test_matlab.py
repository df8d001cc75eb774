import io

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from popout import read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes
from tests.analysis.search.reading import read, values


def test_the_laboratorys_matlab_file_equals_its_trials_and_images(reference_data):
    folder = reference_data / "search/two-part"
    table = read_trials(folder / "L2_natunat.mat", "search")
    pd.testing.assert_frame_equal(table.frame, read_trials(folder, "search").frame, atol=1e-6)
    published = StimulusSet.from_folder(folder / "images")
    assert table.stimuli.names == published.names
    np.testing.assert_equal(
        *(np.asarray(one.picture("098.png")) for one in (table.stimuli, published))
    )


def l2(**fields):
    file = io.BytesIO()
    savemat(file, {"L2_str": {"img_pairs": [[1, 2]], **fields}}, do_compression=True)
    return read_trials(NamedBytes("L2.mat", file.getvalue()), "search")


def test_a_matlab_file_may_have_repeats_and_gaps():
    table = l2(RT=np.array([[[[1, 2], [3, np.nan]]]]))
    assert table.frame[["target", "rt_s"]].to_numpy().tolist() == [
        ["001.png", 1],
        ["001.png", 2],
        ["002.png", 3],
    ]


@pytest.mark.parametrize(
    ("fields", "targets"),
    [
        ({"RT": {"trial_wise": np.ones((1, 1, 2))}}, ["001.png", "002.png"]),
        ({"RT": np.ones((1, 1, 3))}, ["001.png"] * 3),
        ({"RT": np.ones((1, 1, 2)), "imgpairs": [[2, 1]]}, ["002.png"] * 2),
    ],
)
def test_the_laboratorys_other_layouts(fields, targets):
    table = l2(**fields)
    assert list(table.frame["target"]) == targets
    assert bool(table.warnings) == (len(set(targets)) == 1)


def test_a_bad_matlab_file_is_refused():
    with pytest.raises(InputError, match="RT is 2 x 2 x 3"):
        l2(RT=np.ones((2, 2, 3)))
    with pytest.raises(InputError, match=r"RT\(1,1,2\) is -1"):
        l2(RT=np.array([[[1, -1]]]))
    with pytest.raises(InputError, match="cannot be read as a MATLAB file"):
        read("not MATLAB" * 20, "L2.mat")


def matlab_73(fill):
    """As MATLAB writes it: HDF5 behind a header, with every array's dimensions reversed."""
    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512) as root:
        fill(root)
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM"
    return read_trials(NamedBytes("x.mat", header + file.getvalue()[128:]), "search")


def test_a_matlab_73_file_gives_its_times_and_images():
    def fill(root):
        root["L2_str/img_pairs"] = np.array([[1.0, 2]]).T
        root["L2_str/RT"] = np.array([[[1.0, 2], [3, 4]]]).T
        cells = [root.create_dataset(f"#refs#/{n}", data=np.full((2, 3), n).T).ref for n in (5, 9)]
        root.create_dataset("L2_str/images", data=[cells], dtype=h5py.ref_dtype)

    table = matlab_73(fill)
    assert table.frame[["participant", "target", "rt_s"]].to_numpy().tolist() == [
        ["s01", "001.png", 1],
        ["s01", "002.png", 2],
        ["s02", "001.png", 3],
        ["s02", "002.png", 4],
    ]
    picture = table.stimuli.picture("002.png")
    assert (picture.size, picture.getpixel((0, 0))) == ((3, 2), (9, 9, 9))


def test_a_small_matlab_73_file_that_stands_for_a_huge_array_is_refused():
    with pytest.raises(InputError, match="unpacked"):
        matlab_73(lambda root: root.create_dataset("L2_str/RT", (10**5, 10**5), "f8", chunks=True))


def test_meadows_files_give_each_persons_triangle():
    def mat(**variables):
        file = io.BytesIO()
        savemat(file, variables)
        return read_trials(NamedBytes("Meadows_1D.mat", file.getvalue()), "search")

    def fill(root):
        root["rdmutv"] = np.array([[1.0, 2, 4]]).T
        root["stimuli"] = np.array([[97, 32], [98, 32], [99, 99]], np.uint16).T
        root["stimuli"].attrs["MATLAB_class"] = np.bytes_("char")

    one = {("group", "ab"): 1, ("group", "acc"): 2, ("group", "bcc"): 4}
    assert values(mat(stimuli=["a", "b", "cc"], rdmutv=[[1.0, 2, 4]])) == one
    assert values(matlab_73(fill)) == one
    cells = np.array(["a", "b"], object)
    several = mat(stimuli_shy_fox=cells, rdmutv_shy_fox=1.0, stimuli_b=cells, rdmutv_b=2.0)
    assert values(several) == {("shy-fox", "ab"): 1, ("b", "ab"): 2}
    with pytest.raises(InputError, match="2 values, and 3 names"):
        mat(stimuli=["a", "b", "c"], rdmutv=[[1.0, 2]])
    with pytest.raises(InputError, match="writematrix"):
        mat(other=1.0)
