import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from popout_analysis.result import Result, Table
from popout_analysis.running import analyze
from popout_stimuli.errors import InputError


def result_of(analysis, *tables):
    table = Table(title="Simulated", frame=pd.DataFrame({"a": [1]}))
    return Result(
        title="Simulated",
        summary={},
        tables=dict.fromkeys(tables, table),
        provenance={"analysis": analysis},
    )


def test_a_second_run_leaves_no_stale_table_and_keeps_what_is_not_its_own(tmp_path):
    (tmp_path / "mine.csv").touch()
    (tmp_path / "summary.json").write_text("[]")
    result_of("structure", "map").save(tmp_path)
    result_of("search", "pairs", "models").save(tmp_path)
    result_of("search", "pairs").save(tmp_path)
    assert sorted(file.stem for file in tmp_path.glob("*.csv")) == ["map", "mine", "pairs"]


def test_a_result_is_not_saved_over_a_file(tmp_path):
    (tmp_path / "trials.csv").touch()
    with pytest.raises(InputError, match="is a file"):
        result_of("search", "pairs").save(tmp_path / "trials.csv")


def test_printing_a_result_shows_what_failed():
    assert str(Result(title="Simulated", errors=("No model.",))) == "Simulated\nError: No model."


def test_the_report_says_whose_data_it_is_of_and_when_and_how_it_was_analysed():
    simulated = np.array([[1.0, 2, 3], [2, 2, 5]])
    given = np.array([squareform(one) for one in simulated]), list("abc")
    result = analyze("search", given, splits=7, seed=0, same_participants=True)
    whose, when, *changed = result.about
    assert whose == "Read 12 rows of data, from 2 participants."
    assert re.fullmatch(r"Analysed on \d{4}-\d\d-\d\d at \d\d:\d\d UTC\.", when)
    assert [line.split(".")[0] for line in changed] == ["Same participants: yes", "Splits: 7"]
    assert whose in replace(result, figures={}).render()["report.html"].decode()
