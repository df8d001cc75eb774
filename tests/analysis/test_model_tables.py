from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from popout_analysis.models.remote_names import only_remote_names
from popout_analysis.running import analyze
from popout_stimuli.errors import InputError

NAMES = [f"{n:02}.png" for n in range(3, 15)]
PAIRS = pd.DataFrame(combinations(NAMES, 2), columns=["item_a", "item_b"])
RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.normal(size=(12, 3)).round(4), NAMES, ["x", "y", "z"])
TRUE = pdist(FEATURES)
MATRIX = pd.DataFrame(squareform(TRUE), NAMES, NAMES)
JUDGED = pd.concat(
    PAIRS.assign(participant=who, dissimilarity=TRUE + RNG.uniform(0, 1, len(TRUE)))
    for who in "abcd"
)
ITEMS = pd.DataFrame(
    {"item": NAMES, "Kind": ["cat", "dog", "none"] * 4, "size": np.arange(12) ** 2}
).assign(symmetric=[1, 0] * 6)


def search(models, **options):
    return analyze("search", JUDGED, models=models, splits=2, **options)


def distances(result):
    assert result.errors == ()
    return result.tables["distances"].frame.iloc[:, 3].to_numpy()


def saved(tmp_path, kind, text):
    (tmp_path / "own.csv").write_text(text)
    return f"{kind}:{tmp_path / 'own.csv'}"


SHUFFLED = NAMES[5:] + NAMES[:5][::-1]
NAMED = FEATURES.rename_axis("item").reset_index()
FILES = {
    "matrix": ("distances", MATRIX.loc[SHUFFLED, SHUFFLED].to_csv()),
    "triangle": ("distances", (MATRIX * np.tri(12)).to_csv()),
    "pairs": ("distances", PAIRS.assign(distance=TRUE)[::-1].to_csv(index=False)),
    "features": ("features", FEATURES.loc[SHUFFLED].to_csv()),
    "row numbers": ("features", NAMED.to_csv()),
    "excel's names": ("features", NAMED.rename(columns={"x": "Column 1"}).to_csv(index=False)),
    "german": ("features", NAMED.to_csv(index=False, sep=";", decimal=",")),
    "item numbers": ("features", NAMED.assign(Item_ID=range(120, 0, -10)).to_csv(index=False)),
    "lost zeros": ("features", NAMED.assign(item=range(3, 15)).to_csv(index=False)),
}


@pytest.mark.parametrize("layout", FILES)
def test_a_file_is_joined_by_name_however_it_was_saved(tmp_path, layout):
    name = saved(tmp_path, *FILES[layout])
    result = search(name)
    assert distances(result) == pytest.approx(TRUE)
    assert result.summary["models"][0]["model"] == name


@pytest.mark.parametrize(
    "model",
    [MATRIX, FEATURES, NAMED, (TRUE, NAMES), (MATRIX.values, NAMES), (FEATURES.values, NAMES)],
)
def test_a_frame_or_an_array_with_names_is_a_model(model):
    assert distances(search(model)) == pytest.approx(TRUE)


def test_each_of_rsatoolboxs_matrices_is_a_model_and_a_dict_names_them():
    from rsatoolbox.rdm import RDMs

    described = {"rdm_descriptors": {"name": ["V1", "IT"]}, "pattern_descriptors": {"item": NAMES}}
    result = search([RDMs(np.array([TRUE, TRUE**2]), **described), {"own": FEATURES}])
    assert [row["model"] for row in result.summary["models"]] == ["V1", "IT", "own"]
    assert result.tables["distances"].frame["IT distances"].to_numpy() == pytest.approx(TRUE**2)
    with pytest.raises(InputError, match="that name is taken"):
        search({"ensemble": MATRIX})


def test_a_table_given_as_a_model_and_as_a_control_is_one_model():
    result = search([MATRIX, FEATURES**2], given=MATRIX)
    (row,) = result.summary["partial_correlations"]
    assert (row["model"], row["given"]) == ("features", "distances")


def test_a_column_that_counts_the_rows_is_kept_unless_its_name_says_that_it_is_a_number():
    result = search(FEATURES.assign(morph=range(12), id=range(12)))
    assert distances(result) == pytest.approx(pdist(FEATURES.assign(morph=range(12))))
    assert '"morph" counts the rows' in result.text()
    assert '"id" numbers the items, and is left out' in result.text()


def test_estimates_as_a_model_are_said_to_be_circular():
    assert "If they came from these trials" in search(PAIRS.assign(estimate=TRUE)).text()


def test_none_is_no_models_and_only_tables_take_names():
    assert search(None).summary["pairs"] == 66
    with pytest.raises(InputError, match="Only a table can be given a name"):
        search({"mine": "hog"})


def test_features_take_the_metric():
    found = distances(search(FEATURES, metric="correlation"))
    assert found == pytest.approx(pdist(FEATURES, "correlation"))


def test_a_column_of_words_is_same_or_different_and_one_of_numbers_their_difference():
    differ = [a != b for a, b in combinations(ITEMS["Kind"], 2)]
    assert distances(search("column:kind", items=ITEMS)).tolist() == differ
    assert distances(search("column:size", items=ITEMS)) == pytest.approx(pdist(ITEMS[["size"]]))


def test_an_item_that_the_table_lacks_has_no_distances():
    result = search(MATRIX.iloc[1:, 1:])
    assert np.isnan(distances(result)).tolist() == [True] * 11 + [False] * 55
    assert any("11 of the 66 pairs" in line and "03.png" in line for line in result.warnings)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("features", NAMED.assign(kind="cat").to_csv(index=False), 'row 2, column "kind": "cat"'),
        ("features", "item,x,y\n03,1,2\n04,1,\n", 'row 3, column "y"'),
        ("features", "item,x\n03,1\n03,2\n", '"03" has other values'),
        ("features", "03,1.5,2\n04,1,3\n", "needs a header"),
        ("features", "item,x\ndog,1\ncat,2\n", 'has no item "03.png"'),
        ("distances", MATRIX.to_csv(header=False, index=False), 'has no item "13.png"'),
        ("distances", NAMED.to_csv(index=False), "neither a square matrix"),
        ("distances", (9 - MATRIX).to_csv(), "look like similarities. Subtract each"),
        ("features", MATRIX.loc[SHUFFLED].to_csv(), "give it as distances"),
        ("distances", "participant,target,distractor,rt_s\na,03,04,1\n", "holds search times"),
    ],
)
def test_a_faulty_table_is_named_and_peoples_results_stay(tmp_path, kind, text, cause):
    result = search(saved(tmp_path, kind, text))
    (error,) = result.errors
    assert cause in error
    assert "--" not in error
    assert "`" not in error
    assert result.summary["pairs"] == 66


def test_a_slip_does_not_turn_numbers_into_words():
    items = ITEMS.assign(size=["1O", *map(str, range(11))])
    assert '"03.png" has "1O"' in search("column:size", items=items).errors[0]
    assert "It has kind, size" in search("column:colour", items=items).errors[0]
    assert "needs an item table" in search("column:size").errors[0]


def test_a_bare_file_name_is_told_how_to_name_a_table():
    (error,) = search("mine.CSV").errors
    assert error.endswith("Say what the file holds: distances:mine.CSV or features:mine.CSV.")


def test_a_server_reads_no_file(tmp_path):
    name = saved(tmp_path, *FILES["matrix"])
    with only_remote_names():
        assert "is not a model name" in search(name).errors[0]


@pytest.mark.parametrize("name", ["evaluation", "residuals", "structure", "symmetry"])
def test_every_analysis_takes_tables_without_images(name):
    options = {} if name == "structure" else {"resamples": 50}
    models = [{"own": FEATURES, "brain": MATRIX}, "column:kind", "pixels"]
    result = analyze(name, JUDGED, items=ITEMS, models=models, splits=2, **options)
    assert result.errors == ('The model "pixels" needs images, and there are none.',)
    assert list(result.provenance["models"]) == ["own", "brain", "column:kind"]
    listed = "".join(table.frame.to_csv() for table in result.tables.values())
    assert "brain" in listed
    assert ("own,features,reweighted" in listed) == (name == "evaluation")


def test_recognition_reads_out_features_and_says_that_distances_cannot_answer():
    shown = ITEMS.assign(category=ITEMS["Kind"].replace("none", "bird"), object=NAMES)
    trials = shown[["item", "category", "object"]].assign(observer="a", response="cat")
    telling = pd.get_dummies(shown.set_index("item")["category"])
    models = [{"own": telling, "brain": MATRIX}, "column:size"]
    result = analyze("recognition", trials, items=ITEMS, models=models, resamples=100)
    assert {one["name"]: one["accuracy"] for one in result.summary["observers"]}["own"] == 1
    assert ["gives only distances" in error for error in result.errors] == [True, True]
