import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from popout import ReadOptions, read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes

HEADER = "participant,target,distractor,rt_s\n"
TRIALS = HEADER + "007,a.png,b.png,0.5\nNA,b.png,a.png,1.25\n"


def read(text, name="t.csv", **options):
    return read_trials(NamedBytes(name, text.encode()), "search", ReadOptions(**options))


def times(column, cells, **options):
    rows = "".join(f"s;a;b;{cell}\n" for cell in cells)
    return list(read(f"participant;target;distractor;{column}\n{rows}", **options).frame["rt_s"])


def test_names_stay_as_written_and_each_item_knows_its_row():
    table = read(TRIALS)
    assert table.frame.to_numpy().tolist() == [
        ["007", "a.png", "b.png", 0.5, True],
        ["NA", "b.png", "a.png", 1.25, True],
    ]
    assert table.where == {"a.png": "t.csv, row 2", "b.png": "t.csv, row 2"}


def test_a_data_frame_reads_like_its_file():
    frame = pd.DataFrame(
        {"Subject": [7, 8], "Target": [1.0, 2.0], "Distractor": [2, 1], "RT (ms)": [500, 1250]}
    )
    assert read_trials(frame, "search").digest == read(HEADER + "8,2,1,1.25\n7,1,2,.5").digest


@pytest.mark.parametrize(
    ("column", "cells", "options"),
    [
        ("rt_s", ["0,5", "1,234"], {}),
        ("rt_s", ["5e-1", "1.234 s"], {}),
        ("RT (ms)", ["500", "1234"], {}),
        ("rt_ms", ["500.0", "1,234"], {}),
        ("rt_ms", ["500,0", "1.234,0"], {}),
        ("rt_ms", ["500", "1\xa0234"], {}),
        ("rt_ms", ["500", "1,234"], {"decimal": "point"}),
        ("rt_ms", ["500", "1.234"], {"decimal": "comma"}),
        ("rt", ["500", "1234"], {"rt_unit": "ms"}),
        ("latency", ["500", "1234"], {"columns": ["rt_ms=Latency"]}),
    ],
)
def test_times_are_read_as_they_were_meant(column, cells, options):
    assert times(column, cells, **options) == pytest.approx([0.5, 1.234])


@pytest.mark.parametrize(
    ("column", "cells", "options", "message"),
    [
        ("rt", ["500"], {}, "could be in seconds or in milliseconds"),
        ("rt_s", ["0.5"], {"rt_unit": "ms"}, "both in seconds and in milliseconds"),
        ("rt_s", ["850", "900"], {}, "median response takes 875 s"),
        ("rt_ms", ["500", "1,234"], {}, 'row 3: rt_ms "1,234" could have a decimal mark'),
        ("rt_ms", ["500", "1.234"], {}, 'row 3: rt_ms "1.234" could have a decimal mark'),
        ("rt_s", ["0.5", "0,6"], {}, 'row 3: rt_s "0,6" is written unlike'),
        ("rt_s", ["0.5", "-0.2"], {}, 'row 3: rt_s "-0.2" is negative'),
        ("rt_s", ["0"], {}, 'row 2: rt_s "0" is zero'),
        ("rt_s", ["inf"], {}, "not a finite number"),
        ("rt_s", ["500 ms"], {}, 'row 2: rt_s "500 ms" is not a number'),
        ("time", ["1"], {}, 'no column "rt_s". Its columns are: participant, target'),
        ("rt_s", [], {}, "t.csv has no trials"),
        ("rt_s", ["1"], {"columns": ["correct=hit"]}, 'no column "hit"'),
        ("rt_s", ["1"], {"columns": ["hit=correct"]}, 'have no column "hit"'),
        ("rt_s", ["1"], {"keep": ["target=z"]}, 'target is never "z", only "a"'),
    ],
)
def test_a_doubtful_time_is_never_guessed(column, cells, options, message):
    with pytest.raises(InputError, match=message):
        times(column, cells, **options)


def test_time_outs_stay_and_rows_without_meaning_are_counted_out():
    table = read(
        "participant,target,distractor,rt_s,correct,excluded\n"
        "s,a,b,1,TRUE,\ns,a,b,2,no,\ns,a,b,NA,0,\ns,a,b,,1,\ns,a,a,1,1,\nx,a,b,1,1,true\n"
    )
    assert list(table.frame["correct"]) == [True, False, False]
    np.testing.assert_equal(table.frame["rt_s"].to_numpy(), [1, 2, np.nan])
    assert table.left_out == {
        "excluded participant": 1,
        "the target is the distractor": 1,
        "no response time": 1,
    }
    assert "t.csv, row 5: no response time; left out." in table.warnings


def test_only_a_practice_row_may_have_no_items():
    text = "participant,target,distractor,rt_s,practice\ns,a,b,1,false\ns,,,0.3,true\n"
    assert read(text).left_out == {"motor baseline": 1}
    with pytest.raises(InputError, match="row 3: target is empty"):
        read(text.replace("true", "false"))


def test_a_folder_gives_its_trials_once_and_passes_over_its_other_files(tmp_path):
    files = {
        "one.csv": TRIALS,
        "copy of one.tsv": TRIALS.replace(",", "\t"),
        "more/two.csv": HEADER + "s3,a.png,b.png,2\n",
        "items.csv": "item,part\na.png,1\n",
        "notes.txt": "Ran well\nthough, as ever, late\n",
        "pairs.csv": "item_a,item_b,dissimilarity\na.png,b.png,1\n",
        "._one.csv": "\0",
    }
    (tmp_path / "more").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    table = read_trials(tmp_path, "search")
    assert sorted(table.frame["participant"]) == ["007", "NA", "s3"]
    assert any("they count once" in line for line in table.warnings)
    assert any("not read as trials: notes.txt, pairs.csv" in line for line in table.warnings)

    (tmp_path / "three.csv").write_text("participant,target,rt_s\ns4,a.png,1\n")
    with pytest.raises(InputError, match=r'three\.csv has no column "distractor"'):
        read_trials(tmp_path, "search")


def test_each_jatos_result_is_a_participant_and_its_times_are_milliseconds():
    screen = {"trial_type": "instructions", "time_elapsed": 1, "rt": 9000}
    trial = screen | {"trial_type": "search", "odd": "a", "rest": "b", "rt": 750}
    result = json.dumps([screen, trial], separators=(",", ":"))
    table = read(
        f"Consent given.\n{result}\nConsent given.{result}",
        "jatos.txt",
        columns=["target=odd", "distractor=rest"],
    )
    assert table.frame[["participant", "rt_s"]].to_numpy().tolist() == [
        ["jatos-001", 0.75],
        ["jatos-002", 0.75],
    ]
    assert table.left_out == {"not a trial": 2}


def test_files_of_one_name_are_not_taken_for_one_participant():
    files = [
        NamedBytes(f"{n}/data.csv", f"target,distractor,rt_s\na,b,{n}".encode()) for n in (1, 2)
    ]
    with pytest.raises(InputError, match='would both be participant "data"'):
        read_trials(files, "search", ReadOptions(columns=["participant=file"]))


def test_psychopy_scores_a_trial_beside_its_time():
    text = "participant,target,distractor,key.rt,key.corr,psychopyVersion\n"
    table = read(text + "s,a,b,[0.5],1,3\ns,a,b,0.7,0,3\ns,,,,,3\n", columns=["rt=key.rt"])
    assert table.frame[["rt_s", "correct"]].to_numpy().tolist() == [[0.5, True], [0.7, False]]


@pytest.mark.parametrize(
    ("column", "cells", "options"),
    [
        ("error", "0 1", {}),
        ("error", "0 1", {"columns": ["correct=error"]}),
        ("Is Error", "FALSE TRUE", {}),
        ("incorrect", " 1", {}),
        ("isCorrect", "true false", {}),
        ("error", "correct error", {}),
        ("correct", "1.00 .00", {}),
        ("correct", "1,00 ,00", {}),
    ],
)
def test_a_wrong_trial_is_known_however_it_is_marked(column, cells, options):
    rows = "".join(f"s;a;b;1;{cell}\n" for cell in cells.split(" "))
    table = read(f"participant;target;distractor;rt_s;{column}\n{rows}", **options)
    assert list(table.frame["correct"]) == [True, False]


def test_an_error_in_degrees_scores_nothing_but_is_pointed_out():
    text = "participant,target,distractor,rt_s,error\ns,a,b,1,0.00\ns,a,b,2,12.5\n"
    assert list(read(text).frame["correct"]) == [True, True]
    assert '`keep="error=VALUE"`' in read(text).warnings[0]
    assert list(read(text, keep=["error=0"]).frame["rt_s"]) == [1]


def test_real_jatos_results(reference_data):
    options = ReadOptions(
        columns=["target=target_position", "distractor=set_size"], keep=["trial_type=p5vs_yn"]
    )
    frame = read_trials(reference_data / "other-tools/jspsych_jatos.txt", "search", options).frame
    assert (frame["participant"].nunique(), len(frame)) == (14, 264)
    assert frame["rt_s"][0] == pytest.approx(8.739008)


def test_real_psychopy_results(reference_data):
    options = ReadOptions(
        columns=["target=ImageFile", "distractor=colour", "rt=buttonBox_12.rt"],
        keep=["trials.thisN!="],
    )
    frame = read_trials(reference_data / "other-tools/psychopy.csv", "search", options).frame
    assert (len(frame), set(frame["participant"])) == (1600, {"06"})
    assert frame["rt_s"].median() == pytest.approx(0.620, abs=5e-4)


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


def test_a_zero_time_is_a_time_out_on_a_trial_that_is_not_correct():
    rows = "s,a,b,0,0\ns,a,b,0,\ns,a,b,800,hit\ns,a,b,900,error\ns,a,b,0,1\n"
    frame = read("participant,target,distractor,rt_ms,correct\n" + rows).frame
    np.testing.assert_equal(frame["rt_s"].to_numpy(), [np.nan, np.nan, 0.8, 0.9, 0])
    assert list(frame["correct"]) == [False, False, True, False, True]


def test_a_bad_matlab_file_is_refused():
    with pytest.raises(InputError, match="RT is 2 x 2 x 3"):
        l2(RT=np.ones((2, 2, 3)))
    with pytest.raises(InputError, match=r"RT\(1,1,2\) is -1"):
        l2(RT=np.array([[[1, -1]]]))
    with pytest.raises(InputError, match="cannot be read as a MATLAB file"):
        read("not MATLAB" * 20, "L2.mat")


def values(table):
    rows = table.frame[["participant", "target", "distractor", "dissimilarity"]].to_numpy()
    return {(who, "".join(sorted(pair))): value for who, *pair, value in rows}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item_a,item_b,dissimilarity\na,b,1\na,c,2\nb,c,3\n", {}),
        ("item_a,item_b,similarity\na,a,7\na,b,6\na,c,5\nb,c,4\n", {}),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n", {}),
        ("item,a,b,c\nc,2,3,0\nb,1\na\n", {}),
        ("a,b,c\n0,1,2\n1,0,3\n2,3,0\n", {}),
        (",a,b,c\na,0,1,2\nb,0,0,3\nc,0,0,0\n", {}),
        (",a,b,c\nc,2,3,0\nb,1,0,0\na,0,0,0\n", {}),
        (",a,b,c\na,7,6,5\nb,0,7,4\nc,0,0,7\n", {"similarity": True}),
        ("item_a,item_b,distance\na,b,1\nb,a,0\na,c,2\nc,a,0\nb,c,3\nc,b,0\n", {}),
        ('"a"\t"b"\t"c"\n"a"\t0\t1\t2\n"b"\t1\t0\t3\n"c"\t2\t3\t0\n', {}),
        (",a,b,c\na,0,1,2\nb,-1,0,3\nc,-1,-1,0\n", {}),
        ("ROWTYPE_,VARNAME_,a,b,c\nPROX,a,0,1,2\nPROX,b,1,0,3\nPROX,c,2,3,0\n", {}),
        ("a b c\na 0 1 2\nb 1 0 3\nc 2 3 0\n", {}),
        (",a,b,c\na,7,6,5\nb,6,7,4\nc,5,4,7\n", {"similarity": True}),
    ],
)
def test_ready_made_dissimilarities(text, options):
    assert values(read(text, **options)) == {
        ("group", "ab"): 1,
        ("group", "ac"): 2,
        ("group", "bc"): 3,
    }


def test_matrices_of_participants_come_stacked_or_in_files():
    stacked = read("participant,item,a,b\nann,a,0,1\nann,b,1,0\nbob,a,0,2\nbob,b,2,0\n")
    files = [
        NamedBytes("ann.csv", b",a,b\na,0,1\nb,1,0"),
        NamedBytes("bob.csv", b",a,b\na,0,2\nb,2,0"),
    ]
    assert (
        values(stacked)
        == values(read_trials(files, "search"))
        == {("ann", "ab"): 1, ("bob", "ab"): 2}
    )


def test_similarities_are_not_taken_for_dissimilarities_nor_mixed_with_times():
    matrix = ",a,b\na,1,0.2\nb,0.2,1\n"
    with pytest.raises(InputError, match="look like similarities"):
        read(matrix)
    files = [NamedBytes("m.csv", matrix.encode()), NamedBytes("t.csv", TRIALS.encode())]
    with pytest.raises(InputError, match="different scales"):
        read_trials(files, "search", ReadOptions(similarity=True))


def test_a_true_zero_in_a_full_matrix_stays():
    table = read(",a,b,c\na,0,0,2\nb,1,0,3\nc,2,3,0\n")
    assert sorted(table.frame["dissimilarity"]) == [0, 1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    "text",
    [
        "0,3,1\n3,0,1\n1,1,0\n",
        "0,3,1\n0,0,1\n0,0,0\n",
        "0,0,0\n3,0,0\n1,1,0\n",
        "NaN;3,0;1,0\n3,0;NaN;1,0\n1,0;1,0;NaN\n",
        "NA,3,1\n,NA,1\n,,NA\n",
        "  0e+00  3e+00  1e+00\n  3e+00  0e+00  1e+00\n  1e+00  1e+00  0e+00\n",
        "0\n3,0\n1,1,0\n",
        "0\n3 0\n1 1 0\n",
        '"","V1","V2","V3"\n"1",0,3,1\n"2",3,0,1\n"3",1,1,0\n',
        "1,2,3\n0,3,1\n3,0,1\n1,1,0\n",
        ",1,2,3\n1,0,3,1\n2,3,0,1\n3,1,1,0\n",
    ],
)
def test_a_matrix_with_no_labels_has_its_items_numbered(text):
    assert values(read(text)) == {("group", "12"): 3, ("group", "13"): 1, ("group", "23"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n1,0,5\n2,5,0\n",
        "0,10,20,30\n10,0,5,6\n20,5,0,7\n30,6,7,0\n",
        "NaN,3,8,9\n3,0,.5,.6\n8,.5,0,.7\n9,.6,.7,0\n",
        ",.3,.5\n.3,,.4\n.5,.4,\n",
    ],
)
def test_a_first_row_that_could_be_values_or_labels_is_refused(text):
    with pytest.raises(InputError, match="values or labels"):
        read(text)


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


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\nb,1,,\nc,2,4,\nd,3,5,6\n",
        ",b,c,d\na,1,2,3\nb,,4,5\nc,,,6\n",
        ",a,b,c,d\na,0,1,2,3\nb,99,0,4,5\nc,99,99,0,6\nd,99,99,99,0\n",
    ],
)
def test_a_triangle_may_lack_its_diagonal_or_face_any_filler(text):
    table = read(text)
    assert len(table.frame) == 6
    assert [value for _, value in sorted(values(table).items())] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("text", ["1,0,0\n2,3,0\n4,5,6\n", "1\n2,3\n4,5,6\n"])
def test_a_triangle_with_neither_labels_nor_diagonal_is_refused(text):
    with pytest.raises(InputError, match="diagonal"):
        read(text)


def test_triangles_that_disagree_are_named():
    (warning,) = read(",a,b,c\na,0,1,2\nb,3,0,3\nc,2,9,0\n").warnings
    assert "have both 3 and 9" in warning
    assert read(",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\n").warnings == ()


def test_one_person_in_another_unit_is_refused_and_a_wild_time_is_named():
    with pytest.raises(InputError, match='response of "slow" takes 900 s'):
        read(TRIALS + "slow,a,b,900\n")
    (warning,) = read(HEADER + "s,a,b,1\ns,a,b,99.999\ns,a,b,2\n").warnings
    assert "row 3: a correct answer takes 99.999 s" in warning


def test_columns_and_filters_may_be_dictionaries():
    options = {"columns": {"rt_s": "latency"}, "keep": {"latency": [1, 3]}}
    assert times("latency", "123", **options) == [1, 3]
