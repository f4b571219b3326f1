"""An imported event is first seen when it was known, and never sooner."""

from datetime import timedelta

import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from tests.patients.records import at, codes_in
from tests.patients.test_import import OMOP, coded, events, fhir, hemoglobin, omop, resource, unused

HEART_FAILURE, HEMOGLOBIN = "SNOMED/84114007", "LOINC/718-7"
CODED = coded("http://snomed.info/sct", "84114007")


def first_seen(tmp_path, code, moment):
    """Whether `code` is hidden until `moment` and then seen; or, for None, hidden for good."""
    dataset = patients.Dataset(tmp_path / "meds")
    times = [at(moment) - timedelta(seconds=1), at(moment)] if moment else ["2999-01-01"]
    seen = [code in codes_in(dataset.history(dataset.subjects[0], time)) for time in times]
    return seen == [False, True][: len(times)]


def tables(*, visits=(), measured=None, diagnosed="2020-03-01", kind=32817, visit=""):
    return OMOP | {
        "visit_occurrence": "visit_occurrence_id,person_id,visit_concept_id,visit_start_datetime,"
        "visit_end_datetime\n" + "".join(f"{10 + n},-7,{each}\n" for n, each in enumerate(visits)),
        "condition_occurrence": "person_id,condition_concept_id,condition_start_datetime,condition_end_date,"
        f"condition_type_concept_id,visit_occurrence_id\n-7,1,{diagnosed},2020-03-02,{kind},{visit}\n",
        "measurement": "person_id,measurement_concept_id,measurement_datetime\n"
        + (f"-7,3000963,{measured}\n" if measured else ""),
    }


OPEN, CLINIC = "9201,2020-03-01 10:00,", "9202,2020-03-01 08:00,2020-03-01 09:00"


@pytest.mark.parametrize(
    ("visits", "visit", "known"),
    [
        ([OPEN], 10, None),
        ([OPEN, CLINIC], 10, None),
        ([OPEN, CLINIC], "", None),
        ([], 10, None),
        ([], "", None),
        (["9201,2020-03-01 10:00,1900-01-01"], 10, None),
        (["9201,2020-02-20 10:00,2020-03-01 12:00"], "", "2020-03-01 23:59:59"),
        (["9202,2020-03-01 08:00,"], 10, "2020-03-01 23:59:59"),
    ],
)
def test_a_billed_row_needs_a_finished_visit(tmp_path, caplog, visits, visit, known):
    omop(tmp_path, tables(visits=visits, kind=32821, visit=visit))
    assert first_seen(tmp_path, HEART_FAILURE, known)
    assert ("no finished visit" in caplog.text) == (known is None)
    assert ("2020-03-01 23:59:59", HEART_FAILURE, None, None) in events(tmp_path / "meds")


DAYS = [
    # A time elsewhere in the export, --timezone, and when the 1st of March has ended at the source.
    ("2020-02-01T10:00:00", None, "2020-03-01 23:59:59"),
    ("2020-02-01T10:00:00Z", None, "2020-03-02 11:59:59"),
    ("2020-02-01T10:00:00Z", "Asia/Tokyo", "2020-03-01 23:59:59"),
    ("2020-02-01T10:00:00-05:00", "America/New_York", "2020-03-01 23:59:59"),
    ("2020-02-01T10:00:00-08:00", "America/New_York", "2020-03-02 02:59:59"),
]


@pytest.mark.parametrize(
    ("measured", "zone", "known"),
    [
        *DAYS,
        ("2020-02-01 10:00:00-05:00", None, "2020-03-02 04:59:59"),
        ("2020-02-01 10:00:00+09:00", None, "2020-03-01 23:59:59"),
    ],
)
def test_an_omop_date_waits_for_the_end_of_its_local_day(tmp_path, measured, zone, known):
    omop(tmp_path, tables(measured=measured), timezone=zone)
    assert first_seen(tmp_path, HEART_FAILURE, known)


@pytest.mark.parametrize(
    ("measured", "zone", "known"), [*DAYS, ("2020-02-01T10:00:00-05:00", None, "2020-03-01 23:59:59")]
)
def test_a_fhir_date_waits_for_the_end_of_its_local_day(tmp_path, measured, zone, known):
    condition = resource("Condition", "c", code=CODED, onsetDateTime="2019", recordedDate="2020-03-01")
    fhir(tmp_path, condition, hemoglobin("h", measured), timezone=zone)
    assert first_seen(tmp_path, HEART_FAILURE, known)


def test_a_time_with_no_offset_waits_among_times_that_were_moved(tmp_path):
    visits = ["9201,2020-03-01 10:00,2020-03-09 12:00"]
    omop(tmp_path, tables(visits=visits, measured="2020-03-01 11:00:00-05", kind=32821, visit=10))
    assert first_seen(tmp_path, "Visit/IP", "2020-03-01 15:00")
    assert first_seen(tmp_path, HEMOGLOBIN, "2020-03-01 16:00")
    assert first_seen(tmp_path, HEART_FAILURE, "2020-03-09 17:00")


def test_each_spelling_of_an_omop_time_is_read_whole(tmp_path):
    spellings = {
        "2020-03-01 10:00:00 PM": "22:00:00",
        "2020/03/01 12:30 am": "00:30:00",
        "2020-03-01 22:00:00.0000000 -08:00": "01:00:00",
        "2020-03-01 15:00:00 UTC": "10:00:00",
        "2020-03-01 09:00:00 America/Chicago": "10:00:00",
        "2020-03-01 05:00:00Z": "23:59:59",
        "2020-03-01 21:00:00-08": "00:00:00",
    }
    rows = [f"{n},-7,3000963,{text}\n" for n, text in enumerate([*spellings, "2020-03-01 10:00 Mars/Ares"])]
    header = "measurement_id,person_id,measurement_concept_id,measurement_datetime\n"
    omop(tmp_path, OMOP | {"measurement": header + "".join(rows)}, timezone="America/New_York")
    read = pq.read_table(tmp_path / "meds" / "data", filters=[("code", "=", HEMOGLOBIN)]).sort_by("source_id")
    assert [str(time.time()) for time in read["time"].to_pylist()] == list(spellings.values())
    assert unused(tmp_path / "meds") == [("7", "its date is not written YYYY-MM-DD")]


def test_a_fhir_date_that_was_stored_as_local_midnight_is_a_date(tmp_path):
    rows = fhir(tmp_path, hemoglobin("h", "2020-03-01T05:00:00Z"), timezone="America/New_York")
    assert rows[0][0] == "2020-03-01 23:59:59"


@pytest.mark.parametrize(("day", "times"), [("07-01", ["14:30", "15:00"]), ("03-08", ["00:30", "10:00"])])
def test_neighbouring_zones_are_not_taken_for_summer_time(tmp_path, day, times):
    first, second = (
        ("10:30:00-04:00", "10:00:00-05:00") if day == "07-01" else ("00:30:00-05:00", "10:00:00-04:00")
    )
    rows = fhir(tmp_path, hemoglobin("a", f"2020-{day}T{first}"), hemoglobin("b", f"2020-{day}T{second}"))
    assert [row[0] for row in rows] == [f"2020-{day} {time}:00" for time in times]


@pytest.mark.parametrize(
    ("elements", "end", "known"),
    [
        ({}, "2020-03-09T12:00:00-05:00", "2020-03-09 12:00"),
        ({}, None, None),
        ({"recordedDate": "2020-03-02T09:00:00-05:00"}, None, "2020-03-02 09:00"),
    ],
)
def test_a_condition_that_does_not_say_when_it_was_recorded_waits_for_its_encounter(
    tmp_path, elements, end, known
):
    period, reference = {"start": "2020-03-01T10:00:00-05:00", "end": end}, {"reference": "Encounter/e"}
    condition = resource("Condition", "c", code=CODED, onsetDateTime="2019", encounter=reference, **elements)
    fhir(tmp_path, condition, resource("Encounter", "e", **{"class": {"code": "IMP"}}, period=period))
    assert first_seen(tmp_path, HEART_FAILURE, known)


def test_a_later_wording_of_a_code_does_not_describe_its_earlier_events(tmp_path):
    def condition(day, display):
        code = {"coding": [CODED["coding"][0] | {"display": display}]}
        return resource("Condition", day, code=code, recordedDate=day)

    fhir(tmp_path, condition("2021-01-01", "Fatal heart failure"), condition("2020-01-01", "Heart failure"))
    dataset = patients.Dataset(tmp_path / "meds")
    assert dataset.history(dataset.subjects[0], "2020-06-01").events([2])[0].description == "Heart failure"
