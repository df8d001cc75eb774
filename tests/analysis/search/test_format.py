import json

import numpy as np
import pandas as pd
import pytest

from popout import ReadOptions, read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes
from tests.analysis.search.reading import HEADER, TRIALS, read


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


def test_a_zero_time_is_a_time_out_on_a_trial_that_is_not_correct():
    rows = "s,a,b,0,0\ns,a,b,0,\ns,a,b,800,hit\ns,a,b,900,error\ns,a,b,0,1\n"
    frame = read("participant,target,distractor,rt_ms,correct\n" + rows).frame
    np.testing.assert_equal(frame["rt_s"].to_numpy(), [np.nan, np.nan, 0.8, 0.9, 0])
    assert list(frame["correct"]) == [False, False, True, False, True]


def test_one_person_in_another_unit_is_refused_and_a_wild_time_is_named():
    with pytest.raises(InputError, match='response of "slow" takes 900 s'):
        read(TRIALS + "slow,a,b,900\n")
    (warning,) = read(HEADER + "s,a,b,1\ns,a,b,99.999\ns,a,b,2\n").warnings
    assert "row 3: a correct answer takes 99.999 s" in warning


def test_columns_and_filters_may_be_dictionaries():
    options = {"columns": {"rt_s": "latency"}, "keep": {"latency": [1, 3]}}
    assert times("latency", "123", **options) == [1, 3]
