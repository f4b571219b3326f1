import gzip
import json
import pickle
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError, NotFoundError
from clinvouch.patients.local.folds import folds_by_subject
from clinvouch.patients.local.windows import choose_windows, statistics_of, summarise
from clinvouch.patients.predicting import merge_predictions, predict_shard, split_by_shard
from tests.patients.records import at, cohort, event, meds, stay

FIRST_FORMAT = Path(__file__).with_name("model-1.json.gz")
"""Trained by release 0.2.0 on `cohort`, for guo_los."""


@pytest.fixture
def dataset(tmp_path):
    return cohort(tmp_path / "meds")


def test_train_then_predict_finds_the_cause_and_flags_training_patients(dataset, tmp_path, cli):
    model, output, common = (
        tmp_path / "model.json",
        tmp_path / "out.parquet",
        ["guo_los", "--data", dataset.folder],
    )
    assert "Left out 10 labels" in cli("patients", "train", *common, "--output", model).err
    assert json.loads(model.read_text())["method"] == "local"
    assert "septic" not in model.read_text()
    outcome = cli("patients", "predict", *common, "--model", model, "--output", output, "--format", "json")
    assert "50 of 60 predictions are for patients that the model trained on" in outcome.err
    assert "too good" in cli("patients", "evaluate", *common, "--predictions", output).err
    unseen = [row for row in outcome.json if not row["trained_on_subject"]]
    assert [row["predicted"] for row in unseen] == [row["label"] for row in unseen]
    positive = next(row for row in unseen if row["label"])
    cause = next(reason for reason in positive["reasons"] if "septic shock" in reason["text"])
    cited = {each["id"]: each["code"] for each in positive["events"]}
    assert (cause["side"], cited[cause["event_ids"][0]]) == ("for", "DIAGNOSIS//septic shock")
    assert pq.read_schema(output).names[2:] == [
        "boolean_value",
        "predicted_boolean_value",
        "predicted_boolean_probability",
    ]
    assert {path.stat().st_mode & 0o777 for path in (model, output, tmp_path / "out.evidence.jsonl")} == {
        0o600
    }


def test_with_no_model_nobody_is_scored_by_one_that_saw_them_and_bad_rows_fail_alone(dataset, tmp_path, cli):
    rows = "subject_id,prediction_time\n3,2020-01-31 23:59\n987654,2020-01-01\n3,1900-01-01\n3,1940-01-01\n"
    (tmp_path / "labels.csv").write_text(rows)
    outcome = cli(
        "patients",
        "predict",
        "guo_los",
        "--data",
        dataset.folder,
        "--labels",
        tmp_path / "labels.csv",
        "--format",
        "json",
    )
    good, unknown, early, newborn = map(json.loads, outcome.out.splitlines())
    assert (good["predicted"], good["trained_on_subject"], newborn["status"]) == (1, False, "done")
    assert (unknown["predicted"], early["predicted"], outcome.code) == (None, None, 2)
    assert "not in the dataset" in unknown["error"]
    assert "first event" in early["error"]
    assert "987654" not in outcome.err


def test_a_saved_model_and_shards_run_elsewhere_give_the_same_predictions(dataset, tmp_path):
    labels = patients.label("guo_los", dataset)[::-1]
    model = patients.train("guo_los", dataset, labels)
    model.save(tmp_path / "model.json")
    jobs = [
        (patients.load_model(tmp_path / "model.json", "guo_los"), dataset, part)
        for part in split_by_shard(dataset, labels)
    ]
    results = [predict_shard(*pickle.loads(pickle.dumps(job))) for job in jobs[::-1]]
    assert merge_predictions(model, labels, results) == patients.predict(model, dataset, labels)
    with pytest.raises(InputError, match="another task"):
        patients.load_model(tmp_path / "model.json", "guo_readmission")
    (tmp_path / "model.json").write_bytes(pickle.dumps(model))
    with pytest.raises(InputError, match="not a model"):
        patients.load_model(tmp_path / "model.json", "guo_los")


def chances(model, dataset):
    labels = patients.label("guo_los", dataset)[:6]
    return [each.probabilities for each in patients.predict(model, dataset, labels)]


def saved(dataset, path, **options):
    patients.train("guo_los", dataset, patients.label("guo_los", dataset), **options).save(path)
    return patients.load_model(path, "guo_los")


def test_a_saved_model_always_reads_codes_with_the_descriptions_that_it_trained_on(dataset, tmp_path):
    names, moved = tmp_path / "names.csv", tmp_path / "moved.csv"
    names.write_text("code,description\nDIAGNOSIS//septic shock,Broken toe\n")
    described = patients.Dataset(dataset.folder, descriptions=names)
    plain, model = saved(dataset, tmp_path / "plain.json"), saved(described, tmp_path / "model.json")
    expected = chances(model, described)
    assert chances(model, dataset) == expected != chances(plain, dataset) == chances(plain, described)
    moved.write_text("Code;Description\nDIAGNOSIS//septic shock;Broken toe\n")
    for change in (lambda: names.write_text("code,description\nA,B\n"), names.unlink):
        change()
        assert chances(model, patients.Dataset(dataset.folder, descriptions=moved)) == expected
        with pytest.raises(InputError, match=r"names\.csv, which has since moved or changed"):
            chances(model, patients.Dataset(dataset.folder))


def test_a_terminology_changes_no_model_that_was_trained_without_it(dataset, tmp_path, cli, workspace):
    for shard in dataset.shards:
        rows = pq.read_table(shard)
        coded = pc.replace_substring(rows["code"], "LAB//heart rate", "LOINC/8867-4")
        pq.write_table(rows.set_column(2, "code", coded), shard)
    before = saved(dataset, tmp_path / "before.json")
    expected = chances(before, dataset)
    loinc = {"resourceType": "CodeSystem", "url": "http://loinc.org", "version": "1", "content": "complete"}
    (tmp_path / "loinc.json").write_text(
        json.dumps(loinc | {"concept": [{"code": "8867-4", "display": "Pulse"}]})
    )
    assert cli("terminology", "import", tmp_path / "loinc.json").code == 0
    assert chances(before, patients.Dataset(dataset.folder)) == expected
    after = saved(patients.Dataset(dataset.folder), tmp_path / "after.json")
    shutil.rmtree(workspace.root / "terminologies")
    with pytest.raises(NotFoundError, match="trained with LOINC installed"):
        chances(after, patients.Dataset(dataset.folder))


def test_a_model_file_that_records_no_descriptions_still_opens(dataset, tmp_path):
    expected = chances(saved(dataset, path := tmp_path / "model.json"), dataset)
    fields = json.loads(path.read_text())
    del fields["descriptions"], fields["vector_width"]
    path.write_text(json.dumps(fields))
    assert chances(patients.load_model(path, "guo_los"), dataset) == expected


def test_a_model_of_the_first_format_predicts_as_it_did(dataset, tmp_path):
    (path := tmp_path / "model.json").write_bytes(gzip.decompress(FIRST_FORMAT.read_bytes()))
    made = patients.predict(
        patients.load_model(path, "guo_los"), dataset, patients.label("guo_los", dataset)[:4]
    )
    assert [each.probabilities[1] for each in made] == pytest.approx(
        [0.9957, 0.0015, 0.0017, 0.9951], abs=0.002
    )
    assert "septic shock" in made[0].reasons[0].text


@pytest.mark.parametrize(
    ("task", "fingerprint"),
    [("guo_readmission", "82ca0a660536690d"), ("new_acutemi", "dd7249e2176426ba")],
)
def test_the_built_in_tasks_accept_models_of_the_first_format(tmp_path, task, fingerprint):
    text = gzip.decompress(FIRST_FORMAT.read_bytes()).decode().replace("2cd781c80b85efb4", fingerprint)
    (tmp_path / "model.json").write_text(text)
    assert patients.load_model(tmp_path / "model.json", task).method == "local"


def test_window_statistics_equal_those_of_a_plain_loop(tmp_path):
    chance, now = np.random.default_rng(0), at("2020-01-03")
    rows = [
        event(
            now - timedelta(minutes=int(chance.integers(1, 3000))),
            f"LAB//{n % 3}",
            float(chance.integers(50)),
        )
        for n in range(60)
    ]
    history = meds(tmp_path, rows).history(1, now)
    table = summarise(history, np.arange(3), [24])
    for place, (measure, hours) in enumerate(statistics_of([24])):
        ages = sorted(((now - row["time"]) / timedelta(hours=1), row["numeric_value"]) for row in rows[1::3])
        age, value = np.array([pair for pair in ages if pair[0] <= (hours or 1000)]).T
        expected = {
            "lowest": value.min(),
            "highest": value.max(),
            "mean": value.mean(),
            "count": np.log1p(len(value)),
            "slope": np.polyfit(-age / 24, value, 1)[0],
            "spread": value.std(),
            "first": value[-1],
            "hours since": np.log1p(age[0]),
        }
        assert table[1, place] == pytest.approx(expected[measure])


@pytest.mark.parametrize(("step", "windows"), [(timedelta(hours=1), (12, 24)), (timedelta(days=40), (8760,))])
def test_the_windows_follow_the_records_time_scale(tmp_path, step, windows):
    rows = [
        event(at("2020-01-03 08:00") - n * step, "LAB//1", 5) for n in range(48 if step.days == 0 else 24)
    ]
    assert choose_windows([meds(tmp_path, rows).history(1, "2020-01-03 08:00")]) == windows


def test_reasons_name_the_abnormal_value_that_moved_the_prediction_and_no_bookkeeping(tmp_path):
    rows = []
    for subject in range(40):
        own = [
            event("1950-01-01", "MEDS_BIRTH"),
            stay("2020-01-01 08:00", f"2020-01-{3 + 9 * (subject % 2):02} 08:00"),
        ]
        # The sick are also measured more often.
        lactates = [3, 6, 9, 14 + subject / 10] if subject % 2 else [1 + subject / 100]
        own += [
            event(f"2020-01-01 {9 + 2 * n:02}:00", "LAB//Lactate//mmol/L", v) for n, v in enumerate(lactates)
        ]
        rows += [row | {"subject_id": subject} for row in own]
    dataset = meds(tmp_path, rows)
    labels = patients.label("guo_los", dataset)
    well, sick = patients.predict(patients.train("guo_los", dataset, labels[2:]), dataset, labels[:2])
    assert [(each.side, each.text) for each in (*sick.reasons, *well.reasons)] == [
        ("for", "Lactate 14.1 mmol/L, high (usual 0.5 to 2), rising from 3 over 6 hours (2020-01-01 15:00)"),
        ("against", "Lactate 1 mmol/L, normal (2020-01-01 09:00)"),
    ]


def test_one_class_is_refused(dataset):
    with pytest.raises(InputError, match="all of one class"):
        patients.train(
            "guo_los", dataset, [each for each in patients.label("guo_los", dataset) if each.value]
        )


def test_a_single_patient_trains_a_model_that_claims_nothing(dataset):
    labels = [patients.Label(3, at("2021-01-01"), 0), patients.Label(3, at("2022-01-01"), 1)]
    model = patients.train("guo_los", dataset, labels)
    prediction = patients.predict_subject(model, dataset, subject=4, at="2021-01-01")
    assert (prediction.probabilities, prediction.reasons) == (pytest.approx((0.5, 0.5)), ())


def test_supplied_vectors_are_used_only_from_their_own_time_on(dataset, tmp_path):
    labels = patients.label("guo_los", dataset)
    rows = [
        {
            "subject_id": each.subject_id,
            "prediction_time": each.prediction_time + timedelta(days=late),
            "clmbr": [sign * each.value, 1.0],
        }
        for each in labels
        for late, sign in ([(0, 1.0), (1, -1.0)] if each.subject_id else [(1, 1.0)])
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "vectors.parquet")
    model = patients.train(
        "guo_los", dataset, labels, method="vectors", vectors=tmp_path / "vectors.parquet", folds=3
    )
    first, *others = patients.predict(model, dataset, labels)
    assert "no patient vector" in first.error
    assert all(each.predicted == each.label for each in others)
    model.save(tmp_path / "model.json")
    pq.write_table(pa.Table.from_pylist([rows[0] | {"clmbr": [1.0] * 3}]), tmp_path / "other.parquet")
    with pytest.raises(InputError, match="vectors of 2 numbers"):
        patients.load_model(tmp_path / "model.json", "guo_los", vectors=tmp_path / "other.parquet")


def test_several_classes_follow_the_tests_own_past_across_units(tmp_path):
    levels, rows = [135, 115, 90, 60], []
    for subject in range(24):
        rows.append(event("1950-01-01", "MEDS_BIRTH", subject=subject))
        for day in range(1, 7):
            unit, factor = ("g/dL", 10) if (day + subject // 4) % 2 else ("g/L", 1)
            value = levels[subject % 4] / factor
            rows.append(event(f"2020-01-0{day} 08:00", "LOINC/718-7", value, unit=unit, subject=subject))
    dataset = meds(tmp_path, rows)
    labels = patients.label("lab_anemia", dataset)
    model = patients.train("lab_anemia", dataset, [each for each in labels if each.subject_id >= 4])
    later = [each for each in labels if each.subject_id < 4 and each.prediction_time > at("2020-01-03")]
    predictions = patients.predict(model, dataset, later)
    assert [each.predicted for each in predictions] == [each.value for each in later]
    patients.write_predictions(predictions, "lab_anemia", tmp_path / "out.parquet")
    read = patients.read_predictions(tmp_path / "out.parquet", "lab_anemia")
    assert [each.probabilities for each in read] == [
        pytest.approx(each.probabilities, abs=1e-6) for each in predictions
    ]


def test_labels_that_are_noise_get_probabilities_near_the_base_rate(dataset):
    chance = np.random.default_rng(1)
    labels = [replace(each, value=int(chance.random() < 0.4)) for each in patients.label("guo_los", dataset)]
    predictions = patients.predict(patients.train("guo_los", dataset, labels, folds=3), dataset, labels)
    assert patients.score("guo_los", predictions).scores["Brier score"].value < 0.28


def test_folds_keep_patients_whole_and_spread_a_rare_class():
    subjects = np.repeat(np.arange(50), 3)
    classes = (subjects < 5).astype(int)
    fold = folds_by_subject(subjects, classes, 5)
    assert (fold.reshape(50, 3).std(axis=1) == 0).all()
    assert np.bincount(fold).tolist() == [30] * 5
    assert np.bincount(fold, classes).tolist() == [3] * 5


@pytest.mark.parametrize(
    ("old", "new"),
    [('"counts"', '"retired"'), ('"blocks":["counts"]', '"blocks":["recency"]')],
)
def test_a_model_with_other_features_asks_to_be_trained_again(dataset, tmp_path, old, new):
    path = tmp_path / "model.json"
    patients.train("guo_los", dataset, patients.label("guo_los", dataset), method="counts").save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="Train it again"):
        patients.load_model(path, "guo_los")
