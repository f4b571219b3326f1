"""The worked study in the docs, from an empty workspace, with extracts in place of the downloads."""

import shutil
import sqlite3
from contextlib import closing

from clinvouch.terminology import read_sets
from tests.docs.test_examples import STUDY, blocks, commands

CLAIMS = {
    ("NDC", "00597015230"): {"sglt2-inhibitors"},
    ("NDC", "00006027731"): {"dpp-4-inhibitors"},
    ("NDC", "11111000601"): set(),
    ("ICD9DX", "42822"): {"heart-failure", "charlson-congestive-heart-failure"},
    ("ICD10CM", "I5022"): {"heart-failure", "charlson-congestive-heart-failure"},
    ("ICD10CM", "N183"): {"charlson-renal-disease"},
    ("ICD9PX", "8415"): {"lower-extremity-amputation"},
    ("ICD10PCS", "0Y6H0Z1"): {"lower-extremity-amputation"},
    ("ICD10PCS", "0X6J0Z0"): set(),
}


def test_the_guide_ends_in_lists_that_find_the_right_claims(cli, downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(STUDY.with_suffix(""), tmp_path / "study"))
    shown = dict(blocks(STUDY))
    assert shown["csv"] == (folder / "lists.csv").read_text()
    # The extracts have no code for most of the index's categories.
    rows = (folder / "charlson.csv").read_text().splitlines(keepends=True)
    (folder / "charlson.csv").write_text("".join(r for r in rows if r.startswith(("Co", "Renal"))))
    for words in (words for _, text in blocks(STUDY) for words in commands(text)):
        outcome = cli(*(["terminology", "import", downloads] if words[1] == "fetch" else words))
        assert outcome.code == 0, outcome.err

    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(
            f"CREATE TABLE claim (patient_id, code_type, code); {(folder / 'lists.sql').read_text()}"
        )
        sql.executemany("INSERT INTO claim VALUES (?, ?, ?)", [(code, kind, code) for kind, code in CLAIMS])
        found = set(sql.execute(shown["sql"]))
    assert found == {(code, name) for (_, code), names in CLAIMS.items() for name in names}
    assert [each.id for each in read_sets("appendix.xlsx")][:2] == ["sglt2-inhibitors", "dpp-4-inhibitors"]
