"""How often a site's records use each code."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clinvouch.errors import InputError
from clinvouch.files.tables import Record, read_records
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.code_columns import CODE_COLUMNS
from clinvouch.terminology.formats.code_shapes import ruin
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes, system_named
from clinvouch.terminology.systems import ICD10CM, normalize_code
from clinvouch.workspace import notify, track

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

    def count(self, code: Code) -> int:
        """The records with this very code; those of its descendants are not added."""
        return self.counts.get((code.system, code.code), 0) + self.counts.get(_key("", code.code), 0)


def read_usage(path: str | Path) -> Usage:
    """From a MEDS folder, or from a table (CSV, Excel or JSON Lines) with a code and a count in each row."""
    path = Path(path).expanduser()
    counts = _count_meds(path) if path.is_dir() else _count_table(path)
    if not any(counts.values()):
        raise InputError(
            f"{path} counts no code of a known system. Write codes as SYSTEM/CODE, such as ICD10CM/I50.23, "
            "or map them with parent_codes in metadata/codes.parquet."
        )
    return Usage(counts)


def _key(system: str, code: str) -> tuple[str, str]:
    # Of the systems in use, only ICD-10 is commonly stored in another spelling.
    return system, normalize_code(system or ICD10CM, code)


def _count_meds(folder: Path) -> Counter[tuple[str, str]]:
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
    counts = Counter[tuple[str, str]]()
    for name, number in events.items():
        counts.update({(code.system, code.code): number for code in standard_codes(name, parents.get(name))})
    return counts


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


def _count_table(path: Path) -> Counter[tuple[str, str]]:
    counts, unknown = Counter[tuple[str, str]](), set()
    for record in read_records(path, _COLUMNS, required=["code", "count"]):
        text, name = record["code"], record["system"] or record["vocabulary"]
        # The value is not shown: this table comes from patient records.
        if reason := ruin(text, ""):
            raise InputError(
                f"{record.place}: The code {reason}. Export the table again, with codes as text."
            )
        if code := parse_meds_code(text):
            counts[code.system, code.code] += _number(record)
        elif name and not system_named(name):
            unknown.add(name)
        elif text:
            counts[_key(system_named(name) or "", text)] += _number(record)
    if unknown:
        notify(f"The counts of these unknown code systems are not used: {', '.join(sorted(unknown)[:10])}.")
    return counts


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
