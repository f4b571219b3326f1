"""The categories into which a table such as Charlson's divides its codes."""

from collections.abc import Sequence

from clinvouch.errors import InputError
from clinvouch.files.tables import Record, Table, header_key
from clinvouch.terminology.formats.layout import NO_CATEGORIES

_CATEGORIES = ("comorbidity", "comorbidities", "category", "categories", "group", "grouping")
_CATEGORIES_OR_NAMES = (
    *("comorbid condition", "condition", "conditions", "disease", "illness", "phenotype", "outcome"),
    *("variable", "covariate"),
)
"""In other lists these headers stand over the name of each single code."""
_TICKS = {"1": True, "x": True, "0": False, "": False}
_LEAST_TICKED_COLUMNS = 3


def categorise(
    table: Table, records: Sequence[Record], asked: str | None, *, several_a_row: bool
) -> tuple[str, dict[str, list[Record]]]:
    """What divides the rows, and the rows of each category. Those that have none are under ""."""
    if asked == NO_CATEGORIES:
        return "", {}
    # "# Comorbidities" is a count.
    free = [title not in table.headers.values() and not title.startswith("#") for title in table.titles]
    keys = [header_key(title) for title in table.titles]
    if asked:
        if header_key(asked) not in keys:
            raise InputError(f"{table.sheet.place} has no column called {asked!r}. Check --category.")
        position = keys.index(header_key(asked))
        return f"the column {table.titles[position]!r}", _by_column(records, position)
    for name in (*_CATEGORIES[:2], *_CATEGORIES_OR_NAMES, *_CATEGORIES[2:]):
        for position, key in enumerate(keys):
            if free[position] and key.removesuffix("name") == header_key(name):
                groups = _by_column(records, position)
                names_each_code = len(groups) == len(records) and not several_a_row
                if groups.keys() - {""} and (name in _CATEGORIES or not names_each_code):
                    return f"the column {table.titles[position]!r}", groups
    return "its ticked columns", _by_ticks(table, records, [at for at, is_free in enumerate(free) if is_free])


def _by_column(records: Sequence[Record], position: int) -> dict[str, list[Record]]:
    names = [" ".join(record.cell(position).split()) for record in records]
    filled = [name for name in names if name]
    # A name in a merged cell, or on its first row only, is never repeated.
    carried = len(filled) == len(set(filled))
    spellings: dict[str, str] = {}
    groups: dict[str, list[Record]] = {}
    current = ""
    for record, name in zip(records, names, strict=True):
        current = name or (current if carried else "")
        groups.setdefault(spellings.setdefault(current.casefold(), current), []).append(record)
    return groups


def _by_ticks(table: Table, records: Sequence[Record], positions: list[int]) -> dict[str, list[Record]]:
    """AHRQ's Elixhauser table has a column of ones and zeros for each comorbidity."""
    groups = {
        table.titles[at]: [record for record in records if _TICKS[record.cell(at).casefold()]]
        for at in positions
        if table.titles[at][:1].isalpha() and all(record.cell(at).casefold() in _TICKS for record in records)
    }
    partial = {title: rows for title, rows in groups.items() if 0 < len(rows) < len(records)}
    covered = {record.row for rows in partial.values() for record in rows}
    return partial if len(partial) >= _LEAST_TICKED_COLUMNS and len(covered) == len(records) else {}
