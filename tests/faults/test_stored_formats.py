import sqlite3
from contextlib import closing

import pytest

from clinvouch import drugs, terminology, valuesets
from clinvouch.drugs.statements.bounding import current_bound
from clinvouch.llm import Records
from tests.faults.make_workspace import CALL
from tests.terminology.downloads import TOY
from tests.valuesets.review.samples import members

READERS = {
    "library": ["library", "list"],
    "reviews": ["valueset", "list"],
    "drugs": ["drugs", "list"],
    "llm": ["llm", "list"],
}


def test_a_workspace_of_the_first_format_opens_whole(saved):
    reviews = valuesets.Reviews()
    assert members(reviews) == "I11.0 I50.21 I50.22"
    actions = [(entry.reviewer, entry.note) for entry in reviews.history("heart-failure") if entry.note]
    assert actions == [("Second", "Too vague."), ("First", "It implies heart failure.")]
    signed = reviews.members(reviews.version("heart-failure", 1))
    assert [code.code for code in signed.codes] == ["I11.0", "I50.21", "I50.22", "I50.9"]
    assert [each.codes for each in valuesets.Library().sets()] == [signed.codes]
    assert list(terminology.Terminologies().release(TOY).descendants("fruit")) == ["apple"]
    assert "10 mg once daily" in drugs.read_document(drugs.list_documents()[0].id).text
    assert current_bound(saved).threshold == 0.99
    assert Records().latest(5) == [CALL]
    assert saved.settings.approved_endpoints == ("https://llm.example.org",)


def test_status_counts_what_is_there_and_names_where_patient_data_may_go(cli, saved):
    (status,) = cli("status", "--format", "json").json
    counts = [status[name] for name in ("library_sets", "sets_in_review", "drug_documents", "patient_calls")]
    assert counts == [1, 1, 1, 1]
    assert "Only this machine, https://llm.example.org" in cli("status").out


@pytest.mark.parametrize("name", READERS)
def test_a_newer_database_is_refused_and_left_as_it_is(cli, saved, name):
    path = saved.root / f"{name}.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    for command in (READERS[name], ["status"]):
        refused = cli(*command)
        assert refused.code == 4
        assert "Upgrade Clinvouch" in refused.err
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_database_is_named_and_never_replaced(cli, saved, name):
    (path := saved.root / f"{name}.sqlite").write_bytes(damaged := b"?" * 9000)
    assert "restore it from a backup" in cli(*READERS[name]).err
    assert path.read_bytes() == damaged


def test_a_newer_release_is_not_taken_for_a_damaged_one(cli, saved):
    (manifest,) = saved.root.glob("terminologies/*/*/release.json")
    manifest.write_text('{"format": 999}')
    assert "Upgrade Clinvouch" in cli("terminology", "list").err
