"""Sets as statements that run unchanged on SQLite, PostgreSQL and DuckDB."""

import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.claim_codes import claim_code

_ROWS_A_STATEMENT = 500
_TABLES = """\
-- Claims hold codes without dots. Join them on the code and its type:
--   JOIN value_set_claim_code v ON v.claim_code = claim.diagnosis AND v.code_type = 'ICD10CM'
-- ICD-9-CM has two types, ICD9DX and ICD9PX, since 4280 can be a diagnosis or a procedure.
CREATE TABLE IF NOT EXISTS value_set_member (
    value_set_id VARCHAR(255) NOT NULL,
    value_set_title TEXT NOT NULL,
    code_system VARCHAR(255) NOT NULL,
    code VARCHAR(255) NOT NULL,
    display TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS value_set_claim_code (
    value_set_id VARCHAR(255) NOT NULL,
    code_type VARCHAR(255) NOT NULL,
    claim_code VARCHAR(255) NOT NULL
);
"""


def write_sql(sets: Iterable[CodeSet], stream: TextIO) -> None:
    """Running the statements again replaces these sets' rows, and leaves other sets alone."""
    stream.write(_TABLES)
    for code_set in sets:
        members = [(code_set.title, code.system, code.code, code.display) for code in code_set.codes]
        _replace(stream, "value_set_member", code_set.id, members)
        # Each once, so that a join counts no claim twice.
        _replace(
            stream, "value_set_claim_code", code_set.id, [*dict.fromkeys(map(claim_code, code_set.codes))]
        )


def _replace(stream: TextIO, table: str, set_id: str, rows: Sequence[Sequence[str]]) -> None:
    identifier = _literal(set_id)
    stream.write(f"\nDELETE FROM {table} WHERE value_set_id = {identifier};\n")
    lines = [f"    ({identifier}, {', '.join(map(_literal, row))})" for row in rows]
    for start in range(0, len(lines), _ROWS_A_STATEMENT):
        values = ",\n".join(lines[start : start + _ROWS_A_STATEMENT])
        stream.write(f"INSERT INTO {table} VALUES\n{values};\n")


def _literal(value: str) -> str:
    """Some engines take a backslash as an escape, and some clients act on what begins a line.

    The three engines share no function for a character, so a tilde follows each such one and is taken away.
    """
    literal = "'" + value.replace("'", "''").replace("\0", "\ufffd") + "'"
    awkward = sorted(set(re.findall(r"[\\\r\n]", value)))
    for character in awkward:
        literal = literal.replace(character, f"{character}~")
    for character in awkward:
        literal = f"REPLACE({literal}, '{character}~', SUBSTR('{character}~', 1, 1))"
    return literal
