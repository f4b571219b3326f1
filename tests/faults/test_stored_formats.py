import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from clinvouch import drugs, patients, terminology, valuesets
from clinvouch.drugs.statements.bounding import current_bound
from clinvouch.llm import Records
from tests.faults.make_workspace import CALL, WRITTEN_BY_0_2
from tests.patients.records import cohort
from tests.terminology.downloads import TOY, tabular
from tests.valuesets.review.samples import EXCLUDE, icd, members

READERS = {
    "library": ["library", "list"],
    "reviews": ["valueset", "list"],
    "drugs": ["drugs", "list"],
    "llm": ["llm", "list"],
}


def test_a_workspace_that_0_2_wrote_opens_whole(saved):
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


def test_a_draft_that_0_2_stored_keeps_its_pool_and_can_be_finished(saved):
    reviews = valuesets.Reviews()
    review = reviews.read("shingles")
    assert (len(review.rows), len(review.code_set().codes)) == (1050, 16)
    assert '"clinvouch":"0.2.0"' in review.header.provenance
    reviews.decide("shingles", {icd("B02.9"): EXCLUDE}, reviewer="Third")
    assert len(reviews.members(reviews.publish("shingles", reviewer="Third")).codes) == 15


def test_a_patient_model_that_0_2_trained_predicts_as_it_did(saved, tmp_path):
    model, dataset = patients.load_model(saved.root / "los.json", "guo_los"), cohort(tmp_path / "meds")
    moments = {57: "2021-07-24 23:59", 58: "2021-08-03 23:59"}
    found = [patients.predict_subject(model, dataset, subject=who, at=at) for who, at in moments.items()]
    assert [each.probabilities[1] for each in found] == pytest.approx([0.9956, 0.0014], abs=0.001)


def test_a_ranker_that_0_2_trained_still_drafts(workspace, tmp_path, monkeypatch):
    shutil.unpack_archive(WRITTEN_BY_0_2, workspace.root)
    # Its embedder would take a minute over the whole of ICD-10-CM.
    names = {
        "J45": "Asthma",
        "J45.2": "Mild asthma",
        "J45.5": "Severe asthma",
        "M10": "Gout",
        "I10": "Hypertension",
    }
    (small := tmp_path / "icd10cm-tabular-2026.xml").write_text(tabular(2026, names))
    monkeypatch.setattr("clinvouch.terminology.store.bundled_tabular", lambda: small)
    drafter = valuesets.Drafter.open()
    assert (drafter.ranker.embedder, drafter.ranker.training_sets) == ("Xenova/all-MiniLM-L6-v2", 56)
    assert [code.code for code in drafter.draft(valuesets.Request("Asthma")).code_set().codes] == [
        "J45.2",
        "J45.5",
    ]


def test_status_counts_what_is_there_and_names_where_patient_data_may_go(cli, saved):
    (status,) = cli("status", "--format", "json").json
    counts = [status[name] for name in ("library_sets", "sets_in_review", "drug_documents", "patient_calls")]
    assert counts == [1, 2, 1, 1]
    assert "Only this machine, https://llm.example.org" in cli("status").out


@pytest.mark.parametrize("name", READERS)
def test_the_architecture_page_gives_each_database_its_version(cli, saved, name):
    cli(*READERS[name])
    with closing(sqlite3.connect(saved.root / f"{name}.sqlite")) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
    lines = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8").splitlines()
    (row,) = [line for line in lines if line.startswith(f"| `{name}.sqlite`")]
    assert f"`user_version` {version} " in row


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
