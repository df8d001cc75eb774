import pandas as pd

import popout
from popout_stimuli.tables import NamedBytes


def experiment(name, pair, rt_s=1):
    rows = "".join(f"{who},{pair[0]},{pair[1]},{rt_s}\n" for who in ("s01", "s02"))
    return NamedBytes(name, f"participant,target,distractor,rt_s\n{rows}".encode())


def participants(trials, **options):
    return popout.analyze("search", trials, splits=10, **options).summary["participants"]


def test_two_experiments_s01_are_two_people_unless_said_to_be_one():
    frame = pd.DataFrame({"participant": ["s01", "s02", "s01"], "experiment": ["a", "a", "b"]})
    frame = frame.assign(target="x", distractor="y", rt_s=1.0)
    assert (participants(frame), participants(frame, same_participants=True)) == (3, 2)


def test_files_of_groups_are_experiments_where_their_items_differ_or_the_user_says_so():
    other_items = [experiment("a/t.csv", "ab"), experiment("b/t.csv", "cd")]
    assert set(popout.read_trials(other_items, "search").frame["experiment"]) == {"a/t", "b/t"}
    assert (participants(other_items), participants(other_items, same_participants=True)) == (4, 2)
    two_days = [experiment("1.csv", "ab"), experiment("2.csv", "ab", 2)]
    assert (participants(two_days), participants(two_days, columns=["experiment=file"])) == (2, 4)


def test_a_copy_counts_once_even_without_a_further_column():
    plain = experiment("a.csv", "ab")
    fuller = NamedBytes("b.csv", plain.data.replace(b"\n", b",light\n"))
    assert len(popout.read_trials([plain, fuller], "search").frame) == 2


def one_person(name, who, pair, rt_s=1):
    return NamedBytes(name, f"subject,target,distractor,rt_s\n{who},{pair},{rt_s}\n".encode())


def test_folders_with_a_file_for_each_person_are_experiments_where_their_items_differ():
    files = [
        one_person(f"{folder}/{who}.csv", who, pair)
        for folder, pair in (("one", "a,b"), ("two", "c,d"))
        for who in ("s01", "s02")
    ]
    assert (
        list(popout.read_trials(files, "search").frame["experiment"]) == ["one"] * 2 + ["two"] * 2
    )
    assert participants(files) == 4


def test_files_that_are_taken_for_one_person_are_named():
    files = [one_person(f"run{n}.csv", 0, "a,b", n) for n in (1, 2)]
    (warning,) = popout.read_trials(files, "search").warnings
    assert '"0" is in run1.csv and run2.csv' in warning
    assert (participants(files), participants(files, columns=["participant=file"])) == (1, 2)
