"""Sets as SQL statements that fill one table."""

import re
from collections.abc import Iterable
from typing import TextIO

from clinvouch.terminology.codes import CodeSet

_ROWS_A_STATEMENT = 500
_TABLE = """\
CREATE TABLE IF NOT EXISTS value_set_member (
    value_set_id VARCHAR(255) NOT NULL,
    value_set_title TEXT NOT NULL,
    code_system VARCHAR(255) NOT NULL,
    code VARCHAR(255) NOT NULL,
    display TEXT NOT NULL
);
"""


def write_sql(sets: Iterable[CodeSet], stream: TextIO) -> None:
    """Running the statements again replaces these sets' rows, and leaves other sets alone."""
    stream.write(_TABLE)
    for code_set in sets:
        identifier, title = _literal(code_set.id), _literal(code_set.title)
        stream.write(f"\nDELETE FROM value_set_member WHERE value_set_id = {identifier};\n")
        rows = [
            f"    ({identifier}, {title}, {', '.join(map(_literal, (code.system, code.code, code.display)))})"
            for code in code_set.codes
        ]
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            values = ",\n".join(rows[start : start + _ROWS_A_STATEMENT])
            stream.write(f"INSERT INTO value_set_member VALUES\n{values};\n")


def _literal(value: str) -> str:
    # Some engines take a backslash as an escape, and some clients act on what begins a line.
    quoted = "'" + value.replace("'", "''") + "'"
    return re.sub(r"[\\\x00-\x1f]", lambda found: f"' || CHR({ord(found[0])}) || '", quoted)
