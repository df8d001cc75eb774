"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import NamedBytes, check_bytes

# A sheet is laid out whole, up to its furthest cell, at about 100 bytes a cell.
MAX_SHEET_CELLS = 20_000_000


def read_workbook(file: NamedBytes, expect: Collection[str], sheet: str | None) -> pd.DataFrame:
    """The named sheet, or else the one that has the expected columns."""
    try:
        _check_size(file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        title = _choose_sheet(file.name, book, expect, sheet)
        chosen = book.get_sheet_by_name(title, load_merged_cells=True)
        rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name} cannot be read as a workbook: {error}.") from None
    if not rows:
        raise InputError(f'{file.name}: the sheet "{chosen.name}" is empty.')
    head = [list(map(cells.cell_text, row)) for row in rows[: cells.HEAD_ROWS]]
    at, _ = cells.find_header(head, expect)
    for (top, left), (bottom, _) in chosen.merged_cell_ranges or ():
        if top > at and left < len(rows[0]):  # a cell merged down the page is said of each row
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    body = rows[at + 1 :]
    columns = [
        pa.array([cells.cell_text(row[number]) for row in body], pa.large_string())
        for number in range(len(head[at]))
    ]
    return cells.assemble(file.name, head[at], columns, at + 2, expect)


def _choose_sheet(
    name: str, book: CalamineWorkbook, expect: Collection[str], sheet: str | None
) -> str:
    if sheet is not None:
        if sheet not in book.sheet_names:
            raise InputError(f'{name} has no sheet "{sheet}", only {", ".join(book.sheet_names)}.')
        return sheet
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    merits = {}
    for title in book.sheet_names:
        loaded = book.get_sheet_by_name(title, load_merged_cells=False)
        if head := loaded.to_python(nrows=cells.HEAD_ROWS):
            rows = [list(map(cells.cell_text, row)) for row in head]
            merits[title] = cells.find_header(rows, expect)[1]
    if not merits:
        raise InputError(f"{name} is empty.")
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and merits[best[0]]:
        raise InputError(
            f'{name} has such a table on several sheets ("{best[0]}", "{best[1]}"). '
            f"Put them on one sheet, or choose one with {mention('sheet')}."
        )
    return best[0]


def _check_size(file: NamedBytes) -> None:
    """Refuse, before it is laid out, a small file that stands for a huge sheet."""
    if not file.data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{file.name} is not an .xlsx workbook. If it is an archive, unpack it; "
                "if another kind of spreadsheet, save it as .xlsx or CSV."
            )
        check_bytes(f"{file.name}, unpacked,", sum(one.file_size for one in archive.infolist()))
        for part in archive.namelist():
            if not re.search(r"worksheets/[^/]+\.xml$", part):
                continue
            xml = archive.read(part)
            cell = rb"c\s[^>]{0,200}?\br=.%s[^>]{1,200}(?<!/)>"
            rows = max(map(int, set(re.findall(cell % rb"[A-Z]+(\d{1,12})", xml))), default=0)
            letters = set(re.findall(cell % rb"([A-Z]{1,6})\d+", xml))
            if rows * max(map(_column_number, letters), default=0) > MAX_SHEET_CELLS:
                raise LimitError(
                    f"{file.name} has a sheet that spans more than {MAX_SHEET_CELLS:,} cells, "
                    "which is the limit. Clear any stray cells, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(reversed(letters)))
