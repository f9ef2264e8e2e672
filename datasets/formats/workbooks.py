"""Excel and OpenDocument workbooks: xlsx, xlsm, xlsb, xls and ods."""

import csv
import io
import zipfile
from pathlib import Path
from typing import Any

from oncozoo.datasets import limits, names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.selection import Row
from oncozoo.datasets.opening.archives import ZIP_SIGNATURE
from oncozoo.datasets.opening.streams import seekable_file
from oncozoo.datasets.opening.text import Text
from oncozoo.datasets.words import listed

SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")  # the second is xls, or any locked workbook
XML_CELL_BYTES = 30  # in the unzipped file
MEMORY_CELL_BYTES = 150  # as a Python number, as its text, and in the grid
HEADER_ROWS = 20  # a header stands at most so far down


def sheet_text(path: Path, sheet: str, named: frozenset[str]) -> Text:
    """A sheet as tab-separated text: the one named, else the only one with a table, else the
    only one with the named columns."""
    sheets = _sheets(path)
    if sheet:
        chosen = [title for title in sheets if title.casefold() == sheet.casefold()]
    else:
        chosen = [title for title, rows in sheets.items() if any(map(any, rows))]
        chosen = [title for title in chosen if _holds_table(sheets[title])] or chosen
        if len(chosen) > 1:
            chosen = [title for title in chosen if named.intersection(_title_keys(sheets[title]))]
    if len(chosen) != 1:
        raise InputError(
            f"Cannot tell which sheet of {path} holds the table. Give it as {path.name}:SHEET, "
            f"with one of: {listed(sheets)}."
        )
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(sheets[chosen[0]])
    text = Text([buffer.getvalue()], str(path))
    if len(sheets) > 1:
        text.notes.append(f"sheet {chosen[0]!r}")
    return text


def _holds_table(rows: list[Row]) -> bool:
    """Whether at least two rows have at least two cells."""
    return sum(sum(map(bool, row)) > 1 for row in rows) > 1


def _title_keys(rows: list[Row]) -> list[str]:
    top = [cell for row in rows[:HEADER_ROWS] for cell in row]
    return names.keys(top + [next(filter(None, row), "") for row in rows])


def _cell_text(value: Any) -> str:
    if isinstance(value, float):  # a workbook stores whole numbers so too
        return repr(value).removesuffix(".0")
    return str(getattr(value, "value", value))  # an error such as #DIV/0! has its text there


def _sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

    try:
        with seekable_file(path) as file:
            if zipfile.is_zipfile(file):
                with zipfile.ZipFile(file) as archive:
                    size = sum(member.file_size for member in archive.infolist())
                limits.check_cells(str(path), size // XML_CELL_BYTES, MEMORY_CELL_BYTES)
            file.seek(0)
            book, sheets = CalamineWorkbook.from_filelike(file), {}
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                # The empty rows above the table stay, so that messages give Excel's row numbers.
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                sheets[about.name] = [list(map(_cell_text, row)) for row in rows]
    except PasswordError as error:
        raise InputError(f"{path} is locked. Save it without a password.") from error
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"{path} is not a whole xlsx, xls or ods workbook, nor a whole zip archive. Save or "
            "fetch it again."
        ) from error
    return sheets
