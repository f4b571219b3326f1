"""What is refused or flagged before a score is given."""

from datetime import timedelta

import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import cohort, event, meds, task


@pytest.fixture
def dataset(tmp_path):
    return cohort(tmp_path / "meds", 36)


def rows_of(dataset):
    return [row for shard in dataset.shards for row in pq.read_table(shard).to_pylist()]


@pytest.mark.parametrize("code", ["MEDS_DEATH", "BLEED"])
@pytest.mark.parametrize("job", [patients.train, patients.evaluate])
def test_labels_whose_outcome_is_already_in_the_history_are_refused(dataset, tmp_path, code, job):
    labels = patients.label("guo_los", dataset)
    early = [
        event(each.prediction_time - timedelta(hours=1), code, subject=each.subject_id)
        for each in labels
        if each.value
    ]
    rule = "{kind: outcome, at: admission, outcome: {codes: [BLEED]}, within: 9 days, first_only: true}"
    with pytest.raises(InputError, match="12 of the 12 positive labels, a death or the outcome is already"):
        job(task(tmp_path, rule), meds(tmp_path / "leaky", rows_of(dataset) + early), labels)


def test_a_time_after_death_gets_no_risk(dataset, tmp_path):
    labels = patients.label("guo_los", dataset)
    model = patients.train("guo_los", dataset, labels, method="counts")
    death = event(labels[1].prediction_time - timedelta(hours=1), "MEDS_DEATH", subject=1)
    dead = meds(tmp_path / "dead", [*rows_of(dataset), death])
    assert [(each.status, each.error) for each in patients.predict(model, dead, labels[:2])] == [
        ("done", None),
        ("failed", "The patient had died by the prediction time."),
    ]
    with pytest.raises(InputError, match="had died"):
        patients.predict_subject(model, dead, subject=1, at="2030-01-01")


@pytest.mark.parametrize("method", ["local", "counts"])
def test_a_model_refuses_data_that_lacks_its_codes_but_takes_one_patient_of_its_own_kind(
    dataset, tmp_path, method
):
    labels = patients.label("guo_los", dataset)
    model, rows = patients.train("guo_los", dataset, labels, method=method), rows_of(dataset)
    foreign = [
        row if row["code"] in ("MEDS_BIRTH", "Visit/IP") else row | {"code": f"OTHER/{row['code']}"}
        for row in rows
    ]
    for name, kept in [("all", range(36)), ("one", [1])]:
        with pytest.raises(InputError, match="The data has 2 of the 12 kinds of event"):
            patients.predict(
                model, meds(tmp_path / name, [row for row in foreign if row["subject_id"] in kept]), labels
            )
    alone = meds(tmp_path / "alone", [row for row in rows if row["subject_id"] == 1])
    assert patients.predict(model, alone, labels[1:2]) == patients.predict(model, dataset, labels[1:2])


def test_the_report_flags_a_giveaway_and_has_a_baseline_table_and_decision_curves(dataset, tmp_path, caplog):
    evaluation = patients.evaluate("guo_los", dataset, patients.label("guo_los", dataset), methods=["counts"])
    (warning,) = evaluation.warnings
    assert warning.startswith("DIAGNOSIS//septic shock alone all but gives the label away (AUROC 1.00)")
    assert warning in caplog.text
    table = {row.name: row.cells for row in evaluation.baseline}
    assert (table["Patients"], table["septic shock"]) == (("24", "12"), ("under 5", "12 (100%)"))
    assert table["Days of record"] == ("40 (40 to 40)",) * 2
    curves = evaluation.results[0].curves
    assert dict(curves.net_benefit)[0.5] == pytest.approx(1 / 3)
    assert dict(curves.treat_all)[0.2] == pytest.approx(1 / 3 - 2 / 3 / 4)
    patients.write_report(evaluation, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in (warning, "Decision curve", "12 (100%)"))
