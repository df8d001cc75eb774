import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from popout_analysis.reading import read_items, read_table
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import NamedBytes, csv_bytes, delimited, sources

CLEAN = "item,note\n007,Zoë\nNA,b c\n"
ROWS = [{"item": "007", "note": "Zoë"}, {"item": "NA", "note": "b c"}]


def read(data, name="t.csv", **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(NamedBytes(name, data), ["item"], **options)


def workbook(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


SHEET = [["item", "note"], ["007", "Zoë"], ["NA", "b c"]]
SAVED_FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.CSV": "sep=;\n" + CLEAN.replace(",", ";"),
    "titled.csv": "My items, second try\nExported,2024-01-02\n\n" + CLEAN,
    "spaced.csv": 'item , note\n 007, "Zoë"\n   \n,\nNA, b c,,\n\n',
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "joined.csv": "item,note\n007,Zoë\nitem,note\n# the second file, as it was, unchanged\nNA,b c",
    "r.txt": '"item" "note"\n"007" "Zoë"\n"NA" "b c"\n',
    "aligned.txt": '  item   note\n  007    Zoë \n  NA     "b c"\n',
    "list.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"data": ROWS}),
    "columns.json": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    "pandas.json": pd.DataFrame(ROWS).to_json(),
    "lines.jsonl": "\n".join(map(json.dumps, ROWS)),
    "table.parquet": pd.DataFrame(ROWS).to_parquet(),
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["Title"], [], *SHEET]),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(name):
    assert read(SAVED_FORMS[name], name).to_dict("records") == ROWS


@pytest.mark.parametrize(
    ("name", "rows"), [("clean.csv", [2, 3]), ("titled.csv", [5, 6]), ("book.xlsx", [4, 5])]
)
def test_rows_have_the_numbers_that_a_spreadsheet_shows(name, rows):
    assert list(read(SAVED_FORMS[name], name).index) == rows


def test_an_empty_line_keeps_later_rows_in_their_place():
    assert list(read("item,note\na,1\n\nb,2\n").index) == [2, 4]


def test_a_cell_merged_down_a_sheet_fills_its_rows_and_whole_numbers_have_no_point():
    rows = [["item", "group"], [1, "dogs"], [2.5, None]]
    table = read(workbook(lambda book: book["A"].merge_cells("B2:B3"), A=rows), "t.xlsx")
    assert table.to_numpy().tolist() == [["1", "dogs"], ["2.5", "dogs"]]


def test_two_sheets_with_the_table_need_a_choice():
    book = workbook(A=SHEET, B=SHEET[:2])
    with pytest.raises(InputError, match="several sheets"):
        read(book, "t.xlsx")
    assert len(read(book, "t.xlsx", sheet="B")) == 1


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "t.csv is empty"),
        ("t.csv", " \n\n", "t.csv is empty"),
        ("t.csv", "item,note\na,1,5\n", "row 2: there are 3 cells"),
        ("t.csv", 'item,note\na,"open\nb,2\n', "row 2: a quote"),
        ("t.csv", "item,item\na,b\n", 'two columns called "item"'),
        ("t.csv", b"item\x00\x01", "not text"),
        ("t.jsonl", '{"item": "a"}\n{"item": ', "not valid JSON"),
        ("t.json", "[1, 2]", "not a table"),
        ("t.json", '[{"item": "\\ud800"}]', "not valid text"),
        ("t.json", "[" * 100_000, "too deeply"),
        ("t.xlsx", SAVED_FORMS["book.xlsx"][:500], "cannot be read as a workbook"),
        ("t.parquet", b"PAR1 cut short", "cannot be read as Parquet"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_fault(name, data, message):
    with pytest.raises(InputError, match=message):
        read(data, name)


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}")])
@pytest.mark.not_on_windows("its smaller stack makes Python refuse such JSON")
def test_a_cell_nested_deeper_than_arrow_can_follow_is_read_as_text(opening, closing):
    cell = opening * 12_000 + "1" + closing * 12_000
    assert read(f'[{{"item": "a", "note": {cell}}}]', "t.json")["note"].tolist() == [cell]


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_laid_out():
    def stray(book):
        book["A"]["XFD1048576"] = "x"

    with pytest.raises(LimitError, match="stray cells"):
        read(workbook(stray, A=SHEET), "t.xlsx")


def test_small_files_that_unpack_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 100_000)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/workbook.xml", "x" * 200_000)
    repeated = pd.DataFrame({"item": ["x" * 1000] * 1000}).to_parquet()
    for name, data in (("t.xlsx", archive.getvalue()), ("t.parquet", repeated)):
        with pytest.raises(LimitError, match="unpacked"):
            read(data, name)


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "table.parquet", "book.xlsx"])
def test_too_many_rows_are_refused(name, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ROWS", 1)
    with pytest.raises(LimitError, match="more than 1 rows"):
        read(SAVED_FORMS[name], name)


def test_formulas_are_guarded_and_numbers_are_not():
    frame = pd.DataFrame(
        {"=a": ["=1+1", "@x", "-45", "a;=b", None], "n": [-1.5, 0.1, 2, None, 1e-9]}
    )
    written = "'=a,n\n'=1+1,-1.5\n'@x,0.1\n-45,2\n\"a;=b\",\n,1e-9\n"
    assert csv_bytes(frame).decode() == written


@given(st.lists(st.text("=+-@'\",;|\t\n aé1", min_size=1).map(str.strip), min_size=1))
def test_what_is_written_is_read_back_unchanged(notes):
    frame = pd.DataFrame({"item": [f"i{n}" for n in range(len(notes))], "note": notes})
    assert list(read(csv_bytes(frame))["note"]) == notes


def test_an_item_table_gets_one_spelling_of_names_numbers_and_categories():
    text = "Angle;File Name;Category;Part 1\n22,5;a.png;Dog;A\n−45;b.png;dog;a\n0;c.png;dog;007\n"
    assert read_items(NamedBytes("items.csv", text.encode())).to_dict("list") == {
        "item": ["a.png", "b.png", "c.png"],
        "angle": ["22.5", "-45", "0"],
        "category": ["dog", "dog", "dog"],
        "part_1": ["A", "a", "007"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("picture,part\na,1\n", 'no column "item"'),
        ("item,part\na,1\n,2\n", "row 3: item is empty"),
        ("item,part\na,1\na,2\n", 'row 3: item "a" has other values in row 2'),
        ("item,part\n", "no items"),
    ],
)
def test_a_bad_item_table_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_items(NamedBytes("items.csv", text.encode()))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,200.5", "900.5"], ["1200.5", "900.5"]),
        (["1.200,5", "NA", "-3"], ["1200.5", "NA", "-3"]),
        (["1\xa0200,5", "3"], ["1200.5", "3"]),
        (["1,200", "900"], ["1,200", "900"]),
        (["1,2,3", "007"], ["1,2,3", "007"]),
    ],
)
def test_an_item_tables_thousands_are_read_where_the_column_shows_what_they_are(cells, numbers):
    text = "item;area\n" + "".join(f"i{n};{cell}\n" for n, cell in enumerate(cells))
    assert list(read_items(NamedBytes("items.csv", text.encode()))["area"]) == numbers


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Иван", "cp1251"), ("Νίκος", "cp1253"), ("Łukasz", "cp1250"), ("田中さん", "shift_jis")],
)
def test_another_countrys_encoding_is_asked_for_and_then_read(name, encoding):
    text = f"item,note\n{name},a\n"
    with pytest.raises(InputError, match="with `encoding=`"):
        read(text.encode(encoding))
    for saved in (encoding, "utf-8", "utf-16"):
        assert list(read(text.encode(saved), encoding=encoding)["item"]) == [name]


def test_bytes_that_fit_no_known_encoding_are_not_replaced():
    with pytest.raises(InputError, match="not text in a known encoding"):
        read(b"item\nab\x81\x8d\xff\n")
    assert list(read("item\nZoë".encode("utf-16-le"), encoding="UTF-16LE")["item"]) == ["Zoë"]


def test_western_european_words_need_no_option():
    words = ["Müller", "Größe", "São João", "créée", "pöytää", "Åsa", "5 €", "µm²"]
    assert list(read("\n".join(["item", *words]).encode("cp1252"))["item"]) == words


def test_a_decimal_comma_in_every_row_is_not_taken_for_row_names():
    with pytest.raises(InputError, match="row 2: there are 3 cells"):
        read("item,note\na,0,5\nb,1,5\n")


def test_short_rows_keep_their_places_among_quoted_line_breaks():
    table = read('item,note\na,"1\n2"\nb\n\n"c\nd"\ne,3\n')
    assert table.to_dict("split")["data"] == [["a", "1\n2"], ["b", ""], ["c\nd", ""], ["e", "3"]]
    assert list(table.index) == [2, 3, 5, 6]


def test_too_many_columns_and_too_long_a_cell_are_refused(monkeypatch):
    with pytest.raises(LimitError, match="5,000 columns"):
        read("item" + ",a" * 100_000)
    monkeypatch.setattr(delimited, "MAX_CELL_LENGTH", 5)
    with pytest.raises(LimitError, match="a cell of more than 5"):
        read('item,note\na,"123456"')


@pytest.mark.parametrize(
    ("last", "cells"),
    [
        ('{"item": "2020-01-01", "x": 2, "gap": "é"}', ["2020-01-01", "2", "é"]),
        ('{"item": 7, "x": NaN}', ["7", "", ""]),
        ('{"x": NaN, "item": "a"}', ["a", "", ""]),
        ('{"item": ["a"], "gap": 1.5, "new": true}', ['["a"]', "", "1.5", "true"]),
    ],
)
def test_the_last_of_many_json_lines_may_differ_from_the_rest(last, cells):
    table = read('{"item": "007", "x": 0.5, "gap": null}\n' * 1001 + last, "t.jsonl")
    assert table.iloc[0].tolist()[:3] == ["007", "0.5", ""]
    assert (table.index[-1], table.iloc[-1].tolist()) == (1002, cells)
