"""CVX, from the CDC's list of vaccine codes."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.files.sources import File
from clinvouch.terminology.importers import entries
from clinvouch.terminology.importers.entries import Entry
from clinvouch.terminology.importers.loading import named
from clinvouch.terminology.staging import Sql, Staged
from clinvouch.terminology.systems import CVX, normalize_code

_RECORD = re.compile(
    r"\s*(?P<code>\d+) *\|(?P<short>[^|]*)\|(?P<full>[^|]*)\|(?P<notes>[^|]*)\|(?P<status>[^|]*)"
    r"(?:\|\d*)?\|(?P<other>\w*) *\|(?P<updated>\d{4}[/-]\d\d[/-]\d\d)[^\n]*"
)


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in named(files, r"cvx.*\.txt"):
        # A note may run over several lines, so the text is matched as a whole.
        text = file.read_bytes().decode("utf-8-sig", "replace")
        records = list(_RECORD.finditer(text))
        if not records or _RECORD.sub("", text).strip():
            raise entries.cut_short(file, "a line is not in the publisher's layout")
        entries.register(sql, map(_entry, records))
        date = max(record["updated"] for record in records).replace("/", "-")
        yield Staged(
            system=CVX,
            version=date.replace("-", ""),
            date=date,
            digest=entries.digest(file),
            concepts=entries.CONCEPTS,
            relations=entries.HIERARCHY,
        )


def _entry(record: re.Match[str]) -> Entry:
    """An "Inactive" vaccine is no longer given, but its code stays in use for past doses."""
    entry = Entry(
        normalize_code(CVX, record["code"]), record["short"].strip(), definition=record["notes"].strip()
    )
    entry.synonyms = list(filter(None, [record["full"].strip()]))
    entry.add_property("vaccine-status", record["status"].strip())
    entry.add_property("non-vaccine", record["other"].lower())
    return entry
