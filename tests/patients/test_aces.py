"""ACES's task files. `benchmarks/patients_aces.py` compares the labels with those of ACES itself."""

import pytest

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import event, meds

TASK = """
description: Death in hospital, a day into intensive care.
predicates:
  icu: {code: {regex: ^ICU//}}
  discharge: {code: {any: [HOME, HOSPICE]}}
  death: {code: MEDS_DEATH}
  acidosis: {code: PH, value_max: 7.2, value_max_inclusive: True, value_min: null}
  over: {expr: "or(discharge, death)"}
  unused: ???
patient_demographics:
  female: {code: GENDER//F}
trigger: icu
windows:
  target: {start: input.end, end: start -> over, start_inclusive: False, end_inclusive: True, label: death}
  input:
    start: NULL
    end: trigger + 24h
    start_inclusive: True
    end_inclusive: True
    index_timestamp: end
    has: {acidosis: "(1, None)", over: "(, 0)"}
"""


def record(subject, *, sex="F", ph=7.2, end=("2020-01-05 10:00", "HOME")):
    rows = [
        event(None, f"GENDER//{sex}"),
        event("2020-01-01 10:00:30", "ICU//medical"),
        event("2020-01-02 10:00:30", "PH", ph),
    ]
    return [row | {"subject_id": subject} for row in [*rows, *([event(*end)] if end else [])]]


def test_an_aces_file_is_a_task(tmp_path):
    rows = [
        *record(1, end=("2020-01-05 10:00", "MEDS_DEATH")),
        *record(2),
        event("2020-01-06 10:00", "MEDS_DEATH", subject=2),
        *record(3, sex="M"),
        *record(4, ph=7.21),
        *record(5, end=("2020-01-02 10:00:30", "HOSPICE")),
        *record(6, end=None),
    ]
    (tmp_path / "aces.yaml").write_text(TASK)
    found = patients.cohort(tmp_path / "aces.yaml", meds(tmp_path, rows[::-1]))
    assert [(each.subject_id, str(each.prediction_time), each.value) for each in found.labels] == [
        (1, "2020-01-02 10:00:30", 1),
        (2, "2020-01-02 10:00:30", 0),
    ]
    assert [(step.without, step.left) for step in found.attrition.steps] == [
        ("patients who are not female", 5),
        ("triggers with too few of acidosis in `input`", 4),
        ("triggers with too many of over in `input`", 3),
        ("triggers whose window `target` has no end", 2),
    ]


def test_what_aces_keeps_though_it_may_be_wrong_is_counted(tmp_path, caplog):
    text = TASK.replace("start -> over", "start + 30 days").replace(', over: "(, 0)"', "")
    (tmp_path / "aces.yaml").write_text(text)
    rows = [*record(1), *record(2, end=("2020-01-01 18:00", "MEDS_DEATH"))]
    assert [each.value for each in patients.label(tmp_path / "aces.yaml", meds(tmp_path, rows))] == [0, 0]
    assert "2 negatives have a record that ends before" in caplog.text
    assert "1 labels are for times after death" in caplog.text


def test_a_window_counted_back_from_its_end_is_indexed_as_written(tmp_path, caplog):
    (tmp_path / "aces.yaml").write_text(TASK.replace("start: NULL", "start: end - 30d"))
    [label] = patients.label(tmp_path / "aces.yaml", meds(tmp_path, record(1)))
    assert str(label.prediction_time) == "2020-01-02 10:00:30"
    assert "at the end of `input`, as the file says. ACES 0.7 puts them at its other end" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("trigger: icu", "trigger: unused", "define the predicate unused"),
        ("input.end", "inptu.end", "no window 'inptu'"),
        ("trigger + 24h", "target.start", "in a circle"),
        ("start -> over", "start - 1d", "ends before it starts"),
        ("24h", "24", "write a number and"),
        ("    index_timestamp: end\n", "", "exactly one window"),
        ("^ICU//", '"("', "regex is not valid"),
    ],
)
def test_a_wrong_aces_file_says_what_to_correct(tmp_path, old, new, cause):
    (tmp_path / "aces.yaml").write_text(TASK.replace(old, new))
    with pytest.raises(InputError, match=cause):
        patients.load_task(tmp_path / "aces.yaml")
