import pytest

from popout import ReadOptions, read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes
from tests.analysis.search.reading import TRIALS, read, values


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item_a,item_b,dissimilarity\na,b,1\na,c,2\nb,c,3\n", {}),
        ("item_a,item_b,similarity\na,a,7\na,b,6\na,c,5\nb,c,4\n", {}),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n", {}),
        ("item,a,b,c\nc,2,3,0\nb,1\na\n", {}),
        ("a,b,c\n0,1,2\n1,0,3\n2,3,0\n", {}),
        (",a,b,c\na,0,1,2\nb,0,0,3\nc,0,0,0\n", {}),
        (",a,b,c\nc,2,3,0\nb,1,0,0\na,0,0,0\n", {}),
        (",a,b,c\na,7,6,5\nb,0,7,4\nc,0,0,7\n", {"similarity": True}),
        ("item_a,item_b,distance\na,b,1\nb,a,0\na,c,2\nc,a,0\nb,c,3\nc,b,0\n", {}),
        ('"a"\t"b"\t"c"\n"a"\t0\t1\t2\n"b"\t1\t0\t3\n"c"\t2\t3\t0\n', {}),
        (",a,b,c\na,0,1,2\nb,-1,0,3\nc,-1,-1,0\n", {}),
        ("ROWTYPE_,VARNAME_,a,b,c\nPROX,a,0,1,2\nPROX,b,1,0,3\nPROX,c,2,3,0\n", {}),
        ("a b c\na 0 1 2\nb 1 0 3\nc 2 3 0\n", {}),
        (",a,b,c\na,7,6,5\nb,6,7,4\nc,5,4,7\n", {"similarity": True}),
    ],
)
def test_ready_made_dissimilarities(text, options):
    assert values(read(text, **options)) == {
        ("group", "ab"): 1,
        ("group", "ac"): 2,
        ("group", "bc"): 3,
    }


def test_matrices_of_participants_come_stacked_or_in_files():
    stacked = read("participant,item,a,b\nann,a,0,1\nann,b,1,0\nbob,a,0,2\nbob,b,2,0\n")
    files = [
        NamedBytes("ann.csv", b",a,b\na,0,1\nb,1,0"),
        NamedBytes("bob.csv", b",a,b\na,0,2\nb,2,0"),
    ]
    assert (
        values(stacked)
        == values(read_trials(files, "search"))
        == {("ann", "ab"): 1, ("bob", "ab"): 2}
    )


def test_similarities_are_not_taken_for_dissimilarities_nor_mixed_with_times():
    matrix = ",a,b\na,1,0.2\nb,0.2,1\n"
    with pytest.raises(InputError, match="look like similarities"):
        read(matrix)
    files = [NamedBytes("m.csv", matrix.encode()), NamedBytes("t.csv", TRIALS.encode())]
    with pytest.raises(InputError, match="different scales"):
        read_trials(files, "search", ReadOptions(similarity=True))


def test_a_true_zero_in_a_full_matrix_stays():
    table = read(",a,b,c\na,0,0,2\nb,1,0,3\nc,2,3,0\n")
    assert sorted(table.frame["dissimilarity"]) == [0, 1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    "text",
    [
        "0,3,1\n3,0,1\n1,1,0\n",
        "0,3,1\n0,0,1\n0,0,0\n",
        "0,0,0\n3,0,0\n1,1,0\n",
        "NaN;3,0;1,0\n3,0;NaN;1,0\n1,0;1,0;NaN\n",
        "NA,3,1\n,NA,1\n,,NA\n",
        "  0e+00  3e+00  1e+00\n  3e+00  0e+00  1e+00\n  1e+00  1e+00  0e+00\n",
        "0\n3,0\n1,1,0\n",
        "0\n3 0\n1 1 0\n",
        '"","V1","V2","V3"\n"1",0,3,1\n"2",3,0,1\n"3",1,1,0\n',
        "1,2,3\n0,3,1\n3,0,1\n1,1,0\n",
        ",1,2,3\n1,0,3,1\n2,3,0,1\n3,1,1,0\n",
    ],
)
def test_a_matrix_with_no_labels_has_its_items_numbered(text):
    assert values(read(text)) == {("group", "12"): 3, ("group", "13"): 1, ("group", "23"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n1,0,5\n2,5,0\n",
        "0,10,20,30\n10,0,5,6\n20,5,0,7\n30,6,7,0\n",
        "NaN,3,8,9\n3,0,.5,.6\n8,.5,0,.7\n9,.6,.7,0\n",
        ",.3,.5\n.3,,.4\n.5,.4,\n",
    ],
)
def test_a_first_row_that_could_be_values_or_labels_is_refused(text):
    with pytest.raises(InputError, match="values or labels"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\nb,1,,\nc,2,4,\nd,3,5,6\n",
        ",b,c,d\na,1,2,3\nb,,4,5\nc,,,6\n",
        ",a,b,c,d\na,0,1,2,3\nb,99,0,4,5\nc,99,99,0,6\nd,99,99,99,0\n",
    ],
)
def test_a_triangle_may_lack_its_diagonal_or_face_any_filler(text):
    table = read(text)
    assert len(table.frame) == 6
    assert [value for _, value in sorted(values(table).items())] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("text", ["1,0,0\n2,3,0\n4,5,6\n", "1\n2,3\n4,5,6\n"])
def test_a_triangle_with_neither_labels_nor_diagonal_is_refused(text):
    with pytest.raises(InputError, match="diagonal"):
        read(text)


def test_triangles_that_disagree_are_named():
    (warning,) = read(",a,b,c\na,0,1,2\nb,3,0,3\nc,2,9,0\n").warnings
    assert "have both 3 and 9" in warning
    assert read(",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\n").warnings == ()
