"""A CSV file or a workbook as numbered rows of text, before anything is known about its header."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from clinvouch.errors import InputError
from clinvouch.files.csv_text import cell_text
from clinvouch.files.sources import File
from clinvouch.files.workbooks import is_workbook, read_worksheets

Row = tuple[int, list[str]]


@dataclass(frozen=True, slots=True)
class Sheet:
    place: str
    rows: Callable[[], Iterator[Row]]
    """The rows that are not empty, numbered as a spreadsheet shows them."""
    separator: str = ""
    """Of a text file."""
    tab: str = ""
    """The name of a worksheet."""


# Python's own limit on a cell is less than the longest text that may be checked.
csv.field_size_limit(max(csv.field_size_limit(), 1_000_000))


def read_sheets(file: File) -> list[Sheet]:
    """A workbook's visible worksheets, or one reading of a text file for each usual separator."""
    if is_workbook(file):
        return [Sheet(f"{file}, sheet {tab}", rows.__iter__, tab=tab) for tab, rows in read_worksheets(file)]
    text = file.read_text()
    if "\0" in text:
        raise InputError(f'{file} is not text in UTF-8. Save it as "CSV UTF-8" or as an Excel workbook.')
    return [Sheet(str(file), partial(_rows, file, text, separator), separator) for separator in ",;\t|"]


def _rows(file: File, text: str, separator: str) -> Iterator[Row]:
    # In strict mode a quote that is never closed is an error, rather than a cell that swallows later rows.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell_text(cell) for cell in cells]):
                yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{file}, row {number + 1} is not valid CSV ({error}). Check the quotation marks in that row."
        ) from None
