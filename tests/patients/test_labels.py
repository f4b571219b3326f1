import json

import meds as standard
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import at, event, meds, stay

HEAD = "question: Q?\nquery_for: a\nquery_against: b\n"


def labels(task, folder, rows, **options):
    return [
        (str(each.prediction_time), each.value)
        for each in patients.label(task, meds(folder, rows, **options))
    ]


@pytest.mark.parametrize("task", patients.built_in_tasks())
@pytest.mark.parametrize("source", ["mimic-iv-demo", "pysynthea"])
def test_labels_equal_the_reference_row_for_row(data, tmp_path, cli, source, task):
    folder, written = data / "patients", tmp_path / "labels.parquet"
    options = ["--data", folder / f"{source}-meds", "--output", written, "--as-published"]
    assert cli("patients", "label", task, *options).code == 0
    assert (
        pq.read_table(written).to_pylist()
        == pq.read_table(folder / "labels" / source / f"{task}.parquet").to_pylist()
    )


def test_a_long_stay_is_168_hours_and_same_day_stays_are_dropped(tmp_path):
    rows = [
        stay("2020-01-01 10:00", "2020-01-08 10:00"),
        stay("2020-02-01 10:00", "2020-02-08 09:59"),
        stay("2020-03-01 10:00", "2020-03-01 22:00"),
        stay("2020-04-01 10:00", None),
        stay("2020-05-01 10:00", "9999-12-31"),
    ]
    assert labels("guo_los", tmp_path, rows[::-1]) == [("2020-01-01 23:59:00", 1), ("2020-02-01 23:59:00", 0)]


def test_admissions_are_paired_with_their_own_discharges_and_a_stay_inside_another_joins_it(tmp_path):
    rows = [
        event("2020-01-01 10:00", "HOSPITAL_ADMISSION//URGENT", hadm_id=1),
        event("2020-01-02 10:00", "HOSPITAL_ADMISSION//URGENT", hadm_id=2),
        event("2020-01-03 10:00", "HOSPITAL_DISCHARGE//HOME", hadm_id=2),
        event("2020-01-20 10:00", "HOSPITAL_DISCHARGE//HOME", hadm_id=1),
    ]
    dataset = meds(tmp_path, rows)
    assert [each.value for each in patients.label("guo_los", dataset, as_published=True)] == [1, 0]
    assert [each.value for each in patients.label("guo_los", dataset)] == [1]


def test_a_return_on_the_same_day_is_no_readmission_and_censored_negatives_are_dropped(tmp_path):
    rows = [
        stay("2020-01-01 10:00", "2020-01-02 10:00"),
        stay("2020-01-02 20:00", "2020-03-01 10:00"),
        stay("2020-03-31 23:00", "2020-04-02 10:00"),
    ]
    assert labels("guo_readmission", tmp_path, rows) == [
        ("2020-01-02 23:59:00", 0),
        ("2020-03-01 23:59:00", 1),
    ]


def test_an_outcome_dated_the_next_day_counts_though_it_has_no_time(tmp_path):
    rows = [stay("2020-01-01", "2020-01-02"), stay("2020-01-03", "2020-01-05")]
    assert labels("guo_readmission", tmp_path, rows) == [("2020-01-02 23:59:00", 1)]


def test_results_in_mixed_units_are_converted_and_unknown_units_reported(tmp_path, caplog):
    results = [
        (13, "g/dL"),
        (12, "g/dl"),
        (119, "g/L"),
        (7, "g/dL"),
        (6.9, "g/dL"),
        (8, "mmol/L"),
        (None, "g/L"),
    ]
    rows = [
        event(f"2020-01-0{day} 08:00:30", "LOINC/718-7", v, unit=u) for day, (v, u) in enumerate(results, 1)
    ]
    assert labels("lab_anemia", tmp_path, rows) == [
        (f"2020-01-0{day} 07:59:00", day - 2) for day in (2, 3, 4, 5)
    ]
    assert "1 results in a unit that the task does not list" in caplog.text


def test_a_drafted_value_set_defines_an_outcome(tmp_path):
    system = "http://hl7.org/fhir/sid/icd-10-cm"
    candidates = [
        {"system": system, "code": c, "display": c, "included": c == "I50.9"} for c in ("I50.9", "I10")
    ]
    (tmp_path / "draft.jsonl").write_text(json.dumps({"id": "hf", "title": "HF", "candidates": candidates}))
    task = tmp_path / "hf.yaml"
    task.write_text(
        f"{HEAD}classes: [No, Yes]\n"
        "label: {kind: outcome, at: discharge, within: 90 days, outcome: {value_set: draft.jsonl}}"
    )
    rows = [stay("2020-01-01 10:00", "2020-01-02 10:00", subject=n) for n in range(4)]
    codes = ["DIAGNOSIS//ICD//10//I509", "LOCAL//hf", "ICD10CM/I10"]
    rows += [event("2020-02-01 10:00", code, subject=n) for n, code in enumerate(codes)]
    rows.append(event("2021-01-01 10:00", "A", subject=2))
    dataset = meds(tmp_path, rows, codes=[{"code": "LOCAL//hf", "parent_codes": ["ICD10CM/I50.9"]}])
    assert [(each.subject_id, each.value) for each in patients.label(task, dataset)] == [
        (0, 1),
        (1, 1),
        (2, 0),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEAD}label: {{kind: stay, at_least: 7}}", "at_least: write a number and"),
        (f"{HEAD}lable: x", "lable: Extra inputs"),
        (
            f"{HEAD}label: {{kind: result, test: {{codes: [A]}}, units: {{x: 1}}, below: [2, 1]}}",
            "needs 3 names",
        ),
        (
            f"{HEAD}label: {{kind: outcome, at: discharge, outcome: admission, within: 0 days}}",
            "after",
        ),
        (f"{HEAD}known_after: 1 day\nlabel: {{kind: stay, at_least: 7 days}}", "leave out `known_after`"),
        ("question: [", "not valid YAML"),
        ("", "must hold keys"),
    ],
)
def test_a_wrong_task_says_what_to_correct(tmp_path, text, cause):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        patients.load_task(tmp_path / "task.yaml")


def test_label_files_of_meds_aces_and_ehrshot_are_read_as_they_are(tmp_path):
    expected = [patients.Label(-5, at("2020-01-01 23:59"), 1), patients.Label(2, at("2020-01-02 23:59"), 0)]
    patients.write_labels(expected, "guo_los", tmp_path / "own.parquet")
    own = pq.read_table(tmp_path / "own.parquet")
    standard.LabelSchema.validate(own)
    (tmp_path / "aces" / "train").mkdir(parents=True)
    pq.write_table(
        own.append_column("integer_value", pa.nulls(2, pa.int64())), tmp_path / "aces/train/0.parquet"
    )
    (tmp_path / "labeled_patients.csv").write_text(
        "patient_id,prediction_time,label_type,value\n"
        "-5,2020-01-01T23:59:00,boolean,True\n2,2020-01-02T23:59:00,boolean,False\n"
    )
    for name in ("own.parquet", "aces", "labeled_patients.csv"):
        assert patients.read_labels(tmp_path / name, "guo_los") == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,2020-01-01,3", "not a class"), ("1,01/02/2020,1", "YYYY-MM-DD"), ("x,2020-01-01,1", "whole number")],
)
def test_a_wrong_label_names_its_row(tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(f"subject_id,prediction_time,value\n{row}\n")
    with pytest.raises(InputError, match=f"row 2.*{cause}"):
        patients.read_labels(tmp_path / "labels.csv", "guo_los")


@pytest.mark.parametrize("stamp", ["00:00", "23:59:59"])
def test_a_result_with_no_time_is_predicted_before_its_day_begins(tmp_path, stamp):
    rows = [
        event("1950-01-01", "MEDS_BIRTH"),
        event(f"2020-01-02 {stamp}", "LOINC/718-7", 60, unit="g/L"),
        event("2020-01-02 15:00", "PROCEDURE//transfusion"),
    ]
    assert labels("lab_anemia", tmp_path, rows) == [("2020-01-01 23:59:00", 3)]


@pytest.mark.parametrize(
    ("codes", "reported"),
    [
        (["DIAGNOSIS//ICD//10//I509", "DIAGNOSIS//ICD//9//4280"], True),
        (["ICD10CM/I50.9", "ICD9CM/428.0"], True),
        (["ICD10CM/I50.9", "LOINC/718-7"], False),
    ],
)
def test_diagnoses_in_a_system_that_the_value_set_lacks_are_reported(tmp_path, caplog, codes, reported):
    (tmp_path / "hf.csv").write_text("system,code\nICD10CM,I50.9\n")
    task = tmp_path / "hf.yaml"
    task.write_text(
        f"{HEAD}label: {{kind: outcome, at: discharge, within: 90 days, outcome: {{value_set: hf.csv}}}}"
    )
    rows = [stay("2020-01-01 10:00", "2020-01-02 10:00"), *(event("2020-02-01 10:00", c) for c in codes)]
    assert labels(task, tmp_path, rows) == [("2020-01-02 23:59:00", 1)]
    assert ("also has ICD-9-CM codes" in caplog.text, "also has" in caplog.text) == (reported, reported)


@pytest.mark.parametrize("command", ["label", "predict"])
def test_parquet_is_not_written_under_another_formats_name(tmp_path, cli, command):
    meds(tmp_path, [stay("2020-01-01 10:00", "2020-01-02 10:00")])
    outcome = cli("patients", command, "guo_los", "--data", tmp_path, "--output", tmp_path / "out.csv")
    assert (outcome.code, (tmp_path / "out.csv").exists()) == (2, False)
    assert ".parquet" in outcome.err
