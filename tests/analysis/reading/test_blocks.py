import json
import re
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popout_analysis.reading import ReadOptions, TrialBlocks, blocks, read_blocks, read_trials
from popout_analysis.reading.table import Notes
from popout_stimuli.errors import InputError, PopoutError
from popout_stimuli.tables import NamedBytes, csv_bytes, read_table, spool, text
from popout_stimuli.tables.spool import Spool
from tests.analysis.reading.blocks import small_blocks
from tests.stimuli.tables.test_reading_tables import ROWS, SAVED_FORMS

HEADER = "participant;target;distractor;rt_ms\n"
PLAIN = "".join(f"s{n % 2};a.png;b.png;{500 + n}\n" for n in range(4))
SEEN = "observer,item,category,response,condition\n"
RECORD = {"participant": "s", "target": "a", "distractor": "b", "rt_s": 1}


def file_of(content, name="t.csv"):
    return NamedBytes(name, content.encode() if isinstance(content, str) else content)


def in_blocks(content, name="t.csv", paradigm="search", **options):
    """The trials, having checked that they are the same in one block as in many."""
    file, options = file_of(content, name), ReadOptions(**options)
    whole = read_trials(file, paradigm, options)
    with small_blocks():
        cut = read_blocks(file, paradigm, Spool(), options)
    assert len(cut.spooled) > 1
    pd.testing.assert_frame_equal(cut.whole().frame, whole.frame)
    assert (cut.notes(), cut.digest) == (whole.notes(), whole.digest)
    return whole


@pytest.mark.parametrize("name", SAVED_FORMS)
@pytest.mark.parametrize("block_bytes", [3, 11])
def test_a_table_is_the_same_wherever_its_blocks_end(name, block_bytes):
    file = file_of(SAVED_FORMS[name], name)
    with small_blocks(block_bytes):
        cut = read_table(file, ["item"])
    assert cut.to_dict("records") == ROWS
    assert list(cut.index) == list(read_table(file, ["item"]).index)


@settings(max_examples=30)
@given(st.lists(st.text('",\r\n aé', min_size=1).map(str.strip), min_size=1), st.integers(2, 30))
def test_quotes_and_line_breaks_may_straddle_blocks(notes, block_bytes):
    written = csv_bytes(pd.DataFrame({"item": "i", "note": notes}))
    with small_blocks(block_bytes):
        table = read_table(file_of(written), ["item"])
    assert (list(table["note"]), table.index[-1]) == (notes, len(notes) + 1)


@pytest.mark.parametrize(
    ("first", "last", "times"),
    [
        ("1,234", "500,5", [1.234, 500.5]),
        ("1,234", "500.5", [1234, 500.5]),
        ("1.234", "0,5", [1234, 0.5]),
    ],
)
def test_the_last_row_can_settle_the_first_ones_decimal_mark(first, last, times):
    table = in_blocks(
        f"{HEADER}s;a.png;a.png;1\ns;a.png;b.png;{first}\n{PLAIN}s;a.png;b.png;{last}"
    )
    assert list(table.frame["rt_s"].iloc[[0, -1]] * 1000) == pytest.approx(times)
    assert table.left_out == {"the target is the distractor": 1}


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("s;a;b;1,234", "s;a;b;7", 'row 2: rt_ms "1,234" could have a decimal mark'),
        ("s;a;b;0,5", "s;a;b;7.5", 'row 2: rt_ms "0,5" is written unlike'),
        ("s;a;b;0.5", "s;a;b;7,5", 'row 7: rt_ms "7,5" is written unlike'),
        ("", "s;a;b;-7", 'row 7: rt_ms "-7" is negative'),
        ("", "s;;b;7", "row 7: target is empty"),
        ("", "s;a;b;7;8", "row 7: there are 5 cells"),
        ('s;"a;b;7', "s;a;b;7", r"row 2: a quote \("),
        ("", "s;a;b;1\n" * 5, "median response takes 0.001 s"),
    ],
)
def test_an_error_is_the_same_in_one_block_as_in_many(first, last, message):
    file = file_of(f"{HEADER}{first}\n{PLAIN}{last}")
    with pytest.raises(InputError, match=message) as whole:
        read_trials(file, "search")
    with small_blocks(), pytest.raises(InputError, match=re.escape(str(whole.value))):
        read_trials(file, "search")


def test_a_block_of_odd_times_does_not_decide_the_unit():
    assert len(in_blocks(HEADER + "s;a;b;1\n" * 3 + PLAIN).frame) == 7


def test_the_last_row_can_give_the_encoding_and_an_items_spelling():
    table = in_blocks((HEADER + "s;a;b.png;9\n" * 4 + "Zoë;b.png;a.png;900\n" * 5).encode("cp1252"))
    assert table.frame.iloc[[0, -1], :2].to_numpy().tolist() == [["s", "a.png"], ["Zoë", "b.png"]]


def test_a_filter_and_a_choice_between_columns_look_at_every_block():
    rows = (
        "s,a,b,,9,warm-up\n" * 3
        + "s,a,b,1,,search\n" * 3
        + "s,a,a,1,,search\n" * 3
        + "s,a,b,2,,search"
    )
    table = in_blocks("subj,target,distractor,rt_s,RT_s,task\n" + rows, keep=["task=search"])
    assert list(table.frame["rt_s"]) == [1, 1, 1, 2]
    assert table.warnings == ("t.csv, row 8 and 2 more: the target is the distractor; left out.",)


def test_the_last_record_can_bring_a_column():
    lines = [RECORD] * 5 + [RECORD | {"practice": True}]
    table = in_blocks("\n".join(map(json.dumps, lines)), "t.jsonl")
    assert list(table.frame["practice"]) == [False] * 5 + [True]


def test_broken_json_is_placed_by_its_line_in_the_file():
    content = f"{json.dumps(RECORD, indent=1)}\n" * 2 + '{"target": oops}\n' + json.dumps(RECORD)
    with small_blocks(), pytest.raises(InputError, match="Expecting value: line 13 column 12"):
        read_trials(file_of(content, "t.jsonl"), "search")


def test_parquet_rows_keep_their_numbers():
    table = in_blocks(
        pd.DataFrame([RECORD] * 4 + [RECORD | {"target": "c"}]).to_parquet(), "t.parquet"
    )
    assert table.where["c"] == "t.parquet, row 5"


def test_a_matrix_may_span_blocks():
    with small_blocks(8):
        table = read_trials(file_of(",a,b,c,\na,0,1,2,\nb,1,0,3,\nc,2,3,0,\n"), "search")
    assert sorted(table.frame["dissimilarity"]) == [1, 1, 2, 2, 3, 3]


def test_later_blocks_settle_a_category_and_a_condition():
    rows = "vgg16,1,Dog,DOG,\n" + "p,2,dog,cat,0.50\n" * 2 + "resnet50,1,dog,dog,0.5\n"
    table = in_blocks(SEEN + rows, paradigm="recognition")
    assert list(table.frame.loc[0, ["category", "response", "condition"]]) == ["dog", "dog", "0.50"]
    assert "by their names: resnet50, vgg16" in table.warnings[0]


def spooled(frame, rows):
    cut = (frame.iloc[start : start + rows] for start in range(0, len(frame), rows))
    return TrialBlocks.of(cut, Spool(), Notes())


@settings(max_examples=30)
@given(st.lists(st.floats(0, 1e6) | st.floats(1, 1.01) | st.just(np.nan), min_size=1, max_size=12))
def test_the_median_of_blocks_is_numpys(times):
    with small_blocks():
        median = spooled(pd.DataFrame({"rt_s": times}), 3).median_rt_s()
    assert median == (None if np.isnan(times).all() else np.nanmedian(times))


@settings(max_examples=20)
@given(st.text("abcde", min_size=1, max_size=20))
def test_each_persons_trials_come_together_in_their_order(people):
    frame = pd.DataFrame({"participant": pd.Categorical(list(people)), "n": range(len(people))})
    with small_blocks():
        order = [n for block in spooled(frame, 4).by_person() for n in block["n"]]
    assert order == sorted(range(len(people)), key=lambda n: people.index(people[n]))


def test_four_times_the_trials_take_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 400_000)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 1000)
    monkeypatch.setattr(spool, "_HELD_BYTES", 1)
    peaks = []
    for count in (30_000, 120_000):
        (tmp_path / "t.csv").write_text(HEADER + PLAIN * count)
        tracemalloc.start()
        rows = read_blocks(tmp_path / "t.csv", "search", Spool()).rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert rows == 4 * count
    assert peaks[1] < 1.1 * peaks[0]


def test_a_temporary_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with small_blocks(), pytest.raises(PopoutError, match="TMPDIR"):
        read_blocks(file_of(HEADER + PLAIN), "search", Spool())
