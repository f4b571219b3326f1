"""Tables as people save them: CSV with any usual separator, Excel, or JSON Lines.

The caller names its columns and their spellings. The header is the row that matches them best, which also
settles the separator and passes over any titles.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.json_text import read_json_values, to_json
from clinvouch.files.sheets import Row, Sheet, read_sheets
from clinvouch.files.sources import File, Source, as_file

Columns = Mapping[str, Sequence[str]]
"""Each column's name, and its other spellings, best first. Case, spaces and punctuation do not count."""

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


class NoHeaderError(InputError):
    """No row names the required columns."""


@dataclass(frozen=True, slots=True)
class Record:
    """One row. `record["title"]` is trimmed text, and empty where the cell or the whole column is missing."""

    row: int
    place: str
    """For messages: `titles.csv, row 7`."""
    values: dict[str, str]
    cells: Sequence[str] = ()
    """The whole row of a CSV file or a worksheet."""

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    def __getitem__(self, column: str) -> str:
        return self.values.get(column, "")


@dataclass(frozen=True, slots=True)
class Table:
    sheet: Sheet
    titles: list[str]
    """The whole header row."""
    headers: dict[str, str]
    """The columns that were found, with the header that each has in the file."""
    above: list[list[str]]
    """The rows above the header."""
    records: list[Record]

    def with_column(self, name: str, position: int) -> "Table":
        """The table with this column under this name."""
        if self.headers.get(name) == self.titles[position] != "":
            return self
        records = [replace(each, values=each.values | {name: each.cell(position)}) for each in self.records]
        return replace(self, headers=self.headers | {name: self.titles[position]}, records=records)


def read_records(source: Source, columns: Columns, required: Collection[str] = ()) -> list[Record]:
    """The rows of a table. Of a workbook, those of every sheet with the required columns.

    In JSON, a list of values becomes one text with `; ` between them.
    """
    file = as_file(source)
    if is_json(file):
        return list(_json_records(file, columns, required))
    return [record for table in read_tables(file, columns, required) for record in table.records]


def read_tables(
    source: Source,
    columns: Columns,
    required: Collection[str] = (),
    *,
    is_header: Callable[[list[str]], bool] = lambda cells: True,
) -> list[Table]:
    """The table of a text file, or of each worksheet that has the required columns.

    `is_header` can rule out a row of data in which a cell happens to be the name of a column.
    """
    file = as_file(source)
    sheets = read_sheets(file)
    spellings = _spellings(columns)
    found = [header for sheet in sheets if (header := _find_header(sheet, spellings, required, is_header))]
    if not found:
        raise NoHeaderError(
            f"{file} {'is empty' if _is_empty(sheets) else 'has no header that is recognised'}. "
            f"It needs a header row with {_wanted(columns, required or columns)}."
        )
    if not sheets[0].separator:
        return [_table(header) for header in found]
    # A header of one column fits every separator, and the right one is then absent from the rows too.
    best = max(header.fit for header in found)
    errors = []
    for header in (header for header in found if header.fit == best):
        try:
            return [_table(header)]
        except InputError as error:
            errors.append(error)
    raise errors[0]


def table_under(sheet: Sheet, header: Row, columns: Columns) -> Table:
    """The table below a row that the caller knows to be the header."""
    return _table(_Header(sheet, header, _match(header[1], _spellings(columns))))


def is_json(file: File) -> bool:
    return file.suffix in JSON_SUFFIXES or bool(re.match(r"\{|\[\s*[{\]]", file.opening()))


def header_key(text: str) -> str:
    """What two spellings of one header have in common."""
    return re.sub(r"[\W_]+", "", text.casefold())


@dataclass(frozen=True, slots=True)
class _Header:
    sheet: Sheet
    row: Row
    positions: dict[str, int]

    @property
    def fit(self) -> tuple[int, int]:
        return len(self.positions), sum(map(bool, self.row[1]))


def _is_empty(sheets: Sequence[Sheet]) -> bool:
    """Reports broken quoting, which can hide a header, if no separator makes sense of it."""
    rows, errors = list[Row](), []
    for sheet in sheets:
        try:
            rows += islice(sheet.rows(), 2)
        except InputError as error:
            errors.append(error)
    if errors and len(errors) == len(sheets):
        raise errors[0]
    return not rows


def _spellings(columns: Columns) -> dict[str, list[str]]:
    return {name: [header_key(text) for text in (name, *others)] for name, others in columns.items()}


def _match(cells: Sequence[str], spellings: Mapping[str, list[str]]) -> dict[str, int]:
    keys = [header_key(cell) for cell in cells]
    positions: dict[str, int] = {}
    for name, wanted in spellings.items():
        matches = (keys.index(key) for key in wanted if key in keys)
        if (position := next((p for p in matches if p not in positions.values()), None)) is not None:
            positions[name] = position
    return positions


def _find_header(
    sheet: Sheet,
    spellings: Mapping[str, list[str]],
    required: Collection[str],
    is_header: Callable[[list[str]], bool],
) -> _Header | None:
    candidates = []
    # Under the wrong separator, quoting looks broken.
    with suppress(InputError):
        for row in islice(sheet.rows(), limits.ROWS_ABOVE_HEADER + 1):
            # Under the wrong separator, `code;system` would pass for "code system".
            cells = ["" if re.search(r"[,;\t|]", cell) else cell for cell in row[1]]
            positions = _match(cells, spellings)
            if positions and all(name in positions for name in required) and is_header(row[1]):
                candidates.append(_Header(sheet, row, positions))
    return max(candidates, key=lambda header: header.fit, default=None)


def _table(header: _Header) -> Table:
    sheet, (header_number, titles) = header.sheet, header.row
    keys = [header_key(title) for title in titles]
    for position in header.positions.values():
        if keys.count(keys[position]) > 1:
            raise InputError(
                f"{sheet.place} has two columns called {titles[position]!r}. Rename or remove one."
            )
    above, records = [], []
    for number, cells in sheet.rows():
        place = f"{sheet.place}, row {number}"
        if number < header_number:
            above.append(cells)
        elif cells != titles:  # Files joined end to end repeat their header.
            if sheet.separator and any(cells[len(titles) :]):
                raise InputError(
                    f"{place} has more cells than the header. "
                    f"Put quotation marks around any text that contains {sheet.separator!r}."
                )
            values = {name: cells[at] for name, at in header.positions.items() if at < len(cells)}
            records.append(Record(number, place, values, cells))
    return Table(sheet, titles, {name: titles[at] for name, at in header.positions.items()}, above, records)


def _json_records(file: File, columns: Columns, required: Collection[str]) -> Iterator[Record]:
    spellings = _spellings(columns)
    for number, (place, value) in enumerate(read_json_values(file), 1):
        if not isinstance(value, dict):
            raise InputError(f"{place} is not a JSON object. Write one object a line.")
        values = _cells(value, spellings)
        if missing := [name for name in required if name not in values]:
            raise InputError(f"{place} needs {_wanted(columns, missing)}.")
        yield Record(number, place, values)


def json_cells(item: Mapping[str, object], columns: Columns) -> dict[str, str]:
    """Those of `columns` that a JSON object has, as a table would hold them."""
    return _cells(item, _spellings(columns))


def _cells(item: Mapping[str, object], spellings: Mapping[str, list[str]]) -> dict[str, str]:
    values = list(item.values())
    return {name: _text(values[at]) for name, at in _match(list(item), spellings).items()}


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(item.strip() if isinstance(item, str) else to_json(item) for item in value)
    return value.strip() if isinstance(value, str) else "" if value is None else to_json(value)


def _wanted(columns: Columns, names: Collection[str]) -> str:
    def spelled(name: str) -> str:
        return f'"{name}" (or {", ".join(columns[name][:3])})' if columns[name] else f'"{name}"'

    return " and ".join(map(spelled, names))
