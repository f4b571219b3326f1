"""Excel and OpenDocument workbooks as text."""

import io
import re
from collections.abc import Iterator

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.archives import zip_members
from clinvouch.files.sources import File

_ZIP_MAGIC, _XLS_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A cell that has content, as opposed to one that is only formatted.
_FILLED_CELL = re.compile(rb"""\br=["']([A-Za-z]{1,3})(\d{1,8})["'][^<>]{0,200}(?<!/)>""")
# A place or a count that no workbook has. The reader would try to allocate for it, and end the process.
_IMPOSSIBLE = re.compile(
    rb"""<(?:\w+:)?(?:c|row|sst)\s[^<>]{0,400}?\b(?:r|uniqueCount)=["'](?:[A-Za-z]{4}|\w*\d{9})"""
)


class NumberText(str):
    """A cell that is stored as a number, so that 250.10 and 007 can no longer be told from 250.1 and 7."""


def is_workbook(file: File) -> bool:
    return file.head(4) in (_ZIP_MAGIC, _XLS_MAGIC)


def read_worksheets(file: File) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """The name and the numbered, non-empty rows of each visible worksheet."""
    import fastexcel

    content = file.read_bytes()
    if content.startswith(_ZIP_MAGIC):
        for part in zip_members(file, io.BytesIO(content)):
            _check_extent(part, file)
    try:
        book = fastexcel.read_excel(content)
        for tab in book.sheet_names:
            sheet = book.load_sheet(tab, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible":
                continue
            # Asked for truth values, the reader converts numbers and leaves text empty.
            numbers = book.load_sheet(tab, header_row=None, skip_rows=0, dtypes="boolean").to_arrow()
            columns = [
                list(map(_cell, texts.to_pylist(), truths.to_pylist()))
                for texts, truths in zip(sheet.to_arrow().columns, numbers.columns, strict=True)
            ]
            rows = enumerate(zip(*columns, strict=True), 1)
            yield tab, [(number, list(cells)) for number, cells in rows if any(cells)]
    except fastexcel.FastExcelError:
        raise _unreadable(file) from None


def _unreadable(file: File) -> InputError:
    return InputError(
        f"{file} cannot be read as a workbook. It may be damaged or have a password. Save it again."
    )


def _cell(text: str | None, truth: bool | None) -> str:
    return (text or "").strip() if truth is None else NumberText(text)


def _check_extent(part: File, file: File) -> None:
    """The reader allocates the whole rectangle, so one stray cell far away would exhaust memory."""
    rows, last_column, content = 0, b"", part.read_bytes()
    if _IMPOSSIBLE.search(content):
        raise _unreadable(file)
    for cell in _FILLED_CELL.finditer(content):
        rows = max(rows, int(cell[2]))
        last_column = max(last_column, cell[1].upper().rjust(3, b"@"))
    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last_column)))
    if rows * columns > limits.SHEET_CELLS:
        raise InputError(
            f"{file} has a sheet of {rows:,} rows by {columns:,} columns, past the limit of "
            f"{limits.SHEET_CELLS:,} cells. Clear any stray cells, or save it as CSV."
        )
