import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError, NotFoundError
from tests.patients.records import at, codes_in, event, meds, stay


def write(folder, **columns):
    (folder / "data").mkdir()
    pq.write_table(pa.table(columns), folder / "data" / "0.parquet", row_group_size=1)
    return patients.Dataset(folder)


def test_descriptions_come_from_the_best_source_and_coverage_is_reported(tmp_path):
    (tmp_path / "mine.csv").write_text("Code;Label\nLAB//1;My sodium\n")
    codes = ["LAB//1", "LAB//2", "LAB//3", "LAB//4", "MEDICATION//START//Heparin"]
    metadata = [
        {"code": "LAB//1", "description": "Sodium"},
        {"code": "LAB//2", "description": "Potassium"},
        {"code": "LAB//3", "parent_codes": ["LAB//2"]},
    ]
    rows = [event("2020-01-01 08:00", code) for code in codes]
    dataset = meds(tmp_path, rows, codes=metadata, descriptions=tmp_path / "mine.csv")
    names = [each.name for each in dataset.history(1, "2021-01-01").events(range(5))]
    assert names == [
        "LAB - My sodium",
        "LAB - Potassium",
        "LAB - Potassium",
        "LAB - 4",
        "MEDICATION - START, Heparin",
    ]
    origins = ["your table", "metadata", "parent code", "none", "own words"]
    assert dataset.summary().described == dict.fromkeys(origins, 0.2)


def test_an_installed_terminology_describes_its_codes(tmp_path, cli):
    system = tmp_path / "loinc.json"
    system.write_text(
        '{"resourceType": "CodeSystem", "url": "http://loinc.org", "version": "1", "content": "complete",'
        '"concept": [{"code": "718-7", "display": "Hemoglobin"}]}'
    )
    assert cli("terminology", "import", system).code == 0
    history = meds(tmp_path, [event("2020-01-01 08:00", "LOINC/718-7", 9.1, unit="g/dL")]).history(
        1, "2021-01-01"
    )
    assert str(history.events([0])[0]) == "E1 [2020-01-01 08:00] LOINC - Hemoglobin (value: 9.1 g/dL)"


def test_the_oldest_layout_with_other_types_and_many_row_groups_is_read(tmp_path):
    times = pa.array([at("2020-01-02 08:00"), at("2020-01-01 08:00")], pa.timestamp("ns"))
    codes = pa.array(["B", "A"], pa.large_string())
    dataset = write(
        tmp_path, patient_id=pa.array([7, 7], pa.uint32()), time=times, code=codes, text_value=[None, None]
    )
    assert codes_in(pickle.loads(pickle.dumps(dataset)).history(7, "2021-01-01")) == ["A", "B"]


def test_an_empty_shard_is_harmless(tmp_path):
    dataset = meds(tmp_path, [], [stay("2020-01-01 08:00", "2020-01-03 08:00")])
    assert (len(patients.label("guo_los", dataset)), dataset.summary().events) == (1, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": pa.array([0], pa.timestamp("us", "UTC"))}, "without a zone"),
        ({"time": [20200101]}, "timestamps"),
        ({"subject_id": ["Smith"]}, "Store it as int64"),
        ({"subject_id": pa.nulls(1, pa.int64())}, "1 rows .* have no subject_id"),
        ({"code": pa.nulls(1, pa.string())}, "have no code"),
    ],
)
def test_a_bad_column_is_refused_without_its_values(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause) as error:
        write(tmp_path, **{"subject_id": [1], "time": [at("2020-01-01")], "code": ["A"]} | change).summary()
    assert "Smith" not in str(error.value)


def test_a_subject_in_two_shards_is_refused(tmp_path):
    dataset = meds(tmp_path, *[[event("2020-01-01 08:00", "A", subject=987654)]] * 2)
    for use in (lambda: patients.label("guo_los", dataset), lambda: dataset.history(987654, "2021-01-01")):
        with pytest.raises(InputError, match=r"1 subject.*data/0.parquet, data/1.parquet") as error:
            use()
        assert "987654" not in str(error.value)


def test_unknown_subjects_and_impossible_times_are_refused(tmp_path):
    dataset = meds(tmp_path, [event(None, "GENDER//F"), event("2020-01-01 08:00", "A")])
    with pytest.raises(NotFoundError, match="not in the dataset"):
        dataset.history(2, "2021-01-01")
    for time, cause in [
        ("2019-01-01", "first event"),
        ("01/02/2021", "YYYY-MM-DD"),
        ("2021-01-01T00:00Z", "no zone"),
    ]:
        with pytest.raises(InputError, match=cause):
            dataset.history(1, time)


def test_a_folder_that_is_not_meds_points_to_import(tmp_path):
    with pytest.raises(InputError, match="patients import"):
        patients.Dataset(tmp_path)


def with_text(folder, cell):
    (path,) = meds(folder, [event("2020-01-01 08:00", "A")]).shards
    pq.write_table(pq.read_table(path).drop(["text_value"]).append_column("text_value", [[cell]]), path)
    return patients.Dataset(folder).history(1, "2021-01-01")


@pytest.mark.parametrize(("cell", "text"), [(b"high", "high"), (None, "")])
def test_text_stored_as_bytes_or_with_no_type_is_read(tmp_path, cell, text):
    assert with_text(tmp_path, cell).events([0])[0].text == text


@pytest.mark.parametrize("cell", [b"secret\xff", ["secret"]])
def test_a_text_column_that_is_not_text_is_refused_without_its_values(tmp_path, cell):
    with pytest.raises(InputError, match="column text_value") as refusal:
        with_text(tmp_path, cell)
    assert "secret" not in str(refusal.value)
