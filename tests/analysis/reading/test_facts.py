import itertools

import pandas as pd
import pytest

import popout
from popout_analysis.reading import Column, TrialFormat, read_trials
from popout_stimuli.tables import NamedBytes


def search(**further):
    """Four people's trials of three pairs, twice over. With these further columns."""
    rows = itertools.product(["s1", "s2", "s3", "s4"], ["ab", "ac", "bc"], range(2))
    frame = pd.DataFrame(
        [(who, *pair, 1 + n / 50, repeat) for n, (who, pair, repeat) in enumerate(rows)],
        columns=["participant", "target", "distractor", "rt_s", "repeat"],
    )
    return frame.assign(**further)


def test_factors_items_and_choices_travel_but_counters_and_personal_data_do_not():
    frame = search(
        **{"Set Size": lambda t: 4 + 4 * t["repeat"], "Lighting": "dim"},
        third=lambda t: [f"{n}.png" for n in t.index],
        choices=lambda t: [f"a|{n}" for n in t.index],
        trial=lambda t: t.index % 6,
        wobble=lambda t: t.index / 7,
        PROLIFIC_PID="x",
        age=30,
        who=lambda t: t["participant"] + "x",
        contact="someone@example.org",
        origin="10.0.0.1",
        recruit="5f" * 12,
        when="2024-01-02",
        clock=1704189600000,
    )
    trials = popout.read_trials(frame, "search").frame
    assert list(trials.columns[5:]) == ["set_size", "repeat", "lighting", "third", "choices"]
    assert list(trials["set_size"][:2]) == ["4", "8"]
    asked = popout.read_trials(frame, "search", popout.ReadOptions(facts=["Age"]))
    assert set(asked.frame["age"]) == {"30"}


@pytest.mark.parametrize(
    ("column", "values", "named"),
    [
        ("set_size", lambda t: 4 + 4 * t["repeat"], True),
        ("condition", lambda t: t["target"], True),
        ("filter", lambda t: t["repeat"], True),
        ("lighting", lambda t: t["repeat"], True),
        ("group", lambda t: t["participant"] < "s3", True),
        ("block", lambda t: t["repeat"].map({0: "practice", 1: "main"}), True),
        ("block", lambda t: t["repeat"], False),
        ("trial", lambda t: t.index % 6, False),
        ("target_position", lambda t: t.index % 4, False),
        ("pair_type", lambda t: t["target"] == "a", False),
        ("duration", lambda t: t["repeat"].map({0: "0.5", 1: "0.50"}), False),
    ],
)
def test_an_unused_column_that_divides_the_trials_is_named(column, values, named):
    warnings = popout.analyze("search", search(**{column: values}), splits=10).warnings
    assert [line.split('"')[1] for line in warnings if "divides" in line] == [column] * named


def test_one_level_is_analysed_by_keeping_it():
    frame = search(set_size=lambda t: 4 + 4 * t["repeat"]).rename(columns={"target": "odd"})
    result = popout.analyze("search", frame, columns=["target=odd"], keep=["set_size=4"], splits=10)
    assert result.summary["trials"] == 12
    assert not any("divides" in line for line in result.warnings)


def test_a_paradigm_with_three_items_and_no_right_answer_only_declares_its_columns():
    shown = ("first", "second", "third")
    oddity = TrialFormat(
        name="oddity",
        columns={name: Column(name) for name in ("judge", *shown, "chosen")},
        person="judge",
        items=shown,
        identity=("judge", *shown, "chosen"),
        help="",
    )
    text = b"Subject,first,second,third,chosen,rt_ms,size\np,a.png,b,c,c,500,big\np,b,c,a,,,big\n"
    frame = read_trials(NamedBytes("t.csv", text), oddity).frame
    assert frame.iloc[0].tolist() == ["p", "a.png", "b", "c", "c", 0.5, "big"]
    assert (oddity.item_names(frame), oddity.facts(frame)) == (["a.png", "b", "c"], ["size"])
