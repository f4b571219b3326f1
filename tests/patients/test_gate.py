"""Nothing from after the prediction time gets in."""

from datetime import datetime, timedelta
from tempfile import mkdtemp

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch import patients
from clinvouch.llm import Client
from clinvouch.patients.local.features import Featuriser, HistoryFeatures
from clinvouch.patients.local.windows import choose_windows
from tests.patients.records import answer, codes_in, event, meds, stay

NOW = datetime(2020, 3, 1, 23, 59)
BORN = event("1950-01-01", "MEDS_BIRTH")


def seen(folder, rows, moment=NOW):
    return codes_in(meds(folder, [BORN, *rows]).history(1, moment))[1:]


def test_an_event_at_the_prediction_time_is_visible_and_one_just_after_is_not(tmp_path):
    assert seen(tmp_path, [event(NOW, "A"), event(NOW + timedelta(microseconds=1), "B")]) == ["A"]


def test_a_family_stamped_only_at_midnight_counts_from_the_last_second(tmp_path, caplog):
    rows = [event("2020-03-01", "PROCEDURE//ICD//9//5491"), event("2020-03-01 08:00", "PROCEDURE//START//1")]
    assert seen(tmp_path, rows) == ["PROCEDURE//START//1"]
    assert seen(tmp_path, rows, "2020-03-01 23:59:59") == ["PROCEDURE//START//1", "PROCEDURE//ICD//9//5491"]
    assert "23:59:59: PROCEDURE//ICD." in caplog.text


def test_midnight_is_a_real_time_in_a_family_that_has_others(tmp_path):
    assert seen(
        tmp_path, [event("2020-03-01", "LAB//1"), event("2019-01-01 08:00", "LAB//2", subject=2)]
    ) == ["LAB//1"]


def test_a_death_at_midnight_is_a_date_even_if_other_deaths_have_times(tmp_path):
    assert (
        seen(
            tmp_path, [event("2020-03-01", "MEDS_DEATH"), event("2019-01-01 08:00", "MEDS_DEATH", subject=2)]
        )
        == []
    )


def test_a_result_is_hidden_until_it_is_stored(tmp_path):
    rows = [
        event("2020-03-01 08:00", "LAB//1", 5, storetime="2020-03-02 01:00"),
        event("2020-03-01 09:00", "A"),
    ]
    assert seen(tmp_path, rows) == ["A"]
    assert seen(tmp_path, rows, "2020-03-02 01:00") == ["LAB//1", "A"]


@pytest.mark.parametrize("dated", [[], [event("2019-01-01 08:00", "DX//a", subject=2)]])
def test_of_events_with_no_time_only_the_facts_that_hold_from_birth_are_seen(tmp_path, caplog, dated):
    static = [
        "BLOOD_TYPE//A",
        "Ethnicity/Not Hispanic",
        "GENDER//F",
        "RACE/8527",
        "STATIC//x",
        "demographics//sex//F",
    ]
    others = [
        "DX//b",
        "MEDS_DEATH",
        "IN_HOSPITAL_MORTALITY",
        "SEXUAL_HISTORY//x",
        "SNOMED/22298006",
        "Weight",
    ]
    dataset = meds(tmp_path, [BORN, *dated, *(event(None, code) for code in static + others)])
    assert codes_in(dataset.history(1, "2100-01-01")) == [*static, "MEDS_BIRTH"]
    assert dataset.summary().missing_times == 6
    assert "6 events have no time" in caplog.text


def test_a_timed_procedure_does_not_give_a_time_to_the_diagnoses_of_its_vocabulary(tmp_path, caplog):
    rows = [event("2020-03-01", "SNOMED/271737000"), event("2020-03-01 08:00", "SNOMED/80146002")]
    assert seen(tmp_path, rows) == ["SNOMED/80146002"]
    assert "23:59:59: SNOMED (1 of its codes)." in caplog.text


def test_the_year_1_is_a_missing_time(tmp_path):
    assert seen(tmp_path, [event(datetime.min, "DX//b"), event(NOW, "A")]) == ["A"]


def test_a_stays_billing_codes_wait_for_its_discharge_whatever_time_they_bear(tmp_path):
    rows = [
        event("2020-03-01 08:00", "DIAGNOSIS//ICD//10//I219", hadm_id=1),
        event("2020-03-01 08:00", "LAB//1", 5, hadm_id=1),
        event("2020-03-09 12:00", "HOSPITAL_DISCHARGE//HOME", hadm_id=1),
    ]
    meds(tmp_path, rows)
    shard = tmp_path / "data" / "0.parquet"
    pq.write_table(pq.read_table(shard).drop_columns("storetime"), shard)
    dataset = patients.Dataset(tmp_path)
    assert [len(dataset.history(1, f"2020-03-09 {time}")) for time in ("11:59", "12:00")] == [1, 3]


CODES = ["LOINC/718-7", "LAB//sodium//mmol/L", "DX//sepsis", "DX//anemia", "Visit/IP", "Weight", "MEDS_DEATH"]
VALUES = st.one_of(st.none(), st.integers(5, 15).map(float), st.sampled_from(["12", "severe bleeding"]))
SPANS = st.one_of(st.integers(1, 3000), st.integers(0, 400).map(lambda days: days * 1440 + 1)).map(
    lambda minutes: timedelta(minutes=minutes)
)


def events(times, codes=CODES, **columns):
    fixed = {"subject": st.sampled_from([1, 1, 2]), "unit": st.sampled_from([None, "g/dL", "g/L"])}
    return st.lists(st.builds(event, times, st.sampled_from(codes), VALUES, **fixed, **columns), max_size=25)


LATER, EARLIER = (
    SPANS.map(NOW.__add__),
    SPANS.map(lambda span: NOW + timedelta(minutes=2) - span - timedelta(days=1)),
)
PAST = events(st.one_of(EARLIER, st.just(datetime(2020, 3, 1)), st.just(NOW)), CODES[:-1])
FUTURE = st.tuples(events(LATER), events(EARLIER, storetime=LATER), events(st.none())).map(
    lambda kinds: [row for rows in kinds for row in rows]
)


def everything_derived(folder, rows, server):
    dataset, task = meds(folder, rows), patients.load_task("lab_anemia")
    budget = patients.Budget(chunk_size=3, overlap=1, chunks=2, indicators=1, baseline_events=6)
    reading = HistoryFeatures(Featuriser(task, dataset, None, windows=(6, 720)), dataset.history(1, NOW))
    blocks = reading.features(["summary", "trajectories", "windows", "recency", "embeddings", "counts"])
    with Client(server.config()) as client:
        methods = ("brief", "ehr-rag", "direct", "rag", "random", "frequent", "react")
        predictors = [patients.LlmPredictor(task, client, method=method, budget=budget) for method in methods]
        # A call's id is the hash of its whole request.
        calls = [patients.predict_subject(each, dataset, subject=1, at=NOW).calls for each in predictors]
    return (
        patients.evidence(task, dataset, subject=1, at=NOW, budget=budget),
        patients.timeline(task, dataset, subject=1, at=NOW),
        {name: (block.keys.tobytes(), block.values.tobytes()) for name, block in blocks.items()},
        calls,
        choose_windows([reading.history]),
    )


@given(past=PAST, future=FUTURE, end=LATER, order=st.randoms())
def test_no_change_to_the_future_alters_evidence_features_or_prompts(
    tmp_path, llm_server, past, future, end, order
):
    llm_server.respond = answer
    plain = [BORN, stay("2020-02-29 10:00", None), *past]
    changed = [row | {"end": end, "hadm_id": end.day} for row in plain] + future
    order.shuffle(changed)
    first, second = (tmp_path / mkdtemp(dir=tmp_path) for _ in range(2))
    assert everything_derived(first, plain, llm_server) == everything_derived(second, changed, llm_server)


@pytest.mark.parametrize("task", ["guo_los", "lab_anemia"])
def test_cutting_the_real_record_at_the_prediction_time_changes_nothing(data, tmp_path, task):
    source = data / "patients" / "mimic-iv-demo-meds"
    whole = pq.read_table(source / "data" / "held_out" / "0.parquet")
    label = [
        each for each in patients.label(task, source) if each.subject_id == whole["subject_id"][0].as_py()
    ][-1]
    found = []
    for name, rows in [
        ("whole", whole),
        ("cut", whole.filter(pc.field("time").is_null() | (pc.field("time") <= label.prediction_time))),
    ]:
        (tmp_path / name / "data").mkdir(parents=True)
        pq.write_table(rows, tmp_path / name / "data" / "0.parquet")
        found.append(
            patients.evidence(task, tmp_path / name, subject=label.subject_id, at=label.prediction_time)
        )
    assert found[0] == found[1]
    assert np.all(
        [each.time <= label.prediction_time for chunk in found[0].chunks_for for each in chunk.events]
    )
