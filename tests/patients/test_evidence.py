from datetime import datetime, timedelta
from math import exp

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.patients.meanings import Meanings, load_meanings
from clinvouch.patients.reference_ranges import reference_range
from clinvouch.patients.retrieval import Retriever
from tests.patients.records import cohort, event, meds

START = datetime(2000, 1, 1, 8)


def routine(count, step=timedelta(days=10)):
    return [event(START + n * step, f"VISIT//{['dental cleaning', 'eye test'][n % 2]}") for n in range(count)]


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, [1]), (100, [100]), (101, [100, 6]), (290, [100, 100, 100])]
)
def test_chunks_hold_100_events_and_overlap_by_5(tmp_path, count, sizes):
    chunks = patients.evidence(
        "guo_los", meds(tmp_path, routine(count)), subject=1, at="2030-01-01"
    ).chunks_for
    assert [len(chunk.events) for chunk in chunks] == sizes
    assert [chunk.events[0].id for chunk in chunks] == ["E1", "E96", "E191"][: len(sizes)]


def test_a_score_mixes_similarity_with_nearness_to_either_end_of_the_record(tmp_path):
    now = START + timedelta(days=4000)
    for chunk in patients.evidence("guo_los", meds(tmp_path, routine(400)), subject=1, at=now).chunks_for:
        time = chunk.events[-1].time
        timeliness = max(exp(-(now - time).days / 180), exp(-(time - START).days / 3650))
        assert chunk.score == pytest.approx(0.75 * chunk.similarity + 0.25 * timeliness)


def test_one_planted_event_is_found_and_each_concept_is_embedded_once(tmp_path, workspace):
    rows = [*routine(3000, timedelta(hours=7)), event("2001-02-03 04:05", "DIAGNOSIS//septic shock")]
    embedder, texts = load_meanings(workspace).embedder, []

    class Counting:
        def embed(self, batch):
            texts.extend(batch)
            return embedder.embed(batch)

    retriever = Retriever(
        meds(tmp_path, rows).history(1, "2003-01-01"), Meanings(Counting()), patients.Budget()
    )
    (chunk,) = retriever.chunks("severe infection with low blood pressure", 1)
    assert retriever.history.find(chunk.best[:1])[0].code == "DIAGNOSIS//septic shock"
    assert len(texts) == 4


def test_indicators_show_the_last_five_values_and_never_mix_units(tmp_path, cli):
    rows = [event(START + timedelta(days=n), "LAB//hemoglobin", 14 - n, unit="g/dL") for n in range(7)]
    rows += [event(START, "LAB//hemoglobin", 135, unit="g/L"), event(START, "Weight", "70.5")]
    meds(tmp_path, rows)
    command = ["patients", "evidence", "lab_anemia", "--data", tmp_path, "--subject", 1, "--at", "2001-01-01"]
    (found,) = cli(*command, "--format", "json").json
    assert [
        (each["unit"], each["trend"], [v["value"] for v in each["values"]]) for each in found["indicators"]
    ] == [
        ("g/dL", "falling", [12, 11, 10, 9, 8]),
        ("g/L", "single", [135]),
        ("", "single", [70.5]),
    ]
    assert "12, 11, 10, 9, 8" in cli(*command).out


def test_a_very_abnormal_result_is_shown_before_normal_ones_whatever_the_query(tmp_path):
    rows = [event(START, f"LAB//length of hospital stay {n}", 2) for n in range(12)]
    rows += [event(START + timedelta(hours=n), "LAB//Lactate//mmol/L", v) for n, v in enumerate([2, 18, 7])]
    rows.append(event(START, "LAB//Magnesium//mg/dL", 2))
    found = patients.evidence("guo_los", meds(tmp_path, rows), subject=1, at="2000-01-02").indicators
    assert (
        found[0].summary
        == "Lactate 7 mmol/L, high (usual 0.5 to 2), rising from 2 over 2 hours, worst lately 18"
    )
    assert not any("Magnesium" in each.name for each in found)


@pytest.mark.parametrize(
    ("name", "unit", "usual"),
    [
        ("Creatinine [Mass/volume] in Serum or Plasma", "mg/dL", "0.5 to 1.2"),
        ("Creatinine (serum)", "µmol/L", "44 to 106"),
        ("Non-invasive systolic arterial blood pressure", "mm[Hg]", "90 to 140"),
        ("Oxygen [Partial pressure] in Blood", "mm Hg", "75 or more"),
        ("Creatinine [Mass/volume] in Urine", "mg/dL", "None"),
        ("Creatinine", "", "None"),
        ("Heart rate Alarm - High", "bpm", "None"),
    ],
)
def test_a_usual_range_needs_the_test_its_specimen_and_its_unit(name, unit, usual):
    assert str(reference_range(name, unit)) == usual


@pytest.mark.parametrize(
    ("test", "values", "ending"),
    [
        ("Arterial pH//units", [7.33, 7.26, 7.16], "falling from 7.33 over 2 hours"),
        ("Arterial pH//units", [7.41, 7.4, 7.39], "normal, steady"),
        ("Temperature//Cel", [37, 38, 38.6], "rising from 37 over 2 hours"),
        ("Sodium//mmol/L", [139, 136, 133], "falling from 139 over 2 hours"),
        ("Systolic blood pressure//mmHg", [70] * 30 + [60, 30, 120], "worst lately 30"),
    ],
)
def test_a_trend_is_judged_on_the_tests_own_scale(tmp_path, test, values, ending):
    rows = [event(START + timedelta(hours=n), f"LAB//{test}", value) for n, value in enumerate(values)]
    (found,) = patients.evidence("guo_los", meds(tmp_path, rows), subject=1, at="2000-01-05").indicators
    assert found.summary.endswith(ending)


def test_a_child_is_not_judged_by_an_adults_range(tmp_path):
    rows = [event("1999-06-01", "MEDS_BIRTH"), event(START, "LAB//Heart rate//bpm", 130)]
    (found,) = patients.evidence("guo_los", meds(tmp_path, rows), subject=1, at="2000-01-02").indicators
    assert (found.flag, found.usual) == (None, "")


def test_a_number_on_a_scale_keeps_its_words(tmp_path):
    rows = [
        event(START, "LAB//Mental status", 15, text_value="Forgets limitations"),
        event(START, "LAB//Sodium", 140, text_value="140"),
    ]
    events = meds(tmp_path, rows).history(1, "2000-01-02").events([0, 1])
    assert [each.result for each in events] == ["Forgets limitations (15)", "140"]


def test_without_a_subject_every_label_gets_its_evidence(tmp_path, cli):
    found = cli(
        "patients", "evidence", "guo_los", "--data", cohort(tmp_path, 4).folder, "--format", "json"
    ).json
    assert sorted(each["subject_id"] for each in found) == [0, 1, 2, 3]


def test_a_patient_with_a_million_events(tmp_path):
    size = 1_000_000
    codes = pa.DictionaryArray.from_arrays(np.arange(size, dtype=np.int32) % 2, ["LAB//pulse", "NOTE//calm"])
    time = pa.array(np.arange(1, size + 1) * 1_000_001, pa.timestamp("us"))
    value = pa.array(np.ones(size, np.float32), mask=np.arange(size) % 2 == 1)
    (tmp_path / "data").mkdir()
    table = pa.table({"subject_id": np.ones(size, int), "time": time, "code": codes, "numeric_value": value})
    pq.write_table(table, tmp_path / "data" / "0.parquet")
    found = patients.evidence("guo_los", tmp_path, subject=1, at="1971-01-01")
    assert (found.visible_events, found.indicators[0].count, len(found.chunks_for)) == (size, size // 2, 5)
