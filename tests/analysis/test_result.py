import pandas as pd

from popout_analysis.result import Result, Table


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


def test_printing_a_result_shows_what_failed():
    assert str(Result(title="Simulated", errors=("No model.",))) == "Simulated\nError: No model."
