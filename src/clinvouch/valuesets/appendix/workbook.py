"""An appendix as an Excel workbook, which reads back as its sets."""

from collections.abc import Iterable
from typing import IO, Any

from clinvouch.files.workbook_writing import new_workbook, put_row, tab_name
from clinvouch.terminology.formats.code_lists import SET_LABELS
from clinvouch.valuesets.appendix.content import Appendix, Cell, Grid

_WIDEST, _NARROWEST = 70, 10


def write_appendix_workbook(appendix: Appendix, target: IO[bytes]) -> None:
    with new_workbook(target) as book:
        contents = book.add_worksheet("Contents")
        _write_page(book, contents, [[appendix.title], [appendix.made]], appendix.contents)
        remark = "Lists that share members" if appendix.overlaps.rows else "No two lists share a member"
        _write_page(book, book.add_worksheet("Overlaps"), [[remark]], appendix.overlaps)
        for number, section in enumerate(appendix.sections, 1):
            code_set = section.code_set
            details = [
                [labels[0], value]
                for name, labels in SET_LABELS.items()
                if (value := getattr(code_set, name))
            ]
            facts = [[name, fact] for name, fact in section.facts.items() if name != "Version"]
            page = book.add_worksheet(tab_name(number, code_set.title))
            _write_page(book, page, [*details, *facts], section.members)


def _write_page(book: Any, page: Any, above: list[list[str]], grid: Grid) -> None:
    as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    as_number = book.add_format({"num_format": "#,##0"})
    for column, title in enumerate(grid.header):
        cells = [row[column] for row in grid.rows]
        labels = [row[0] for row in above if len(row) > 1] if column == 0 else []
        style = as_number if cells and isinstance(cells[0], int) else as_text
        page.set_column(column, column, _width([title, *labels, *cells]), style)
    for number, line in enumerate(above):
        put_row(page, number, line)
    top = len(above) + 1
    put_row(page, top, grid.header, bold)
    for number, row in enumerate(grid.rows, top + 1):
        put_row(page, number, row)
    page.autofilter(top, 0, top + len(grid.rows), len(grid.header) - 1)
    page.repeat_rows(top)
    page.set_landscape()
    page.fit_to_pages(1, 0)


def _width(cells: Iterable[Cell]) -> int:
    return min(_WIDEST, max(_NARROWEST, *(len(str(cell)) + 3 for cell in cells)))
