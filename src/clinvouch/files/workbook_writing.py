"""Excel workbooks in which text stays text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any

from clinvouch.errors import InputError


@contextmanager
def new_workbook(target: IO[bytes]) -> Iterator[Any]:
    """An XlsxWriter workbook, which reaches `target` when the block ends."""
    import xlsxwriter

    # Without these options, text that looks like a formula or a link would become one.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    # Built in memory: on a full disk XlsxWriter would leave its archive open.
    with xlsxwriter.Workbook(built := BytesIO(), options) as book:
        yield book
    target.write(built.getvalue())


def tab_name(number: int, title: str) -> str:
    """It must be unique, and at most 31 UTF-16 units without punctuation."""
    return " ".join(re.findall(r"[^\W\U00010000-\U0010ffff]+", f"{number} {title}"))[:31].strip()


def put_row(page: Any, row: int, cells: Iterable[str | float | None], style: Any = None) -> None:
    for column, cell in enumerate(cells):
        write = page.write_string if isinstance(cell, str) else page.write_number
        if cell not in (None, "") and write(row, column, cell, style):
            raise InputError(f"The sheet {page.name!r} has more rows or text than Excel holds. Use CSV.")
