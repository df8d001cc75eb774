import pandas as pd
import pytest

from popout_analysis.option_tables import with_rows
from popout_analysis.search.estimation.analysis import EstimateOptions
from popout_stimuli.errors import InputError


def pairs_in(table):
    return EstimateOptions(**with_rows(EstimateOptions, {"pairs": table})).pairs


def test_a_file_a_frame_and_the_rows_give_the_same(tmp_path):
    file = tmp_path / "pairs.csv"
    file.write_text("\ufeffNote;Item B;item_a\r\n;NA;007\r\nx;b;a\r\n")
    frame = pd.DataFrame({"item_a": ["007", "a"], "item_b": ["NA", "b"]})
    rows = (("007", "NA"), ("a", "b"))
    assert [pairs_in(one) for one in (file, str(file), frame, rows)] == [rows] * 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item_a,item\na,b\n", "one column each called item_a and item_b"),
        ("item_a,item_b\n", "no rows"),
        ("item_a,item_b\na,b\nc,\n", "row 3: item_b is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        pairs_in(tmp_path / "pairs.csv")
