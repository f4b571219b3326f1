"""How often a site's records use each code."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clinvouch.errors import InputError
from clinvouch.files.tables import Record, read_records
from clinvouch.terminology.code_shapes import ruin
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.code_columns import CODE_COLUMNS
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes
from clinvouch.terminology.formats.system_names import SystemName, names_a_system, stated_name
from clinvouch.terminology.hierarchies import Hierarchies
from clinvouch.terminology.systems import ICD9CM, ICD10CM, dotted_icd9, is_icd9_procedure, normalize_code
from clinvouch.workspace import Workspace, notify, track

_COLUMNS = {
    **CODE_COLUMNS,
    "count": ["records", "record count", "n", "frequency", "freq", "usage", "occurrences", "events", "total"],
}
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3})*")


@dataclass(frozen=True, slots=True)
class Usage:
    """Totals only: nothing here is about one patient."""

    counts: Mapping[tuple[str, str], int]
    """By system and code. The system is empty where a table did not name it."""
    below: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """The records of each code's descendants."""

    def count(self, code: Code) -> int:
        """The records with this code, or with any code below it."""
        return self.own_count(code) + self.below.get((code.system, code.code), 0)

    def own_count(self, code: Code) -> int:
        """The records with this very code, which can be added up over a set."""
        nameless = {_key("", code.code)}
        if code.system == ICD9CM and not is_icd9_procedure(code.code):
            nameless.add(_key("", code.code.replace(".", "")))
        return sum(self.counts.get(key, 0) for key in {(code.system, code.code), *nameless})


Tally = Counter[frozenset[tuple[str, str]]]
"""The number of records that count as all of these codes, each given with its system."""


def read_usage(path: str | Path, *, workspace: Workspace | None = None) -> Usage:
    """From a MEDS folder, or from a table (CSV, Excel or JSON Lines) with a code and a count in each row."""
    path = Path(path).expanduser()
    tally = _count_meds(path) if path.is_dir() else _count_table(path)
    hierarchies = Hierarchies(workspace)
    counts, below = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for keys, number in tally.items():
        counts.update(dict.fromkeys(keys, number))
        # A record counts once for an ancestor, however many of its codes lie below it.
        above = {ancestor for key in keys for ancestor in hierarchies.above(*key)}
        below.update(dict.fromkeys(above - keys, number))
    if not any(counts.values()):
        raise InputError(
            f"{path} counts no code of a known system. Write codes as SYSTEM/CODE, such as ICD10CM/I50.23, "
            "or map them with parent_codes in metadata/codes.parquet."
        )
    return Usage(counts, below)


def _key(system: str, code: str) -> tuple[str, str]:
    # Of the systems in use, only ICD-10 is commonly stored in another spelling.
    return system, normalize_code(system or ICD10CM, code)


def _count_meds(folder: Path) -> Tally:
    shards = sorted((folder / "data").rglob("[!.]*.parquet"))
    if not shards:
        raise InputError(
            f"{folder} has no data/*.parquet. Name a MEDS folder, or a table of codes and counts."
        )
    events = Counter[str]()
    for shard in track(shards, "Counting codes"):
        for batch in _batches(shard, ["code"]):
            tally = batch["code"].drop_null().cast("string").value_counts()
            events.update(dict(zip(*(column.to_pylist() for column in tally.flatten()), strict=True)))
    parents = _parent_codes(folder / "metadata" / "codes.parquet")
    tally = Tally()
    for name, number in events.items():
        tally[frozenset((c.system, c.code) for c in standard_codes(name, parents.get(name)))] += number
    return tally


def _parent_codes(path: Path) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {}
    for batch in _batches(path, ["code"], optional=["parent_codes"]) if path.exists() else ():
        for row in batch.to_pylist():
            parents.setdefault(row["code"], []).extend(row.get("parent_codes") or ())
    return parents


def _batches(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            if missing := [name for name in required if name not in names]:
                raise InputError(
                    f'{path} has no "{missing[0]}" column. Check that the folder is in MEDS form.'
                )
            yield from file.iter_batches(1 << 20, columns=[*required, *(n for n in optional if n in names)])
    except pa.ArrowException:
        raise InputError(f"{path} cannot be read as Parquet. Copy or export it again.") from None


def _count_table(path: Path) -> Tally:
    tally, unknown = Tally(), set()
    for record in read_records(path, _COLUMNS, required=["code", "count"]):
        text, name = record["code"], record["system"] or record["vocabulary"]
        # The value is not shown: this table comes from patient records.
        if reason := ruin(text, ""):
            raise InputError(
                f"{record.place}: The code {reason}. Export the table again, with codes as text."
            )
        if code := parse_meds_code(text):
            tally[frozenset([(code.system, code.code)])] += _number(record)
        elif name and not names_a_system(name):
            unknown.add(name)
        elif text:
            tally[frozenset([_named_key(stated_name(name) if name else SystemName(), text)])] += _number(
                record
            )
    if unknown:
        notify(f"The counts of these unknown code systems are not used: {', '.join(sorted(unknown)[:10])}.")
    return tally


def _named_key(name: SystemName, code: str) -> tuple[str, str]:
    """Claims drop the dot of ICD-9-CM. Unless the system says "procedure", the code is a diagnosis."""
    if name.system == ICD9CM and "." not in code:
        return ICD9CM, dotted_icd9(code.upper(), procedure=name.kind == "procedure")
    return _key(name.system, code)


def _number(record: Record) -> int:
    text = record["count"]
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if whole := re.fullmatch(r"(\d{1,18})([.,]0{1,2})?", text or "0"):
        return int(whole[1])
    if re.fullmatch(r"\d(\.\d+)?e\+?\d\d?", text, re.IGNORECASE):
        return round(float(text))
    # A small count that was suppressed, such as <11, still shows that the code is used.
    if re.fullmatch(r"(<=?|≤)\s*\d+", text):
        return 1
    raise InputError(f"{record.place}: The count is not a whole number. Correct it.")
