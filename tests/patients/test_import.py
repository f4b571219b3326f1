import csv
import io
import json

import meds as standard
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import codes_in

OMOP = {
    "person": "person_id,gender_concept_id,year_of_birth\n-7,8532,1950\n",
    "concept": "concept_id,vocabulary_id,concept_code,concept_name\n"
    "3000963,LOINC,718-7,Hemoglobin\n8713,UCUM,g/dL,gram per deciliter\n"
    "1,SNOMED,84114007,Heart failure\n2,ICD10CM,I50.9,Heart failure NOS\n",
    "visit_occurrence": "visit_occurrence_id,person_id,visit_concept_id,"
    "visit_start_datetime,visit_end_datetime\n10,-7,9201,2020-03-01 10:00:00,2020-03-09 12:00:00\n",
    "condition_occurrence": "condition_occurrence_id,person_id,condition_concept_id,"
    "condition_source_concept_id,condition_start_datetime,condition_type_concept_id,visit_occurrence_id\n"
    "20,-7,1,2,2020-03-01 10:00:00,32821,10\n",
    "measurement": "measurement_id,person_id,measurement_concept_id,measurement_date,measurement_datetime,"
    "value_as_number,unit_concept_id\n30,-7,3000963,2020-03-01,2020-03-01 00:00:00,9.5,8713\n",
}


def events(folder):
    table = pq.read_table(folder / "data" / "0.parquet")
    standard.DataSchema.validate(table)
    standard.CodeMetadataSchema.validate(pq.read_table(folder / "metadata" / "codes.parquet"))
    standard.DatasetMetadataSchema.validate(json.loads((folder / "metadata" / "dataset.json").read_text()))
    return [
        (row["time"] and str(row["time"]), row["code"], row["numeric_value"], row["unit"])
        for row in table.to_pylist()
    ]


def unused(folder):
    with (folder / "metadata" / "unused_rows.csv").open() as file:
        return sorted((row["source_id"], row["reason"]) for row in csv.DictReader(file))


def omop(tmp_path, tables=OMOP, form="csv", **options):
    source = tmp_path / "omop"
    source.mkdir()
    for name, text in tables.items():
        if form == "parquet":
            (source / name).mkdir()
            pq.write_table(pyarrow.csv.read_csv(io.BytesIO(text.encode())), source / name / "part-0.parquet")
        elif form == "spreadsheet":
            header, _, rows = text.replace(",", "; ").replace("9.5", "9,5").partition("\n")
            (source / f"{name.upper()}.CSV").write_text(
                f"\ufeffExport\n{header.upper()}\n\n{rows}{';' * header.count(';')}\n", newline="\r\n"
            )
        else:
            (source / f"{name}.csv").write_text(text, errors="surrogateescape")
    return patients.import_records(source, tmp_path / "meds", **options)


@pytest.mark.parametrize("form", ["csv", "parquet", "spreadsheet"])
def test_omop_becomes_valid_meds_in_which_nothing_is_known_early(tmp_path, form):
    assert omop(tmp_path, form=form).unused == ()
    assert events(tmp_path / "meds") == [
        (None, "GENDER/F", None, None),
        ("1950-01-01 00:00:00", "MEDS_BIRTH", None, None),
        ("2020-03-01 10:00:00", "ICD10CM/I50.9", None, None),
        ("2020-03-01 10:00:00", "Visit/IP", None, None),
        ("2020-03-01 23:59:59", "LOINC/718-7", 9.5, "g/dL"),
    ]
    dataset = patients.Dataset(tmp_path / "meds")
    (label,) = patients.label("guo_los", dataset)
    assert (label.value, codes_in(dataset.history(-7, label.prediction_time))[2:]) == (1, ["Visit/IP"])
    assert {code.code for code in dataset.glossary.standard_codes("ICD10CM/I50.9")} == {"I50.9", "84114007"}


@pytest.mark.parametrize(
    ("kind", "status", "visit"),
    [(32821, "", "10.0"), (32821, "", ""), (32817, 32903, 10), (32817, 32909, 10), (32817, 4230359, 10)],
)
def test_a_diagnosis_coded_at_discharge_waits_for_it_however_it_is_marked(tmp_path, kind, status, visit):
    conditions = (
        "person_id,condition_concept_id,condition_start_datetime,condition_type_concept_id,"
        f"condition_status_concept_id,visit_occurrence_id\n-7,1,2020-03-01 10:00:00,{kind},{status},{visit}\n"
    )
    omop(tmp_path, OMOP | {"condition_occurrence": conditions})
    dataset = patients.Dataset(tmp_path / "meds")
    seen = [
        "SNOMED/84114007" in codes_in(dataset.history(-7, f"2020-03-09 {at}")) for at in ("11:59", "12:00")
    ]
    assert seen == [False, True]


def test_every_unusable_omop_row_is_listed(tmp_path):
    rows = "31,-7,3000963,,,1,\n32,-7,3000963,01/02/2020,,1,\n"
    rows += "33,99,3000963,2020-01-01,,1,\n34,-7,0,2020-01-01,,1,\n35,-7\n"
    report = omop(tmp_path, OMOP | {"measurement": OMOP["measurement"] + rows, "note": "note_id\n"})
    assert (report.events, sum(each.rows for each in report.unused), list(report.not_read)) == (
        5,
        5,
        ["note"],
    )
    assert unused(tmp_path / "meds") == [
        ("", "it has too many or too few cells"),
        ("31", "it has no date"),
        ("32", "its date is not written YYYY-MM-DD"),
        ("33", "its patient is not in the source"),
        ("34", "it has no concept and no source value"),
    ]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_row_that_is_malformed_and_not_utf_8_is_refused_in_one_line(tmp_path):
    with pytest.raises(InputError, match=r"measurement\.csv is damaged, or is not Parquet or UTF-8"):
        omop(tmp_path, OMOP | {"measurement": OMOP["measurement"] + "35,Andr\udce9\n"})


@pytest.mark.parametrize(("written", "codes"), [("female", ["GENDER/F"]), ("Missing", [])])
def test_a_sex_is_taken_from_the_sources_word_only_if_it_names_one(tmp_path, written, codes):
    omop(tmp_path, {"person": f"person_id,gender_source_value,year_of_birth\n-7,{written},1950\n"})
    assert [row[1] for row in events(tmp_path / "meds")] == [*codes, "MEDS_BIRTH"]


def test_an_omop_number_is_read_however_it_is_grouped_unless_that_is_ambiguous(tmp_path):
    numbers = ["1,234.5", "1.234,5", "1\xa0234,5", "1234,5", "\u22120.5", "1,234"]
    rows = [f'3{n},-7,3000963,2021-01-01,,"{text}",\n' for n, text in enumerate(numbers, 1)]
    omop(tmp_path, OMOP | {"measurement": OMOP["measurement"] + "".join(rows)})
    assert [row[2] for row in events(tmp_path / "meds")[-6:]] == [1234.5] * 4 + [-0.5, None]


def test_a_failed_import_leaves_nothing_and_an_existing_folder_is_kept(tmp_path):
    with pytest.raises(InputError, match="lacks the column person_id"):
        omop(tmp_path, OMOP | {"measurement": "measurement_concept_id\n1\n"})
    assert {path.name for path in tmp_path.iterdir()} == {"omop", "home"}
    with pytest.raises(InputError, match="already exists"):
        patients.import_records(tmp_path / "omop", tmp_path / "omop")


PATIENT = {"resourceType": "Patient", "id": "abc", "gender": "male", "birthDate": "1950-06"}


def resource(kind, name, **elements):
    return {"resourceType": kind, "id": name, "subject": {"reference": "Patient/abc"}, **elements}


def coded(system, code):
    return {"coding": [{"system": system, "code": code, "display": code}]}


def hemoglobin(name, time, **elements):
    value = {"value": 9.5, "unit": "g/dL"}
    return resource(
        "Observation",
        name,
        **{"code": coded("http://loinc.org", "718-7"), "effectiveDateTime": time, "valueQuantity": value}
        | elements,
    )


def fhir(tmp_path, *resources, bundle=False, **options):
    whole = [{"resourceType": "Bundle", "entry": [{"resource": each} for each in (*resources, PATIENT)]}]
    (tmp_path / "export.ndjson").write_text(
        "\n".join(map(json.dumps, whole if bundle else [*resources, PATIENT]))
    )
    patients.import_records(tmp_path / "export.ndjson", tmp_path / "meds", **options)
    return events(tmp_path / "meds")[2:]


@pytest.mark.parametrize("bundle", [False, True])
def test_fhir_becomes_valid_meds_with_a_map_to_its_ids(tmp_path, bundle):
    rxnorm, pressure = "http://www.nlm.nih.gov/research/umls/rxnorm", coded("http://loinc.org", "8480-6")
    assert fhir(
        tmp_path,
        resource(
            "Condition",
            "c",
            code=coded("http://snomed.info/sct", "1"),
            onsetDateTime="2019",
            recordedDate="2020-05-01",
        ),
        resource(
            "MedicationRequest", "r", medicationReference={"reference": "Medication/m"}, authoredOn="2020-02"
        ),
        resource("Medication", "m", code=coded(rxnorm, "5224")),
        resource(
            "Encounter", "e", **{"class": {"code": "IMP"}}, period={"start": "2020-03-01T22:00:00-05:00"}
        ),
        hemoglobin(
            "h",
            "2020-03-02",
            component=[{"code": pressure, "valueQuantity": {"value": 120, "code": "mm[Hg]"}}],
        ),
        bundle=bundle,
    ) == [
        ("2019-12-31 23:59:59", "SNOMED/1", None, None),
        ("2020-02-29 23:59:59", "RxNorm/5224", None, None),
        ("2020-03-01 22:00:00", "Visit/IP", None, None),
        ("2020-03-02 23:59:59", "LOINC/718-7", 9.5, "g/dL"),
        ("2020-03-02 23:59:59", "LOINC/8480-6", 120, "mm[Hg]"),
    ]
    (ids,) = pq.read_table(tmp_path / "meds" / "metadata" / "subject_ids.parquet").to_pylist()
    assert ids["source_id"] == "abc"
    assert "SNOMED/1" not in codes_in(
        patients.Dataset(tmp_path / "meds").history(ids["subject_id"], "2020-04-01")
    )


@pytest.mark.parametrize(
    ("zone", "times"), [(None, ["01 23:00", "02 03:00"]), ("America/New_York", ["01 18:00", "01 22:00"])]
)
def test_times_of_several_zones_end_on_one_clock(tmp_path, zone, times):
    rows = fhir(
        tmp_path,
        hemoglobin("a", "2020-03-01T22:00:00-05:00"),
        hemoglobin("b", "2020-03-01T23:00:00Z"),
        timezone=zone,
    )
    assert [row[0] for row in rows] == [f"2020-03-{time}:00" for time in times]


def test_an_empty_display_of_any_type_is_no_description(tmp_path):
    code = {"coding": [{"system": "http://loinc.org", "code": "718-7", "display": {}}]}
    assert [row[1] for row in fhir(tmp_path, hemoglobin("a", "2020", code=code))] == ["LOINC/718-7"]


def test_every_unusable_resource_is_listed(tmp_path):
    good = hemoglobin("a", "2020-01-01")
    faults = [
        {"status": "entered-in-error"},
        {"effectiveDateTime": None},
        {"code": {}},
        {"code": 5},
        {"subject": {"reference": "Patient/x"}},
    ]
    assert (
        len(fhir(tmp_path, good, good, *(good | fault | {"id": f"b{n}"} for n, fault in enumerate(faults))))
        == 1
    )
    assert [reason for _, reason in unused(tmp_path / "meds")] == [
        "it repeats another resource",
        "its status is entered-in-error",
        "it has no date",
        "it has no code",
        "it is not valid FHIR R4",
        "its patient is not in the source",
    ]


@pytest.mark.parametrize(
    ("source", "subjects"),
    [("Synthea27Nj_5.4.zip", 28), ("mimic-iv-demo-omop-0.9", 100), ("synthea-bulk-fhir-10", 13)],
)
def test_real_exports_lose_no_row(data, tmp_path, cli, source, subjects):
    (report,) = cli(
        "patients", "import", data / "patients" / source, "--output", tmp_path / "meds", "--format", "json"
    ).json
    assert (report["subjects"], report["unused"], report["events"]) == (
        subjects,
        [],
        len(events(tmp_path / "meds")),
    )
    assert patients.label("guo_los", tmp_path / "meds")
