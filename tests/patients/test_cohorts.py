"""Windows, eligibility and outcomes, on small records and against independent SQL on real ones."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import at, codes_in, event, meds, stay, task

BORN = event("1950-06-01", "MEDS_BIRTH")
LATER = event("2030-01-01 10:00", "CHECKUP")
KDIGO = """{codes: [LAB//50912//*], units: {mg/dL: 1, umol/L: 0.01131},
    change: [{by: 0.3, within: 48 hours}, {times: 1.5, within: 7 days}]}"""
IN_HOSPITAL = "{kind: outcome, at: admission, offset: 24 hours, outcome: death, until: discharge}"


def verdict(folder, rule, rows, **options):
    """The classes, followed by the reasons for which the other candidates were dropped."""
    found = patients.cohort(task(folder, rule), meds(folder, rows, **options))
    return [each.value for each in found.labels] + [step.without for step in found.attrition.steps]


@pytest.mark.parametrize(
    ("end", "death", "expected"),
    [
        ("2020-01-09 12:00", None, 0),
        ("2020-01-09 12:00", "2020-01-09 12:00", 1),
        ("2020-01-09 12:00", "2020-01-09", 1),
        ("2020-01-09 12:00", "2020-01-10", 0),
        ("2020-01-02 18:00", "2020-01-02", 1),
        (None, "2020-01-05 03:00", 1),
        (None, None, "negatives whose record ends before the window does"),
        ("2020-01-02 09:00", None, "stays or windows that had already ended"),
        ("2020-01-02 11:00", "2020-01-02 09:00", "times after death"),
    ],
)
def test_death_before_discharge_is_predicted_at_24_hours(tmp_path, end, death, expected):
    rows = [stay("2020-01-01 10:00", end), *([event(death, "MEDS_DEATH")] if death else [])]
    assert verdict(tmp_path, IN_HOSPITAL, rows) == [expected]


@pytest.mark.parametrize(
    ("opening", "time", "expected"),
    [
        ("gap: 6 hours", "2020-01-01 16:00", "outcomes before the window opens"),
        ("gap: 6 hours", "2020-01-01 16:01", 1),
        ("after: 6 hours", "2020-01-01 12:00", 0),
        ("first_only: true", "2020-01-01 10:00", "times after the first outcome"),
        ("first_only: true", "2020-01-01 10:00:30", 1),
        ("first_only: true", "2020-01-01", "outcomes dated on the day of the prediction, with no time"),
        ("first_only: true", "2020-12-31 10:00", 1),
        ("first_only: true", "2020-12-31 10:01", 0),
    ],
)
def test_the_window_opens_and_closes_where_the_rule_says(tmp_path, opening, time, expected):
    rule = "{kind: outcome, at: {codes: [A]}, offset: 0 hours, outcome: {codes: [B]}, within: 1 year, "
    rule += opening + "}"
    assert verdict(tmp_path, rule, [event("2020-01-01 10:00", "A"), event(time, "B"), LATER]) == [expected]


@pytest.mark.parametrize(
    ("eligible", "years"),
    [
        ("{}", [2000, 2001, 2010]),
        ("{first: true}", [2000]),
        ("{washout: 2 years}", [2000, 2010]),
        ("{min_age: 50}", [2001, 2010]),
        ("{max_age: 50}", [2000, 2001]),
        ("{observed_for: 1 year}", [2001, 2010]),
        ("{first: true, observed_for: 1 year}", []),
        ("{requires: [{codes: [ULCER]}]}", [2001, 2010]),
        ("{excludes: [{codes: [ULCER], within: 1 year}]}", [2000, 2010]),
    ],
)
def test_eligibility(tmp_path, eligible, years):
    rows = [BORN, *(event(f"{year}-05-31 10:00", "A") for year in (2000, 2001, 2010))]
    rows += [event("2001-01-01 10:00", "ULCER"), LATER]
    rule = f"{{kind: outcome, at: {{codes: [A]}}, outcome: death, within: 30 days, eligible: {eligible}}}"
    assert [
        each.prediction_time.year for each in patients.label(task(tmp_path, rule), meds(tmp_path, rows))
    ] == years


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ({1: 0.8, 3: 1.1}, 1),
        ({1: 0.8, 4: 1.1}, 0),
        ({1: 0.8, 7: 1.2}, 1),
        ({1: 0.8, 3: 1.09}, 0),
        ({1: 0.8, 3: ">15"}, 1),
        ({1: 0.8}, "negatives with no result in the window that could show the outcome"),
        ({3: 4.0}, "negatives with no result in the window that could show the outcome"),
    ],
)
def test_kidney_injury_is_a_rise_from_the_patients_own_baseline(tmp_path, results, expected):
    rows = [event(f"2020-01-0{day} 12:00", "LAB//50912//mg/dL", value) for day, value in results.items()]
    rule = f"{{kind: outcome, at: admission, outcome: {KDIGO}, until: discharge}}"
    assert verdict(tmp_path, rule, [stay("2020-01-01 10:00", "2020-01-09 10:00"), *rows]) == [expected]


@pytest.mark.parametrize(("baseline", "expected"), [("rolling", 1), ("at_prediction", 0)])
def test_a_fall_is_measured_from_the_chosen_baseline(tmp_path, baseline, expected):
    rows = [event(f"2020-01-0{n} 12:00", "HB", v, unit="g/L") for n, v in [(1, 100), (2, 125), (3, 95)]]
    outcome = (
        f"{{codes: [HB], units: {{g/L: 1}}, change: [{{by: -20, within: 7 days, baseline: {baseline}}}]}}"
    )
    rule = f"{{kind: outcome, at: admission, outcome: {outcome}, until: discharge}}"
    assert verdict(tmp_path, rule, [stay("2020-01-01 10:00", "2020-01-09 10:00"), *rows]) == [expected]


@pytest.mark.parametrize("name", patients.built_in_tasks())
def test_no_built_in_task_labels_the_dead(tmp_path, name):
    rows = [BORN, stay("2020-03-01 08:00", "2020-03-02 01:00"), event("2020-03-01 19:00", "MEDS_DEATH")]
    dataset = meds(tmp_path, [*rows, event("2020-03-01 20:00", "LOINC/718-7", 9, unit="g/dL"), LATER])
    assert (len(patients.label(name, dataset)), len(patients.label(name, dataset, as_published=True))) == (
        0,
        1,
    )


@pytest.mark.parametrize(
    ("trigger", "predicted"),
    [
        (event("2020-01-01 10:00", "A"), "2020-01-01 23:59"),
        (event("2020-01-01", "A"), "2020-01-01 23:59:59"),
        (event("2020-01-01 10:00", "A", storetime="2020-01-04 09:00"), "2020-01-04 09:00"),
    ],
)
def test_the_event_that_triggers_a_prediction_is_in_its_history(tmp_path, trigger, predicted):
    dataset = meds(tmp_path, [BORN, trigger, LATER])
    (label,) = patients.label(
        task(tmp_path, "{kind: outcome, at: {codes: [A]}, outcome: death, within: 9 days}"), dataset
    )
    assert (label.prediction_time, codes_in(dataset.history(1, label.prediction_time))[-1]) == (
        at(predicted),
        "A",
    )


def test_follow_up_ends_with_the_observation_period(tmp_path):
    rows = [stay("2020-01-01 10:00", "2020-01-02 10:00", subject=n) for n in (1, 2, 3)] + [
        LATER | {"subject_id": 2}
    ]
    meds(tmp_path, rows)
    spans = [
        (1, "2019-01-01", "2020-01-10"),
        (1, "2020-01-11", "2020-02-01"),
        (2, "2019-01-01", "2020-01-31"),
        (3, "2021-01-01", "2022-01-01"),
    ]
    periods = [{"subject_id": subject, "start": at(start), "end": at(end)} for subject, start, end in spans]
    pq.write_table(pa.Table.from_pylist(periods), tmp_path / "metadata" / "observation_periods.parquet")
    assert [(each.subject_id, each.value) for each in patients.label("guo_readmission", tmp_path)] == [(1, 0)]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("{codes: [SNOMED/1]}", [1, 1, 0]),
        ("{codes: [SNOMED/1], descendants: false}", [0, 1, 0]),
        ("{codes: [SNOMED/2], descendants: false}", [1, 0, 0]),
        ("{codes: [SNOMED/1], excluding: [SNOMED/3]}", [1, 0, 0]),
        ("{codes: [ICD10CM/I50]}", [0, 0, 1]),
    ],
)
def test_codes_match_through_standard_concepts_and_their_descendants(indexed, tmp_path, outcome, expected):
    rows = [stay("2020-01-01 10:00", "2020-01-02 10:00", subject=n) for n in range(3)]
    codes = ["LOCAL//a", "SNOMED/3", "DIAGNOSIS//ICD//10//I5023"]
    rows += [event("2020-01-05 10:00", code, subject=n) for n, code in enumerate(codes)]
    parents = {"LOCAL//a": "SNOMED/2", "SNOMED/2": "SNOMED/1", "SNOMED/3": "SNOMED/1"}
    rule = f"{{kind: outcome, at: discharge, outcome: {outcome}, within: 9 days, keep_censored: true}}"
    metadata = [{"code": code, "parent_codes": [parent]} for code, parent in parents.items()]
    assert verdict(tmp_path, rule, rows, codes=metadata) == expected


def test_label_takes_a_signed_set_by_its_id_and_shows_the_cohort(indexed, tmp_path, cli, caplog):
    (sheet := tmp_path / "hf.csv").write_text(
        "system,code,decision\nICD10CM,I50.9,include\nICD10CM,I50.1,include\n"
    )
    assert cli("valueset", "apply", sheet).code == 0
    (set_id,) = (each["id"] for each in cli("valueset", "list", "--format", "json").json)
    rule = (
        f"{{kind: outcome, at: discharge, within: 9 days, outcome: {{value_set: {set_id}, codes: [TYPO]}}}}"
    )
    rows = [stay("2020-01-01 10:00", "2020-01-02 10:00", subject=n) for n in range(4)]
    rows += [event("2020-01-05 10:00", "ICD10CM/I50.9"), LATER | {"subject_id": 2}, LATER | {"subject_id": 3}]
    command = [
        "patients",
        "label",
        task(tmp_path, rule),
        "--data",
        meds(tmp_path / "meds", rows).folder,
        "-o",
        tmp_path / "out.parquet",
    ]
    assert "no published version" in cli(*command).err
    assert cli("valueset", "publish", set_id, "--accept-pending").code == 0
    shown = cli(*command)
    lines = [" ".join(line.split()) for line in shown.out.splitlines()]
    assert {
        "outcome TYPO 0 0",
        "outcome ICD-10-CM I50.9 1 1",
        "Candidates 4",
        "without negatives whose record ends before the window does 1 3",
        "Yes 1 33.3%",
    } <= set(lines)
    assert "No event matches TYPO" in shown.err


def test_labels_are_refused_when_censoring_removes_most_negatives(tmp_path, cli):
    rows = [stay("2020-01-01 10:00", "2020-01-05 10:00", subject=n) for n in range(30)]
    rows += [event("2020-01-05 10:00", "MEDS_DEATH", subject=n) for n in range(5)]
    dataset, rule = (
        meds(tmp_path / "meds", rows),
        "{kind: outcome, at: admission, outcome: death, within: 30 days",
    )
    refused = cli(
        "patients",
        "label",
        task(tmp_path, rule + "}"),
        "--data",
        dataset.folder,
        "-o",
        tmp_path / "out.parquet",
    )
    assert (refused.code, (tmp_path / "out.parquet").exists()) == (2, False)
    assert "25 of the 25 negatives" in " ".join(refused.err.split())
    assert len(patients.label(task(tmp_path, rule + ", until: discharge}"), dataset)) == 30
    assert len(patients.label(task(tmp_path, rule + ", most_censored: 1}"), dataset)) == 5


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{kind: outcome, at: admission, outcome: death}", "`within` or `until`"),
        (
            "{kind: outcome, at: admission, outcome: death, within: 1 day, gap: 2 days}",
            "no more than `within`",
        ),
        ("{kind: outcome, at: admission, outcome: {codes: [A], at_least: 2}, within: 1 day}", "`units`"),
        ("{kind: stay, at_least: 1 day, offset: 2 days}", "already known"),
    ],
)
def test_a_rule_that_cannot_work_says_why(tmp_path, rule, cause):
    with pytest.raises(InputError, match=cause):
        patients.load_task(task(tmp_path, rule))


def as_rows(labels):
    return [(each.subject_id, each.prediction_time, each.value) for each in labels]


def test_new_users_of_any_nsaid_equal_sql_on_the_omop_tables(data, tmp_path):
    source = data / "patients" / "gibleed-omop"
    patients.import_records(source, tmp_path / "meds")
    rule = """{kind: outcome, at: {codes: [RxNorm/140587, RxNorm/3355, RxNorm/5640, RxNorm/7258]},
        outcome: {codes: [SNOMED/74474003]}, within: 1 year, first_only: true,
        eligible: {first: true, min_age: 18, observed_for: 1 year}}"""
    expected = duckdb.sql(f"""
        WITH below AS (FROM '{source}/CONCEPT_ANCESTOR.csv.gz'), starts AS (
            SELECT person_id, min(drug_exposure_start_date) AS day FROM '{source}/DRUG_EXPOSURE.csv.gz'
            WHERE drug_concept_id IN (SELECT descendant_concept_id FROM below
                WHERE ancestor_concept_id IN (1118084, 1124300, 1177480, 1115008))
            GROUP BY person_id
        ), bleeds AS (
            SELECT person_id, min(condition_start_date) AS bled FROM '{source}/CONDITION_OCCURRENCE.csv.gz'
            WHERE condition_concept_id = 192671 GROUP BY person_id
        )
        SELECT person_id, day + TIME '23:59:59',
            coalesce(bled <= least(day + 365, observation_period_end_date), false)::INT AS positive
        FROM starts JOIN '{source}/PERSON.csv.gz' USING (person_id)
            JOIN '{source}/OBSERVATION_PERIOD.csv.gz' USING (person_id) LEFT JOIN bleeds USING (person_id)
        WHERE day BETWEEN observation_period_start_date + 365 AND observation_period_end_date
            AND birth_datetime::DATE + INTERVAL 18 YEAR <= day AND coalesce(bled > day, true)
            AND (positive = 1 OR observation_period_end_date >= day + 365)
        ORDER BY ALL
    """).fetchall()
    assert as_rows(patients.label(task(tmp_path, rule), tmp_path / "meds")) == expected
    assert sum(row[2] for row in expected) > 50


STAYS = """
    events AS (FROM '{0}/data/*/*.parquet'),
    stays AS (
        SELECT subject_id, a.time + INTERVAL 24 HOUR AS predicted, d.time AS discharged,
            (SELECT min(time) FROM events WHERE subject_id = a.subject_id AND code = 'MEDS_DEATH') AS died
        FROM events a JOIN events d USING (subject_id, hadm_id)
        WHERE a.code LIKE 'HOSPITAL_ADMISSION%' AND d.code LIKE 'HOSPITAL_DISCHARGE%'
            AND discharged > predicted AND coalesce(died > predicted, true)
    )
"""


def test_death_in_hospital_at_24_hours_equals_sql(data, tmp_path):
    demo = data / "patients" / "mimic-iv-demo-meds"
    query = "SELECT subject_id, predicted, coalesce(died <= discharged, false)::INT FROM stays ORDER BY ALL"
    expected = duckdb.sql(f"WITH {STAYS.format(demo)} {query}").fetchall()
    assert as_rows(patients.label(task(tmp_path, IN_HOSPITAL), demo)) == expected
    assert sum(row[2] for row in expected) >= 10


def test_kidney_injury_equals_sql(data, tmp_path):
    demo = data / "patients" / "mimic-iv-demo-meds"
    expected = duckdb.sql(f"""
        WITH {STAYS.format(demo)},
        results AS (
            SELECT subject_id, time, numeric_value::DECIMAL(6, 2) AS value FROM events
            WHERE code = 'LAB//50912//mg/dL' AND value IS NOT NULL
        ), pairs AS (
            SELECT subject_id, b.time,
                b.value >= 1.5 * a.value
                OR (b.value >= a.value + 0.3 AND a.time >= b.time - INTERVAL 48 HOUR) AS rose
            FROM results a JOIN results b USING (subject_id)
            WHERE a.time < b.time AND a.time >= b.time - INTERVAL 7 DAY
        )
        SELECT subject_id, predicted, bool_or(rose)::INT FROM stays JOIN pairs USING (subject_id)
        WHERE time > predicted AND time <= least(discharged, predicted + INTERVAL 7 DAY)
        GROUP BY subject_id, predicted ORDER BY ALL
    """).fetchall()
    rule = IN_HOSPITAL.replace("death", f"{KDIGO}, within: 7 days")
    assert as_rows(patients.label(task(tmp_path, rule), demo)) == expected
    assert sum(row[2] for row in expected) > 30


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (stay("2020-01-20 10:00", "2020-01-22 10:00"), 1),
        (event("2020-01-20 10:00", "MEDS_DEATH"), 1),
        (event("2020-01-20 10:00", "ICD10CM/I21.4"), 1),
        (LATER, 0),
    ],
)
def test_any_of_several_outcomes_counts(tmp_path, then, expected):
    (tmp_path / "infarction.csv").write_text("system,code\nICD10CM,I21.4\n")
    outcomes = "[admission, death, {value_set: infarction.csv}]"
    rule = f"{{kind: outcome, at: discharge, outcome: {outcomes}, within: 30 days}}"
    assert verdict(tmp_path, rule, [stay("2020-01-01 10:00", "2020-01-09 12:00"), then])[0] == expected


@pytest.mark.parametrize("hadm_id", [7, None])
@pytest.mark.parametrize("second", ["2020-01-02 10:00", "2020-01-04 10:00"])
def test_each_of_several_stays_under_one_id_ends_at_its_own_discharge(tmp_path, hadm_id, second):
    times = ["2020-01-01 10:00", "2020-01-02 10:00", second, "2020-01-20 10:00", "2020-01-21 10:00"]
    codes = ["HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE"] * 3
    rows = [event(time, code, hadm_id=hadm_id) for time, code in zip(times, codes, strict=False)]
    assert verdict(tmp_path, "{kind: stay, at_least: 7 days}", rows) == [0, 1, "stays with no end"]


@pytest.mark.parametrize(
    ("written", "coded", "expected"),
    [
        ("ICD9CM/428", "DIAGNOSIS//ICD//9//42823", 1),
        ("ICD9CM/428.2", "ICD9CM/428.23", 1),
        ("ICD9CM/428.3", "ICD9CM/428.23", 0),
        ("ICD9CM/428", "PROCEDURE//ICD//9//4281", 0),
        ("ICD9CM/42", "DIAGNOSIS//ICD//9//4281", 0),
    ],
)
def test_an_icd_category_matches_its_codes_with_no_terminology(tmp_path, written, coded, expected):
    rule = f"{{kind: outcome, at: {{codes: [A]}}, outcome: {{codes: [{written}]}}, within: 1 year}}"
    rows = [event("2020-01-01 10:00", "A"), event("2020-02-01 10:00", coded), LATER]
    assert verdict(tmp_path, rule, rows) == [expected]


@pytest.mark.parametrize(
    ("codes", "warns"), [("ICD9CM/428", True), ("ICD9CM/428, DIAGNOSIS//ICD//10//I50*", False)]
)
def test_codes_of_one_icd_revision_are_reported_where_the_data_has_two(tmp_path, caplog, codes, warns):
    coded = ["DIAGNOSIS//ICD//9//4280", "DIAGNOSIS//ICD//10//I509", "DIAGNOSIS//ICD//10//I10"]
    coded += ["PROCEDURE//ICD//9//3995", "PROCEDURE//ICD//10//5A1D70Z"]
    rule = f"{{kind: outcome, at: {{codes: [{codes}]}}, outcome: death, within: 1 year}}"
    verdict(tmp_path, rule, [*(event("2020-01-01 10:00", code) for code in coded), LATER])
    assert ("also has ICD-10-CM codes" in caplog.text) == warns
    assert "PCS" not in caplog.text


def test_a_refusal_for_results_in_another_unit_names_the_unit(tmp_path, caplog):
    high = "{codes: [K], at_least: 5.5, units: {mmol/L: 1}}"
    rule = task(tmp_path, f"{{kind: outcome, at: admission, outcome: {high}, within: 2 days}}")
    rows = [stay("2020-01-01 10:00", "2020-01-09 12:00"), event("2020-01-02 10:00", "K", 4, unit="mEq/L")]
    data = meds(tmp_path, [row | {"subject_id": n} for n in range(20) for row in rows])
    with pytest.raises(InputError, match=r"no usable result.*`units`"):
        patients.label(rule, data)
    assert "20 results with the unit mEq/L were passed over" in caplog.text


def test_a_task_needs_only_a_question_and_a_rule(tmp_path):
    (path := tmp_path / "task.yaml").write_text(f"question: Will they die?\nlabel: {IN_HOSPITAL}")
    assert patients.load_task(path).query_for == "Will they die?"


@pytest.mark.parametrize(
    ("eligible", "expected"),
    [
        ("requires: [{codes: [GENDER/F]}]", 0),
        ("requires: [{codes: [GENDER/M]}]", "patients who lack a required event"),
        ("excludes: [{codes: [GENDER/F], within: 1 year}]", "patients with an excluding event"),
        ("requires: [{codes: [ULCER]}]", "patients who lack a required event"),
    ],
)
def test_of_facts_with_no_time_only_those_that_hold_from_birth_decide_eligibility(
    tmp_path, eligible, expected
):
    rows = [event(None, "GENDER/F"), event(None, "ULCER"), stay("2020-01-01 10:00", "2020-01-03 12:00")]
    assert verdict(tmp_path, f"{{kind: stay, at_least: 7 days, eligible: {{{eligible}}}}}", rows) == [
        expected
    ]
