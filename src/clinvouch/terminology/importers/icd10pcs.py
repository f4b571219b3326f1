"""The structure of ICD-10-PCS, which its order file gives only through codes and titles.

Each character is an axis: section, body system, operation, body part, approach, device and qualifier.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from clinvouch.terminology.importers.entries import Entry

_SURGICAL_SECTION = "Medical and Surgical"
_APPROACH = re.compile(r", ((?:Open|Percutaneous|External|Via Natural)[^,]*)")
_PREPOSITION = r" (?:with|to|from|using|of|in|into|on)\b"
_DANGLING = re.compile(rf"{_PREPOSITION}(?={_PREPOSITION}|$)")


def with_axes(listed: dict[str, Entry]) -> list[Entry]:
    """The codes under body parts, tables (an operation on a body system), body systems and sections."""
    tables = {code: entry for code, entry in listed.items() if len(code) == 3}
    rows = defaultdict(list)
    for entry in listed.values():
        if len(entry.code) == 7:
            rows[entry.code[:4]].append(entry)
    headings = _headings(tables.values())
    for table in tables.values():
        table.parent, table.kind = table.code[:2], "table"
    groups = []
    for prefix, codes in rows.items():
        groups.append(
            Entry(prefix, _shared_title(codes), parent=prefix[:3], kind="body part", billable=False)
        )
        operation = tables[prefix[:3]].display.rpartition(", ")[2] if prefix[:3] in tables else ""
        for entry in codes:
            entry.parent, entry.kind = prefix, "procedure"
            entry.add_property("operation", operation)
            if approach := _APPROACH.search(entry.display):
                entry.add_property("approach", approach[1].removesuffix(" Approach"))
    return [*headings, *listed.values(), *groups]


def _headings(tables: Iterable[Entry]) -> list[Entry]:
    """A table's title names its section (but for the surgical one), its body system and its operation."""
    headings: dict[str, Entry] = {}
    for table in tables:
        names = table.display.split(", ")
        section = _SURGICAL_SECTION if table.code.startswith("0") else names.pop(0)
        body_system = ", ".join(names[:-1] or names) or section
        headings.setdefault(table.code[0], Entry(table.code[0], section, kind="chapter", billable=False))
        block = Entry(table.code[:2], body_system, parent=table.code[0], kind="block", billable=False)
        headings.setdefault(block.code, block)
    return list(headings.values())


def _shared_title(codes: list[Entry]) -> str:
    """The words that are in the title of every code, up to the approach."""
    titles = [_APPROACH.split(entry.display)[0] for entry in codes]
    shared = set.intersection(*(set(title.replace(",", "").split()) for title in titles))
    words = [word for word in titles[0].split() if word.rstrip(",") in shared]
    return _DANGLING.sub("", " ".join(words).rstrip(",")).rstrip(",")
