"""Write every code of every installed release in each format, and read it back.

python benchmarks/round_trip.py [FORMAT...]
"""

import io
import sqlite3
import sys
from contextlib import closing

from clinvouch.files.sources import File
from clinvouch.terminology import Code, CodeSet, Terminologies, read_sets, system_label, write_sets
from clinvouch.terminology.concepts import HEADING_KINDS

FORMATS = ("json", "csv", "xlsx", "fhir", "fhir-rules", "valueset-db", "cql-codes", "sql")


def every_code():
    """One set for each system, with the codes of all its releases."""
    terminologies = Terminologies()
    terminologies.install_bundled()
    by_system = {}
    for release in terminologies.releases():
        rows = release.concepts().select(["code", "display", "kind"]).to_pylist()
        codes = (
            Code(release.system, r["code"], r["display"]) for r in rows if r["kind"] not in HEADING_KINDS
        )
        by_system.setdefault(release.system, set()).update(codes)
    for system, codes in by_system.items():
        yield CodeSet(id="all", title=system_label(system), codes=tuple(sorted(codes)))


def read_back(code_set, format):
    write_sets([code_set], format, content := io.BytesIO())
    if format != "sql":
        (found,) = read_sets(File.from_bytes("export", content.getvalue()))
        return set(found.codes)
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(content.getvalue().decode())
        return {Code(*row) for row in sql.execute("SELECT code_system, code FROM value_set_member")}


def main():
    failed = False
    for code_set in every_code():
        for format in sys.argv[1:] or FORMATS:
            changed = sorted(code.code for code in read_back(code_set, format) ^ set(code_set.codes))
            print(
                f"{code_set.title}, {len(code_set.codes):,} codes, {format}: {changed[:10] or 'all back'}",
                flush=True,
            )
            failed |= bool(changed)
    return failed


if __name__ == "__main__":
    sys.exit(main())
