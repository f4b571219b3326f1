import io

import pytest
from rich.table import Column

from clinvouch.cli.console import console, table


def shown(count, title):
    rows = table("Id", "Title", Column("Codes", justify="right"))
    for _ in range(count):
        rows.add_row("gout", title, "7")
    console(out := io.StringIO()).print(rows)
    return [line.rstrip() for line in out.getvalue().splitlines()]


@pytest.mark.parametrize("title", ["Gout", "[bold]\x1b[31m red", "痛風 gout"])
def test_a_long_table_looks_like_a_short_one(title):
    assert shown(500, title)[:4] == shown(2, title)


def test_a_long_table_wraps_and_cuts_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    lines = shown(500, "痛" * 30 + " word" * 20)
    assert ("".join(lines).count("痛"), "".join(lines).count("word")) == (15_000, 10_000)
