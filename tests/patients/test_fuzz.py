"""Whatever is done to the files of a job, it gives a result or an error that the user can act on."""

import json
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch import patients
from clinvouch.errors import ClinvouchError
from clinvouch.patients.clock import parse_moment
from clinvouch.patients.local.vectors import PatientVectors
from tests.patients.records import SCHEMA, TIME, cohort, event, stay
from tests.patients.test_aces import TASK as ACES_TASK
from tests.patients.test_import import PATIENT, coded, hemoglobin, resource
from tests.terminology.formats.test_fuzz import STRANGE, places, spliced

NOW = datetime(2020, 1, 2, 8)
ROWS = [stay("2020-01-01 10:00", "2020-01-09 10:00", hadm_id=1), event(NOW, "LOINC/718-7", 90, unit="g/L")]
MOMENT = {"subject_id": [1], "prediction_time": [NOW]}
TABLES = {
    "data/0": pa.Table.from_pylist(ROWS, SCHEMA),
    "metadata/codes": pa.table({"code": ["Visit/IP"], "description": ["Stay"], "parent_codes": [["A/1"]]}),
    "metadata/subject_splits": pa.table({"subject_id": [1], "split": ["train"]}),
    "metadata/observation_periods": pa.table(
        {"subject_id": [1], "start": [datetime(2019, 1, 1)], "end": [NOW]}
    ),
    "labels": pa.table(MOMENT | {"boolean_value": [True]}),
    "predictions": pa.table(
        MOMENT
        | {"boolean_value": [True], "predicted_boolean_value": [True], "predicted_boolean_probability": [0.5]}
    ),
    "vectors": pa.table(MOMENT | {"vector": [[0.5]]}),
}
CELLS = [
    *(None, True, -1, 7, 2**63 - 1, 0.5, float("nan"), float("inf"), "", "x", b"\xff", Decimal("1.5")),
    *([1], ["x"], [[1]], [None], {"a": 1}, date(2020, 1, 1), time(1), datetime.min, datetime.max),
    *(
        pa.scalar(2**63 - 1, TIME),
        pa.scalar(1, pa.timestamp("ns")),
        pa.scalar(1, pa.timestamp("s", "Nowhere")),
    ),
]


def use_files(tables, damage=lambda folder: None, *, allowed=ClinvouchError):
    with TemporaryDirectory() as name, suppress(allowed):
        folder = Path(name)
        for part, table in tables.items():
            (folder / part).parent.mkdir(exist_ok=True)
            pq.write_table(table, folder / f"{part}.parquet")
        damage(folder)
        dataset = patients.Dataset(folder)
        for task in ("guo_readmission", "lab_anemia"):
            patients.write_labels(patients.label(task, dataset), task, folder / "out.parquet")
        assert dataset.summary().subjects <= 2
        assert len(dataset.splits) <= 1
        for label in patients.read_labels(folder / "labels.parquet", "guo_los"):
            history = dataset.history(label.subject_id, label.prediction_time)
            assert all(str(each) for each in history.events(range(len(history))))
        PatientVectors(folder / "vectors.parquet")
        patients.score(
            "guo_los", patients.read_predictions(folder / "predictions.parquet", "guo_los"), only=["none"]
        )


@given(name=st.sampled_from(list(TABLES)), cell=st.sampled_from(CELLS), data=st.data())
def test_a_strange_column(indexed, name, cell, data):
    table = TABLES[name]
    place = data.draw(st.integers(0, table.num_columns - 1))
    use_files(TABLES | {name: table.set_column(place, table.column_names[place], [[cell] * len(table)])})


@given(name=st.sampled_from(list(TABLES)), data=st.data())
def test_a_damaged_parquet_file(indexed, name, data):
    def damage(folder):
        path = folder / f"{name}.parquet"
        path.write_bytes(spliced(path.read_bytes(), data))

    use_files(TABLES, damage)


TEXTS = {
    "task.yaml": (patients.load_task, patients.task_path("new_acutemi").read_bytes()),
    "aces.yaml": (patients.load_task, ACES_TASK.encode()),
    "labels.csv": (
        lambda path: patients.read_labels(path, "guo_los"),
        b"patient_id,prediction_time,value\n-5,2020-01-01T23:59:00,True\n2,2020-01-02,0\n",
    ),
}


@given(name=st.sampled_from(list(TEXTS)), data=st.data())
def test_damaged_text(tmp_path, name, data):
    read, content = TEXTS[name]
    (tmp_path / name).write_bytes(spliced(content, data))
    with suppress(ClinvouchError):
        read(tmp_path / name)


TIMES = st.from_regex(
    r"(0001|2020|9999)[-/](01|12|13)[-/](01|31)"
    r"([T ](00|23|24):(00|59)(:59(\.9{1,9})?)?( ?(Z|PM|[+-](01|23):59))?)?",
    fullmatch=True,
)


@given(text=TIMES | st.text(), zone=st.sampled_from([None, "Pacific/Kiritimati"]))
def test_any_time(text, zone):
    with suppress(ClinvouchError):
        assert parse_moment(text).tzinfo is None
    omop = f"person_id,death_datetime\n1,{text}\n"
    fhir = [PATIENT, hemoglobin("a", text), hemoglobin("b", text[:19] + "-01:00")]
    for files in (
        {"person.csv": "person_id,year_of_birth\n1,1950\n", "death.csv": omop},
        {"export.ndjson": "\n".join(map(json.dumps, fhir))},
    ):
        import_files(files, zone)


def import_files(files, zone=None, *, allowed=ClinvouchError):
    with TemporaryDirectory() as name, suppress(allowed):
        (source := Path(name) / "in").mkdir()
        for file, text in files.items():
            (source / file).write_text(text, encoding="utf-8")
        assert patients.import_records(source, Path(name) / "out", timezone=zone).events


RESOURCES = [
    resource("Encounter", "e", **{"class": {"code": "IMP"}}, type=[{"text": "A"}], period={"start": "2020"}),
    resource(
        "Condition",
        "c",
        code=coded("urn:a", "1"),
        onsetPeriod={"end": "2020"},
        encounter={"reference": "Encounter/e"},
    ),
    resource("MedicationRequest", "r", medicationReference={"reference": "Medication/m"}, authoredOn="2020"),
    resource("Medication", "m", code=coded("urn:a", "1")),
]


@given(value=st.sampled_from([*STRANGE, 1e300, "\ud800"]), data=st.data())
def test_a_strange_value_in_resources_that_refer_to_each_other(value, data):
    resources = json.loads(json.dumps([PATIENT, *RESOURCES]))
    everywhere = list(places(resources))
    holder, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    holder[key] = value
    import_files({"export.ndjson": "\n".join(map(json.dumps, resources))})


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    dataset = cohort(tmp_path_factory.mktemp("meds"), 12)
    patients.train("guo_los", dataset, patients.label("guo_los", dataset), method="counts").save(
        dataset.folder / "model.json"
    )
    return dataset.folder / "model.json"


def test_the_inputs_are_accepted_until_they_are_damaged(indexed, model_file, tmp_path):
    use_files(TABLES, allowed=())
    import_files({"export.ndjson": "\n".join(map(json.dumps, [PATIENT, *RESOURCES]))}, allowed=())
    for name, (read, content) in TEXTS.items():
        (tmp_path / name).write_bytes(content)
        assert read(tmp_path / name)
    model = patients.load_model(model_file, "guo_los")
    assert patients.predict_subject(model, model_file.parent, subject=3, at="2021-01-01").status == "done"


@given(value=st.sampled_from(STRANGE), data=st.data())
def test_a_strange_value_in_a_model(model_file, tmp_path, value, data):
    fields = json.loads(model_file.read_text())
    everywhere = [(holder, key) for holder, key in places(fields) if isinstance(key, str) or key == 0]
    holder, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    holder[key] = value
    (tmp_path / "model.json").write_text(json.dumps(fields))
    with suppress(ClinvouchError):
        model = patients.load_model(tmp_path / "model.json", "guo_los")
        made = patients.predict_subject(model, model_file.parent, subject=3, at="2021-01-01")
        assert sum(made.probabilities) == pytest.approx(1)
