"""Finding a list's header, and which of its columns hold codes."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.sheets import Sheet, read_sheets
from clinvouch.files.sources import File
from clinvouch.files.tables import Columns, NoHeaderError, Record, Table, header_key, read_tables, table_under
from clinvouch.terminology.code_shapes import is_loinc_code, is_snomed_id
from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.mentions import looks_like_codes, split_cell, stem_of
from clinvouch.terminology.formats.system_names import SystemName, kind_in, name_in, names_a_system
from clinvouch.workspace import notify

_PLAIN_CODE_HEADERS = ("code", "concept code", "codes", "code value")
_SYSTEMS_IN_HEADERS = (
    *("icd10cm", "icd10pcs", "icd9cm", "icd9", "snomed", "snomedct", "sct", "snomed concept"),
    *("snomedct concept", "loinc", "rxnorm", "rxcui", "cpt", "cpt4", "hcpcs", "cvx", "ndc", "dmd", "ctv3"),
    *("icd10", "icd", "read", "readv2", "read2", "atc", "opcs", "opcs4"),
)
CODE_COLUMNS = {
    "code": [
        *_PLAIN_CODE_HEADERS[1:],
        *(name + ending for name in _SYSTEMS_IN_HEADERS for ending in ("code", "codes", "id", "num", "")),
        *("diagnosis code", "dx code", "procedure code"),
    ],
    "system": [
        *("code system oid", "system uri", "code system", "coding system", "terminology", "code type"),
        *("icd version", "vocab"),
    ],
    "code_kind": ["code category"],
    "vocabulary": ["vocabulary id"],
    "display": [
        *("display name", "term", "description", "code description", "long description", "concept name"),
        *("preferred term", "ctv3 preferred term desc", "long common name", "dmd name"),
        *("label", "name", "desc"),
    ],
}

_ABOUT_A_CODE = re.compile("desc|term(?!inolog)|name|title|label|text|rubric")
_NOT_THE_CODE = re.compile(f"{_ABOUT_A_CODE.pattern}|version|chapter|block|categor|group|parent|count|date")
_NOT_A_CODE_S_NAME = re.compile("list|set|file|source|author|study|categor|group|chapter|system|id$")
_SAMPLE = 50


@dataclass(frozen=True, slots=True)
class CodeColumn:
    position: int
    name: SystemName
    """What its header says."""


@dataclass(frozen=True, slots=True)
class CodeTable:
    table: Table
    columns: list[CodeColumn]
    """None, in a list of OMOP concept ids."""


class ColumnFinder:
    """A known header decides. Failing that, the cells do."""

    def __init__(
        self, columns: Columns, layout: ListLayout, known: KnownCodes, *, system_given: bool
    ) -> None:
        self._columns, self._layout, self._known, self._system_given = columns, layout, known, system_given

    def tables(self, file: File) -> list[CodeTable]:
        if self._layout.column:
            return self._named(file)
        try:
            tables = read_tables(file, self._columns, required=["code"], is_header=_is_header)
        except NoHeaderError as error:
            with suppress(NoHeaderError):
                return [CodeTable(table, []) for table in read_tables(file, self._columns, ["concept_id"])]
            sheets = read_sheets(file)
            if found := _without_header(sheets) or self._by_content(sheets):
                return found
            raise NoHeaderError(f"{error} Rename the column of codes, or name it with --column.") from None
        return [_coded(table, _titled_positions(table)) for table in tables]

    def _named(self, file: File) -> list[CodeTable]:
        wanted = {f"code {number}": [title] for number, title in enumerate(self._layout.column)}
        try:
            tables = read_tables(
                file, wanted | {k: v for k, v in self._columns.items() if k != "code"}, wanted
            )
        except NoHeaderError:
            names = " and ".join(map(repr, self._layout.column))
            raise NoHeaderError(f"{file} has no header row with {names}. Check --column.") from None
        return [_coded(table, [table.titles.index(table.headers[key]) for key in wanted]) for table in tables]

    def _by_content(self, sheets: Sequence[Sheet]) -> list[CodeTable]:
        found = []
        for sheet in sheets:
            try:
                table = self._under_first_header(sheet)
            except InputError:  # The wrong separator.
                continue
            if table and (positions := _titled_positions(table) or self._evident_positions(table)):
                found.append((table, positions))
        if found and sheets[0].separator:
            found = [max(found, key=lambda pair: len(pair[0].titles))]
        return [_coded(table, positions, announce=True) for table, positions in found]

    def _under_first_header(self, sheet: Sheet) -> Table | None:
        """The header is the fullest of the rows above the first that holds a code."""
        top = list(islice(sheet.rows(), limits.ROWS_ABOVE_HEADER + 2))
        above = list(takewhile(lambda row: _is_header(row[1], years=False), top)) or top[:1]
        if len(above) == len(top) or not _is_header(above[-1][1]):
            return None
        header = max(reversed(above), key=lambda row: sum(map(bool, row[1])))
        table = table_under(sheet, header, self._columns)
        systems = _positions(table, names_a_system) if "system" not in table.headers else []
        return table.with_column("system", systems[0]) if len(systems) == 1 else table

    def _evident_positions(self, table: Table) -> list[int]:
        """The one column that holds codes, if something besides their look says so."""
        candidates = _positions(table, looks_like_codes)
        hinted = [at for at in candidates if re.search("code|diag|dx", header_key(table.titles[at]))]
        vouched = [at for at in candidates if self._are_known(table, at)]
        stated = candidates if self._system_given or {"system", "vocabulary"} & table.headers.keys() else []
        return next((found for found in (vouched, hinted, stated) if len(found) == 1), [])

    def _are_known(self, table: Table, position: int) -> bool:
        def is_known(record: Record) -> bool:
            text = next(split_cell(record.cell(position)), ("", False))[0]
            if is_snomed_id(text) or is_loinc_code(text):
                return True
            # A number is a code of some system by chance, and so is many a count or weight.
            stem = stem_of(text)
            return bool(re.match(r"[A-Z]|\d{3}\.", stem)) and any(self._known.holds(s, stem) for s in systems)

        systems, sample = self._known.systems(), table.records[:_SAMPLE]
        return 2 * sum(map(is_known, sample)) > len(sample)


def _is_header(cells: Sequence[str], *, years: bool = True) -> bool:
    """Whether it holds no code. A row of data can name a system too, in a cell such as ICD9CM."""
    if years and any("code" in header_key(cell) and len(cell) < 40 for cell in cells):
        return True
    return not any(
        looks_like_codes(cell) and not (years and re.fullmatch(r"(19|20)\d\d|[a-z]+\d", cell))
        for cell in cells
    )


def _positions(table: Table, fits: Callable[[str], bool]) -> list[int]:
    """The columns in which nearly every filled cell fits."""
    found = []
    for position in range(len(table.titles)):
        cells = list(islice(filter(None, (record.cell(position) for record in table.records)), _SAMPLE))
        if cells and sum(map(fits, cells)) >= 0.6 * len(cells):
            found.append(position)
    return found


def _titled_positions(table: Table) -> list[int]:
    """The column that is called "code", or else each one that is named for a system."""
    main = [table.titles.index(table.headers["code"])] if "code" in table.headers else []
    if main and header_key(table.headers["code"]) in map(header_key, _PLAIN_CODE_HEADERS):
        return main
    named = [
        position
        for position in _positions(table, looks_like_codes)
        if name_in(title := table.titles[position]) and not _NOT_THE_CODE.search(header_key(title))
    ]
    if main and not name_in(table.headers["code"]):
        # In a list that numbers its rows, "id" is not the code.
        return named if named and header_key(table.headers["code"]) == "id" else main
    positions = sorted({*main, *named})
    if len({name_in(table.titles[position]) for position in positions}) < len(positions):
        titles = ", ".join(repr(table.titles[position]) for position in positions)
        raise InputError(
            f"{table.sheet.place} has several columns of codes for one system ({titles}). "
            "Name each one that you want with --column."
        )
    return positions


def _coded(table: Table, positions: list[int], *, announce: bool = False) -> CodeTable:
    titles = [table.titles[position] for position in positions]
    if announce or len(titles) > 1:
        notify(f"{table.sheet.place}: The codes were taken from {', '.join(map(repr, titles))}.")
    table = table.with_column("code", positions[0])
    if "display" not in table.headers:
        keys = [header_key(title) if title not in table.headers.values() else "" for title in table.titles]
        fitting = (_ABOUT_A_CODE.search(key) and not _NOT_A_CODE_S_NAME.search(key) for key in keys)
        if described := [at for at, fits in enumerate(fitting) if fits and at not in positions]:
            table = table.with_column("display", described[0])
    names = (name_in(title) or SystemName(kind=kind_in(title)) for title in titles)
    return CodeTable(table, list(map(CodeColumn, positions, names)))


def _without_header(sheets: Sequence[Sheet]) -> list[CodeTable]:
    """Bare codes, each with or without its description."""

    def is_code(cell: str) -> bool:
        single = re.fullmatch(r"[\w.+-]*\d[\w.+*%-]*", cell) and not name_in(cell)
        # Without the space, `428.0,123` might be a code and its count.
        return bool(single) or (looks_like_codes(cell) and not re.search(r"[,;|]\S|\t", cell))

    def table(sheet: Sheet) -> Table | None:
        records = []
        for number, (code, *rest) in sheet.rows():
            if not is_code(code) or any(rest[1:]) or any(map(is_code, rest)):
                return None
            values = {"code": code, "display": "".join(rest)}
            records.append(Record(number, f"{sheet.place}, row {number}", values, [code]))
        return Table(sheet, [], {"code": ""}, [], records) if records else None

    found = []
    for sheet in sheets:
        # Under the wrong separator, quoting looks broken.
        with suppress(InputError):
            if listed := table(sheet):
                found.append(CodeTable(listed, [CodeColumn(0, SystemName())]))
    return found[:1] if sheets and sheets[0].separator else found
