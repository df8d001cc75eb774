import pytest

from popout.paradigms.factors.table import read_trial_table
from popout_analysis.reading import NamedBytes
from popout_stimuli.errors import InputError
from tests.backend.paradigms.factors.plans import catalogue, design, factor, trials

IMAGES = catalogue(6, 3)
LISTS = """Item,exposure_ms,foil,block,list,My note
o5,200,c0,practice,,warm-up
o0,40,c1,first,A,a
o1,unlimited,c2,first,A,b
o2,40.0,c0,second,A,c
o0,unlimited,c1,first,B,d
o1,40,c2,first,B,e
o2,,c0,second,B,f
"""


def from_table(paradigm, text, **settings):
    table = read_trial_table(NamedBytes("trials.csv", text.encode()))
    return design(paradigm, IMAGES, trial_table=table, **settings)


def test_each_participant_gets_one_list_with_all_its_columns():
    made = from_table("recognition", LISTS, table_order="as_listed")
    plan = trials(made, 2, None)
    assert plan["my_note"].tolist() == ["warm-up", "a", "b", "c", "warm-up", "d", "e", "f"]
    assert plan["block"].tolist() == [0, 1, 1, 2] * 2
    assert plan["phase"].tolist() == ["practice", "main", "main", "main"] * 2
    assert plan.loc[
        3, ["item", "exposure_ms", "foil", "block_name", "list", "factors"]
    ].tolist() == [*("o2.png", "40", "c0", "second", "A", "exposure_ms")]
    assert (made.schedule.cells, made.cell_trials) == (
        [("40",), ("200",), ("unlimited",)],
        [1, 1, 1],
    )


def test_a_table_from_a_german_excel_with_slips_of_case_is_read_as_it_was_meant():
    text = (
        "item;size_deg;exposure_ms;list;block\r\n"
        "o0;2,5;16,667;A;one\r\no1;10;unlimited;a;One\r\n"
        "o0;10;unlimited;B;one\r\no1;2,5;16,6670;b;ONE\r\n"
    )
    made = from_table("recognition", text, table_order="as_listed")
    assert (made.shares, made.schedule.notes) == (2, [])
    plan = trials(made, 2)
    assert plan["size_deg"].tolist() == ["2.5", "10", "10", "2.5"]
    assert plan["exposure_ms"].tolist() == ["16.667", "unlimited", "unlimited", "16.667"]
    assert (plan["list"].tolist(), set(plan["block"])) == (list("AABB"), {0})


def test_lists_that_are_not_alike_are_noted_unless_they_are_groups():
    text = "item,exposure_ms,list\no0,40,A\no1,40,A\no2,150,A\no0,40,B\n"
    made = from_table("recognition", text)
    assert made.notes[:2] == [
        "The lists differ in length: A has 3 trials after practice, and B has 1.",
        "List B has no trial at exposure_ms 150, though list A has.",
    ]
    assert (made.cell_trials, made.schedule.most_cell_trials) == ([1, 1], 2)
    groups = from_table("recognition", "item,exposure_ms,list\no0,40,A\no0,150,B\n")
    assert groups.schedule.notes == []


def test_labels_that_may_mislead_are_noted():
    text = "target,distractor,object,contrast,size\no0,o1,o0,0.5,big\no1,o2,o4,1,small\n"
    assert from_table("search", text).notes == [
        'Row 3 has the object "o4", but the item table has "o1". '
        "Exports and analyses take the row's.",
        "These columns are labels, and change nothing on the screen: contrast.",
    ]


def test_a_factors_levels_may_not_differ_in_case_alone():
    message = '"Upright" and "upright" differ only in case'
    with pytest.raises(InputError, match=message):
        from_table("recognition", "item,pose\no0,Upright\no1,upright\n", factors=[factor("pose")])
    with pytest.raises(InputError, match=message):
        design("recognition", catalogue(4, pose=["Upright", "upright"]), factors=[factor("pose")])


def test_a_factor_that_divides_the_categories_leaves_them_even():
    made = design("recognition", catalogue(16, 4), factors=[factor("category")], practice_blocks=0)
    assert trials(made)["category"].value_counts().tolist() == [4] * 4
    assert not any("equally many" in note for note in made.notes)


@pytest.mark.parametrize("paradigm", ["search", "recognition"])
def test_the_pause_before_a_trial_takes_levels_and_counts_in_the_duration(paradigm):
    short, long = (
        design(paradigm, IMAGES, factors=[factor("intertrial_ms", 100, ms)], block_trials=500)
        for ms in (200, 6200)
    )
    assert set(trials(long)["intertrial_ms"]) == {"100", "6200"}
    assert long.minutes - short.minutes == pytest.approx(long.trials * 3 / 60)


def test_the_order_of_blocks_can_be_crossed_with_the_lists():
    made = from_table("recognition", LISTS, table_order="counterbalanced")
    firsts = trials(made, made.shares).groupby("person").head(1)
    assert firsts.value_counts(["list", "block_name"]).tolist() == [1] * 4


def test_two_images_of_one_object_are_refused_where_objects_are_shown_once():
    images, table = catalogue(2, pose=["up", "down"]), [{"item": "o0-up"}, {"item": "o0-down"}]
    assert design("recognition", images, trial_table=table).trials == 2
    with pytest.raises(InputError, match="row 3: row 2 has the same object"):
        design("recognition", images, trial_table=table, show_once="object")


def test_a_search_table_names_its_distractors_and_whether_the_target_is_there():
    text = "target,distractor,target_present,set_size\no0,o1,yes,4\no1,o2|o3,no,8\n"
    made = from_table("search", text, table_order="as_listed", factors=[factor("category")])
    columns = ["target", "distractor", "distractors", "target_present", "category", "expected"]
    assert trials(made)[columns].fillna("").to_numpy().tolist() == [
        ["o0.png", "o1.png", "", "1", "c0", "present"],
        ["o1.png", "o2.png", "o2.png|o3.png", "0", "c1", "absent"],
    ]


@pytest.mark.parametrize(
    ("paradigm", "text", "message"),
    [
        ("recognition", "item,x\no0,1\n\no9,1\no8,1\n", 'row 4: .*"o9".* Also row 5: .*"o8"'),
        ("recognition", "image,x\no0,1\n", 'needs a column "item"'),
        ("recognition", "item,exposure_ms\no0,40\no1,-4\n", "row 3: .*at least 4"),
        ("recognition", "item,category\no0,c1\n", 'row 2: the set has o0 in "c0"'),
        ("recognition", "item,foil\no0,C0\n", "row 2: a choice needs different answers"),
        ("recognition", "item,choices\no0,c1|c2\n", "row 2: the choices lack"),
        ("recognition", "item,list\no0,\no1,A\no0,A\n", "row 4: row 2 has the same image"),
        ("recognition", "item,block\no0,Practice\n", "no rows but those for practice"),
        ("recognition", "item,Note,note!\no0,a,b\n", 'both "Note" and "note!"'),
        ("recognition", "item,image_ms\no0,40\n", 'call the column "exposure_ms"'),
        ("recognition", "item,Duration\no0,40\n", 'Call it "exposure_ms"'),
        ("recognition", "item,Mask time\no0,40\n", 'Call it "mask_duration_ms"'),
        ("recognition", "item;time_limit_ms\no0;1,500\n", "row 2: .*one number"),
        ("search", "target,distractor,size\no0,o1,2\n", 'Call it "size_deg"'),
        ("recognition", "item,feedback_ms\no0,40\n", "cannot differ between trials"),
        *(
            ("recognition", f"item,{name}\no0,1\n", f'column "{name}": .*something else')
            for name in ("phase", "response", "rt", "subject", "spoiled", "details")
        ),
        ("search", "target,distractor\no0,o0.png\n", "row 2: .*not all different"),
        ("search", "target,distractor\no0,\n", "row 2: it needs a target, and a distractor"),
        ("search", "target,distractors,set_size\no0,o1|o2,4\n", "row 2: .*at least 5, or a cue"),
        ("search", "target,distractor,target_present\no0,o1,1\no1,o2,\n", "row 3: .*1 or 0"),
    ],
)
def test_a_fault_is_named_with_its_row_or_column(paradigm, text, message):
    with pytest.raises(InputError, match=message):
        from_table(paradigm, text)
