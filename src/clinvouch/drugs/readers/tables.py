"""Tables. A row stays a span of the running text, and gains the headers that the running text loses."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from clinvouch.drugs.documents import Row
from clinvouch.files.xml_text import Element

_LONG_ROW = 320
_SHORT_CELL = 90
_WIDEST_SPAN = 50
_INK = re.compile(r"[^\s•|]+")


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    repeated: bool = False
    """The cell belongs to an earlier row or column, and spans this place."""


@dataclass(frozen=True, slots=True)
class Table:
    caption: str
    grid: list[list[Cell]]
    header_rows: int


def read_table(element: Element) -> Table:
    """An SPL table, with spanning cells repeated in each place that they cover."""
    grid: list[list[Cell]] = []
    hanging: dict[tuple[int, int], Cell] = {}
    lines = [
        *element.iterfind("{*}thead/{*}tr"),
        *element.iterfind("{*}tbody/{*}tr"),
        *element.iterfind("{*}tr"),
    ]
    for number, line in enumerate(lines):
        cells: list[Cell] = []
        for source in line.iterchildren("{*}td", "{*}th"):
            while (number, len(cells)) in hanging:
                cells.append(hanging[number, len(cells)])
            cell = Cell(_text(source))
            for across in range(_span(source, "colspan")):
                for down in range(1, _span(source, "rowspan")):
                    hanging[number + down, len(cells)] = replace(cell, repeated=True)
                cells.append(replace(cell, repeated=True) if across else cell)
        while (number, len(cells)) in hanging:
            cells.append(hanging[number, len(cells)])
        grid.append(cells)
    caption = element.find("{*}caption")
    header_rows = len(element.findall("{*}thead/{*}tr")) or _header_rows(grid)
    if all(map(_one_text, grid[:header_rows])) and any(map(_one_text, grid[header_rows:-1])):
        header_rows = 0  # The heading of the first group of rows, marked as if it headed them all.
    return Table("" if caption is None else _text(caption), grid, header_rows)


def locate_rows(tables: Sequence[Table], text: str, offset: int) -> Iterator[Row]:
    """The rows of `tables` as spans of `text`, which starts at `offset` in its document."""
    if not tables:
        return
    finder = _Finder(text)
    for table in tables:
        for source, context, reading in _pieces(table):
            if span := finder.find(source):
                yield Row(offset + span[0], offset + span[1], context, reading)


def _pieces(table: Table) -> Iterator[tuple[str, str, str]]:
    """The source text, context and reading of each row, or of each cell of a long row."""
    head = table.grid[: table.header_rows]
    caption = re.sub(r"^Table \w+\W*", "", table.caption)
    band = ""

    def header(column: int) -> str:
        return " ".join(dict.fromkeys(row[column].text for row in head if column < len(row))).strip()

    for cells in table.grid[table.header_rows :]:
        own = [(column, cell.text) for column, cell in enumerate(cells) if cell.text and not cell.repeated]
        source = " ".join(text for _, text in own)
        if _one_text(cells) and len(source) <= _SHORT_CELL:
            band = source
            yield source, caption, source
        elif _one_text(cells):
            yield source, "", ""
        elif len(source) <= _LONG_ROW:
            named = dict.fromkeys(
                _joined(header(column), cell.text) for column, cell in enumerate(cells) if cell.text
            )
            yield source, _joined(caption, band), "; ".join(named)
        else:
            subject = cells[0].text[: 2 * _SHORT_CELL]
            for column, text in own:
                yield text, _joined(band or caption, subject if column else "", header(column)), ""


def _header_rows(grid: list[list[Cell]]) -> int:
    """Many tables mark no header. A first row of several short cells without doses is taken for one."""
    first = grid[0] if len(grid) > 1 else []
    wordy = any(len(cell.text) > _SHORT_CELL or re.search(r"\d mg|:$", cell.text) for cell in first)
    return 0 if wordy or _one_text(first) else 1


def _one_text(cells: list[Cell]) -> bool:
    return len({cell.text for cell in cells} - {""}) <= 1


def _joined(*parts: str) -> str:
    return ": ".join(part.rstrip(": ") for part in parts if part)


def _text(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "")
    return max(1, min(int(value), _WIDEST_SPAN)) if value.isdecimal() and len(value) < 6 else 1


class _Finder:
    """Finds successive pieces of a text, whatever the spacing."""

    def __init__(self, text: str) -> None:
        words = list(_INK.finditer(text))
        self._ink = "".join(word[0] for word in words)
        self._in_ink = [0, *accumulate(len(word[0]) for word in words)]
        self._in_text = [word.start() for word in words]
        self._cursor = 0

    def find(self, piece: str) -> tuple[int, int] | None:
        ink = "".join(_INK.findall(piece))
        if not ink or (start := self._ink.find(ink, self._cursor)) < 0:
            return None
        self._cursor = start + len(ink)
        return self._position(start), self._position(self._cursor - 1) + 1

    def _position(self, index: int) -> int:
        word = bisect_right(self._in_ink, index) - 1
        return self._in_text[word] + index - self._in_ink[word]
