"""The SQL export, on each engine that it is for."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest
from hypothesis import given

from clinvouch.terminology import ICD10CM, Code, CodeSet
from clinvouch.terminology.systems import ICD9CM, NDC
from tests.terminology.formats.test_writing import libraries, written


def on_sqlite(script, query):
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(script)
        return sql.execute(query).fetchall()


def on_duckdb(script, query):
    with duckdb.connect() as sql:
        sql.execute(script)
        return sql.execute(query).fetchall()


@pytest.fixture(scope="module")
def on_postgresql():
    """A server of its own, which listens only on a socket in its folder."""
    programs = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not programs[0]:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=""):
            command = [Path(programs[0]).with_name(program), *arguments]
            done = subprocess.run(command, input=script.encode(), capture_output=True, user=user, cwd=folder)
            assert done.returncode == 0, done.stderr
            return done.stdout

        def ask(script, query):
            script = (
                f"BEGIN;\n{script}\nSELECT coalesce(json_agg(found), '[]') FROM ({query}) found;\nROLLBACK;"
            )
            options = ("-XqAt", "-v", "ON_ERROR_STOP=1", "-h", folder, "dbname=postgres client_encoding=UTF8")
            return [tuple(row.values()) for row in json.loads(run("psql", *options, script=script))]

        run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-D", "data")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-F -k {folder} -h ''", "start")
        yield ask
        run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture(scope="module", params=["SQLite", "DuckDB", "PostgreSQL"])
def engine(request):
    local = {"SQLite": on_sqlite, "DuckDB": on_duckdb}
    return local.get(request.param) or request.getfixturevalue("on_postgresql")


def members(engine, sets):
    rows = engine(written(sets, "sql").decode() * 2, "SELECT * FROM value_set_member")
    return sorted(rows), sorted((s.id, s.title, c.system, c.code, c.display) for s in sets for c in s.codes)


@given(sets=libraries)
def test_text_stays_text_and_the_script_can_run_twice(engine, sets):
    found, expected = members(engine, sets)
    assert found == expected


def test_lines_and_backslashes_are_kept_and_never_act(engine):
    text = "one\r\n\\echo two\n.quit\n~\\~ :name '" + "\n" * 2000 + "\\"
    found, expected = members(engine, [CodeSet(id="a\\", title=text, codes=(Code(ICD10CM, "I10", text),))])
    assert found == expected


def test_it_joins_to_claims_without_dots(engine):
    codes = (Code(ICD10CM, "I50.9"), Code(ICD9CM, "428.0"), Code(ICD9CM, "84.11"), Code(NDC, "0597-0152-30"))
    claims = """
        CREATE TABLE claim (id INTEGER, type TEXT, code TEXT);
        INSERT INTO claim VALUES (1, 'ICD10CM', 'I509'), (2, 'ICD9DX', '4280'), (3, 'ICD9PX', '4280'),
            (4, 'ICD9PX', '8411'), (5, 'ICD9DX', '8411'), (6, 'NDC', '00597015230'), (7, 'ICD10CM', 'I10');"""
    query = "SELECT id FROM claim JOIN value_set_claim_code ON claim_code = code AND code_type = type"
    script = written([CodeSet(id="a", title="A", codes=codes)], "sql").decode() + claims
    assert sorted(engine(script, query)) == [(1,), (2,), (4,), (6,)]
