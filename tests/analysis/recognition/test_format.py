import pytest

from popout import ReadOptions, read_trials
from popout_analysis.reading import reconciled
from popout_analysis.recognition.format import FORMAT
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes

HEADER = "observer,item,category,response\n"
MVH = "subj,Session,trial,rt,object_response,category,condition,imagename\n"
PERSON = MVH + (
    "subject-01,1,1,0.8,cat,cat,0,0001_edg_s01_0_cat_00_cat1.png\n"
    "subject-01,1,2,NaN,na,dog,0,0002_edg_s01_0_dog_10_n02085620_73.png\n"
)
NETWORK = MVH + "net,1,1,NaN,dog,cat,NaN,cat1.png\nnet,1,2,NaN,dog,dog,NaN,n02085620_73.png\n"


def read(*texts, **options):
    files = [NamedBytes(f"{number}.csv", text.encode()) for number, text in enumerate(texts)]
    return read_trials(files, "recognition", ReadOptions(**options))


def test_model_vs_human_files_share_items_and_conditions():
    frame = read(PERSON, NETWORK).frame
    assert frame.drop(columns="rt_s").to_numpy().tolist() == [
        ["subject-01", "human", "cat1.png", "cat", "cat", "0"],
        ["subject-01", "human", "n02085620_73.png", "dog", "", "0"],
        ["net", "model", "cat1.png", "cat", "dog", "0"],
        ["net", "model", "n02085620_73.png", "dog", "dog", "0"],
    ]
    assert frame["rt_s"][0] == 0.8


def test_files_read_apart_combine_as_if_read_together():
    combined = reconciled([read(PERSON).frame, read(NETWORK).frame], FORMAT)
    assert combined.frame.equals(read(PERSON, NETWORK).frame)
    assert FORMAT.people(combined.frame) == ["subject-01"]


def test_real_model_vs_human_folder(reference_data):
    frame = read_trials(reference_data / "recognition/edge", "recognition").frame
    observers = frame.groupby("kind", observed=True)["observer"].nunique()
    assert observers.to_dict() == {"human": 10, "model": 9}
    assert set(frame["item"].value_counts()) == {19}
    assert set(frame["condition"]) == {"0"}


def test_letter_case_does_not_make_an_answer_wrong_unless_it_is_the_category():
    frame = read(HEADER + "p,1,dog,DOG\np,2,Dog,NA\np,3,dog,dog\np,4,a,A\np,5,A,A\n").frame
    assert list(frame["category"]) == ["dog", "dog", "dog", "a", "A"]
    assert list(frame["response"]) == ["dog", "", "dog", "A", "A"]


@pytest.mark.parametrize(
    "levels", [("0.5", "0,50", "5"), ("True", "TRUE", "False"), ("inf", "Inf", "1")]
)
def test_a_condition_has_one_spelling(levels):
    usual, other, apart = levels
    header = "observer;item;category;response;condition\n"
    files = (
        header + f"{n};1;dog;dog;{level}\n" for n, level in enumerate([usual, usual, other, apart])
    )
    assert list(read(*files).frame["condition"]) == [usual, usual, usual, apart]


def test_models_are_known_by_column_option_or_a_networks_name():
    rows = "".join(f"{name},1,dog,dog\n" for name in ("Vito", "resnet50", "mine", "Dino"))
    table = read(HEADER + rows, model_observers=["mine"])
    assert list(table.frame["kind"]) == ["human", "model", "model", "human"]
    assert "by their names: resnet50" in table.warnings[0]
    stated = read("observer,item,category,response,kind\nresnet50,1,dog,dog,Human\n")
    assert list(stated.frame["kind"]) == ["human"]


def test_times_of_an_unknown_unit_are_left_unread():
    table = read("observer,item,category,response,rt\np,1,dog,dog,500\n")
    assert table.frame["rt_s"].isna().all()
    assert "unit is unknown" in table.warnings[0]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([HEADER + "p,1,dog,dog\nq,1,cat,dog\n"], 'item "1" has the category "dog", but elsewhere'),
        (
            [HEADER + "p,1,dog,f\np,2,cat,j\np,3,cat,\n" * 4],
            'responses such as "f" name no category',
        ),
        ([HEADER + "p,1,dog,\np,2,cat,\n" * 5], "no trial has a response"),
        ([HEADER + "p,1,,dog\n"], "row 2: category is empty"),
        (["observer,item,category\np,1,dog\n"], 'no column "response"'),
        ([PERSON, PERSON.replace("edg", "sif").replace("0.8", "1")], r"experiments \(edg, sif\)"),
    ],
)
def test_contradictory_trials_are_refused(texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


def test_a_list_of_one_response_is_that_response():
    rows = 'p,1,dog,[\'dog\']\np,2,cat,[]\np,3,cat,"[""dog""]"\n'
    assert list(read(HEADER + rows).frame["response"]) == ["dog", "", "dog"]


def test_a_whole_number_answers_its_category_as_pandas_writes_it():
    assert list(read(HEADER + "p,a,1,1.0\np,b,2,\n").frame["response"]) == ["1", ""]


def test_a_score_that_disagrees_with_the_responses_is_named():
    text = "observer,item,category,response,correct\np,a,dog,Dog,1\np,b,cat,dog,{}\n"
    assert read(text.format(0)).warnings == ()
    assert 'row 3: "correct" disagrees' in read(text.format(1)).warnings[0]
