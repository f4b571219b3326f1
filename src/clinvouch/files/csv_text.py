"""CSV in which text stays text, even when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Apostrophes already in front of a formula get one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_QUOTED_TEXT = re.compile(r'="([^"]*)"')


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. `None` is an empty cell; text that would run as a formula gets an apostrophe."""
    writer = csv.writer(stream)
    writer.writerow(map(_defuse, header))
    writer.writerows(map(_defuse, row) for row in rows)


def cell_text(cell: str) -> str:
    """The text that a CSV cell stands for: undoes `write_csv`'s apostrophe, and the idiom `="007"`."""
    cell = cell.strip()
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:].strip()
    if cell.startswith("=") and (quoted := _QUOTED_TEXT.fullmatch(cell)):
        return quoted[1]
    return cell


def _defuse(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
