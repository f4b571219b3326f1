"""An imported row means what it meant in its source, and nothing later changes an earlier history."""

from datetime import datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import task
from tests.patients.test_import import OMOP, PATIENT, coded, events, fhir, hemoglobin, omop, resource, unused
from tests.patients.test_import_times import CODED, HEART_FAILURE, HEMOGLOBIN, first_seen, tables

STAY = "9201,2020-03-01 10:00,2020-03-12 12:00"
WARFARIN = coded("http://www.nlm.nih.gov/research/umls/rxnorm", "11289")


@pytest.mark.parametrize(
    ("kind", "visits", "known"),
    [
        *((kind, [STAY], "2020-03-12 12:00") for kind in (32019, 32871, 32817, 0, "")),
        (32840, [STAY], "2020-03-01 11:00"),
        (32817, [], "2020-03-01 23:59:59"),
        (32019, [], None),
    ],
)
def test_a_diagnosis_waits_for_its_visit_unless_its_type_is_recorded_at_the_time(
    tmp_path, kind, visits, known
):
    omop(tmp_path, tables(visits=visits, diagnosed="2020-03-01 11:00", kind=kind, visit=10))
    assert first_seen(tmp_path, HEART_FAILURE, known)


def test_an_emergency_that_ends_in_admission_is_first_seen_as_an_emergency(tmp_path):
    omop(tmp_path, tables(visits=[STAY.replace("9201", "262")]))
    assert first_seen(tmp_path, "Visit/ER", "2020-03-01 10:00")
    assert first_seen(tmp_path, "Visit/ERIP", "2020-03-12 12:00")
    assert patients.label("guo_los", tmp_path / "meds") == [
        patients.Label(-7, datetime(2020, 3, 1, 23, 59), 1)
    ]


def encounter(setting, start, end, **elements):
    return {"class": {"code": setting}, "period": {"start": start, "end": end}, **elements}


def test_an_encounters_final_class_waits_for_the_change(tmp_path):
    start, change, end = "2020-03-01T10:00:00", "2020-03-01T15:00:00", "2020-03-12T12:00:00"
    history = [encounter("IMP", change, end), encounter("EMER", start, change)]
    fhir(tmp_path, resource("Encounter", "e", **encounter("IMP", start, end, classHistory=history)))
    assert first_seen(tmp_path, "Visit/ER", start)
    assert first_seen(tmp_path, "Visit/IP", change)


@pytest.mark.parametrize("concept", [8717, 32037, 77])
def test_a_visit_of_any_inpatient_kind_is_a_stay(tmp_path, concept):
    ancestry = {"concept_ancestor": "ancestor_concept_id,descendant_concept_id\n9201,77\n"}
    omop(tmp_path, tables(visits=[STAY, f"{concept},2020-03-20 10:00,2020-03-22 10:00"]) | ancestry)
    assert [each.value for each in patients.label("guo_readmission", tmp_path / "meds")] == [1]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("4171756,7.0,", [3]),
        (",7.0,<7.0", [3]),
        ("4172703,7.0,", [2]),
        ("4171754,7.0,", []),
        ("4172704,20,", [0]),
    ],
)
def test_a_bound_is_not_read_as_its_number(tmp_path, cells, classes):
    header = "person_id,measurement_concept_id,measurement_date,unit_concept_id,operator_concept_id,"
    header += "value_as_number,value_source_value"
    omop(
        tmp_path,
        OMOP | {"measurement": f"{header}\n-7,3000963,2020-03-02,8713,{cells}\n"},
    )
    assert [each.value for each in patients.label("lab_anemia", tmp_path / "meds")] == classes


def test_a_diagnosis_in_the_observation_table_keeps_its_source_code(tmp_path):
    header = "person_id,observation_concept_id,observation_source_concept_id,observation_date"
    concepts = OMOP["concept"] + "3,SNOMED,710815001,On insulin\n4,ICD10CM,Z79.4,Use of insulin\n"
    omop(tmp_path, OMOP | {"concept": concepts, "observation": f"{header}\n-7,3,4,2020-03-15\n"})
    (tmp_path / "insulin.csv").write_text("system,code\nicd10cm,Z79.4\n")
    rule = "{kind: outcome, at: discharge, outcome: {value_set: insulin.csv}, within: 30 days}"
    assert [each.value for each in patients.label(task(tmp_path, rule), tmp_path / "meds")] == [1]


def test_two_people_under_one_id_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"1 patient id\(s\) are listed twice"):
        omop(tmp_path, OMOP | {"person": OMOP["person"] + "-7,8532,1962\n"})
    with pytest.raises(InputError, match="listed twice"):
        fhir(tmp_path, PATIENT | {"gender": "female"})


def test_a_repeated_person_is_born_once(tmp_path):
    omop(tmp_path, OMOP | {"person": OMOP["person"] + "-7,8532,1950\n"})
    assert [row[1] for row in events(tmp_path / "meds")].count("MEDS_BIRTH") == 1


def test_an_allergy_is_no_exposure(tmp_path):
    fhir(tmp_path, resource("AllergyIntolerance", "a", code=WARFARIN, recordedDate="2020-01-01"))
    dataset = patients.Dataset(tmp_path / "meds")
    (allergy,) = dataset.history(dataset.subjects[0], "2021-01-01").events([2])
    assert (allergy.description, dataset.glossary.standard_codes(allergy.code)) == ("Allergy: 11289", set())


def test_what_is_only_suspected_or_intended_is_listed_and_gives_no_event(tmp_path):
    drug, day = {"medicationCodeableConcept": WARFARIN}, "2020-02-01"
    suspected = [
        resource("Condition", status, code=CODED, recordedDate=day, verificationStatus=coded("", status))
        for status in ("differential", "provisional", "unconfirmed")
    ]
    intended = [
        resource("MedicationStatement", "intended", status="intended", effectiveDateTime=day, **drug),
        resource("MedicationRequest", "proposal", status="active", intent="proposal", authoredOn=day, **drug),
        resource("MedicationDispense", "on-hold", status="on-hold", whenPrepared=day, **drug),
        resource("Procedure", "preparation", status="preparation", code=CODED, performedDateTime=day),
    ]
    ordered = resource("MedicationRequest", "order", status="on-hold", intent="order", authoredOn=day, **drug)
    assert [row[1] for row in fhir(tmp_path, *suspected, *intended, ordered)] == ["RxNorm/11289"]
    assert unused(tmp_path / "meds") == sorted(
        (r["id"], f"its status is {r['id']}") for r in suspected + intended
    )


def test_a_ratio_or_range_is_kept_and_another_value_is_a_listed_loss(tmp_path):
    values = [
        {"valueRatio": {"numerator": {"value": 1}, "denominator": {"value": 640}}},
        {"valueRange": {"low": {"value": 50}, "high": {"value": 100, "unit": "/HPF"}}},
        {"valueTime": "10:00:00"},
    ]
    fhir(
        tmp_path,
        *(hemoglobin(str(n), f"202{n}", valueQuantity={}, **value) for n, value in enumerate(values)),
    )
    dataset = patients.Dataset(tmp_path / "meds")
    found = dataset.history(dataset.subjects[0], "2030-01-01").events([2, 3, 4])
    assert [each.result for each in found] == ["1:640", "50 to 100 /HPF", ""]
    assert [source for source, _ in unused(tmp_path / "meds")] == ["2"]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_the_hour_that_comes_twice_is_seen_only_once_it_has_passed(tmp_path, zone):
    summer = resource("Condition", "c", code=CODED, recordedDate="2020-11-01T00:45:00-04:00")
    fhir(tmp_path, summer, hemoglobin("h", "2020-11-01T01:30:00-05:00"), timezone=zone)
    assert first_seen(tmp_path, HEART_FAILURE, "2020-11-01 00:45")
    assert first_seen(tmp_path, HEMOGLOBIN, "2020-11-01 02:00")


NOW = datetime(2020, 3, 3, 12)
LATER = st.integers(1, 400).map(lambda hours: (NOW + timedelta(hours=hours, minutes=1)).isoformat())
SO_FAR = st.integers(0, 49).map(lambda hours: (NOW - timedelta(hours=hours, minutes=1)).isoformat())
ANY_TIME = st.one_of(SO_FAR, LATER, st.just("2020-03-02"))


def history_in(folder):
    dataset = patients.Dataset(folder / "meds")
    history = dataset.history(dataset.subjects[0], NOW)
    return history.events(range(len(history)))


@settings(max_examples=6)
@given(
    visit=st.sampled_from([9203, 262]),
    end=LATER | st.just(""),
    diagnoses=st.lists(
        st.tuples(ANY_TIME, st.sampled_from([32019, 32817, 32821, 0, 44786627]), st.sampled_from([10, ""])),
        min_size=1,
    ),
    result=LATER,
    death=LATER,
)
def test_how_an_omop_visit_ends_and_is_coded_changes_no_history_during_it(
    tmp_path, visit, end, diagnoses, result, death
):
    plain = tables(visits=["9203,2020-03-01 10:00,"], measured="2020-03-02 08:00")
    header = plain["condition_occurrence"].splitlines()[0] + "\n"
    changed = tables(visits=[f"{visit},2020-03-01 10:00,{end}"]) | {
        "condition_occurrence": header
        + "".join(f"-7,1,{time},,{kind},{named}\n" for time, kind, named in diagnoses),
        "measurement": f"{plain['measurement']}-7,3000963,{result}\n",
        "death": f"person_id,death_datetime\n-7,{death}\n",
    }
    first, second = (Path(mkdtemp(dir=tmp_path)) for _ in range(2))
    omop(first, plain | {"condition_occurrence": header})
    omop(second, changed)
    assert history_in(first) == history_in(second)
    assert [each.code for each in history_in(first)][2:] == ["Visit/ER", HEMOGLOBIN]


@settings(max_examples=6)
@given(change=LATER, onset=ANY_TIME, recorded=LATER | st.none(), collected=ANY_TIME, issued=LATER)
def test_how_a_fhir_encounter_ends_and_is_coded_changes_no_history_during_it(
    tmp_path, change, onset, recorded, collected, issued
):
    start, end, known = "2020-03-01T10:00:00", "2020-04-01T10:00:00", hemoglobin("h", "2020-03-02T08:00:00")
    phases = [encounter("EMER", start, change), encounter("IMP", change, end)]
    first, second = (Path(mkdtemp(dir=tmp_path)) for _ in range(2))
    fhir(first, known, resource("Encounter", "e", **encounter("EMER", start, None)))
    fhir(
        second,
        known,
        resource(
            "Encounter",
            "e",
            **encounter("IMP", start, end, classHistory=phases, type=[{"text": "Fatal sepsis"}]),
        ),
        resource("Condition", "c", code=CODED, onsetDateTime=onset, recordedDate=recorded),
        hemoglobin("late", collected, issued=issued),
    )
    assert history_in(first) == history_in(second)


def test_long_visits_that_are_not_stays_are_reported(tmp_path, caplog):
    (export := tmp_path / "omop").mkdir()
    (export / "person.csv").write_text("person_id,year_of_birth\n1,1950\n")
    (export / "visit_occurrence.csv").write_text(
        "person_id,visit_concept_id,visit_start_date,visit_end_date\n1,8870,2020-01-01,2020-01-09\n"
        "1,8870,2020-02-01,2020-02-02\n1,8717,2020-03-01,2020-03-09\n1,262,2020-04-01,2020-04-09\n"
    )
    patients.import_records(export, tmp_path / "meds")
    assert "are not stays: 1 of OMOP/8870. To count" in caplog.text
