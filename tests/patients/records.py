"""Small MEDS datasets, written out row by row."""

import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch import patients

TIME = pa.timestamp("us")
SCHEMA = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": TIME,
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "text_value": pa.large_string(),
        "unit": pa.string(),
        "end": TIME,
        "storetime": TIME,
        "hadm_id": pa.int64(),
    }
)


def at(time):
    return datetime.fromisoformat(time) if isinstance(time, str) else time


def event(time, code, value=None, *, subject=1, **columns):
    kind = "text_value" if isinstance(value, str) else "numeric_value"
    times = {name: at(columns[name]) for name in ("end", "storetime") if name in columns}
    return {"subject_id": subject, "time": at(time), "code": code, kind: value, **columns, **times}


def stay(start, end, **columns):
    return event(start, "Visit/IP", end=end, **columns)


def meds(folder, *shards, codes=None, splits=None, **options):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    (folder / "metadata").mkdir(exist_ok=True)
    for number, rows in enumerate(shards):
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / "data" / f"{number}.parquet")
    if codes:
        rows = [{"description": None, "parent_codes": [], **row} for row in codes]
        pq.write_table(pa.Table.from_pylist(rows), folder / "metadata" / "codes.parquet")
    if splits:
        table = pa.table({"subject_id": list(splits), "split": list(splits.values())})
        pq.write_table(table, folder / "metadata" / "subject_splits.parquet")
    return patients.Dataset(folder, **options)


def task(folder, rule):
    """A task with this `label` rule, in YAML."""
    folder.mkdir(exist_ok=True)
    (path := folder / "task.yaml").write_text(f"question: Q?\nquery_for: a\nquery_against: b\nlabel: {rule}")
    return path


def cohort(folder, size=60, *, followed_up=False):
    """Each patient has one stay, which is long if and only if sepsis was diagnosed on its first day."""
    chance, shards = random.Random(0), ([], [])
    for subject in range(size):
        start = datetime(2020, 1, 1, 9) + timedelta(days=10 * subject)
        septic = subject % 3 == 0
        rows = [
            event(None, f"GENDER//{chance.choice('FM')}"),
            event(datetime(1935 + subject % 50, 1, 1), "MEDS_BIRTH"),
            stay(start, start + timedelta(days=9 if septic else 2)),
            event(
                start, f"DIAGNOSIS//{'septic shock' if septic else chance.choice(['rash', 'sprain', 'gout'])}"
            ),
            event(
                start - timedelta(days=40), f"MEDICATION//{chance.choice(['aspirin', 'insulin', 'heparin'])}"
            ),
            *(event(start + timedelta(hours=n), "LAB//heart rate", chance.gauss(80, 9)) for n in range(3)),
        ]
        if followed_up:
            rows.append(event(start + timedelta(days=400), "VISIT//clinic"))
        shards[subject % 2].extend(row | {"subject_id": subject} for row in rows)
    return meds(folder, *shards, splits={n: "held_out" if n >= size - 10 else "train" for n in range(size)})


def codes_in(history):
    return [each.code for each in history.events(range(len(history)))]


def answer(request, *, cite=None, enough=False):
    """A valid answer to any prompt, which cites the last event shown."""
    ids = [line.split()[0] for line in request.text.splitlines() if line[:1] == "E" and line[1].isdigit()]
    point = {"text": "Because.", "event_ids": cite or ids[-1:]}
    schema = request.body["response_format"]["json_schema"]["schema"]["properties"]
    classes = schema.get("percent", {}).get("minItems", 2)
    return {
        "patient-indicators": {"names": request.text.splitlines()[-1:]},
        "patient-refine": {"enough": enough, "query": f"kidney function {len(request.text)}"},
        "patient-react": {"thought": "More.", "enough": enough, "query": "kidney function"},
        "patient-argue": {"reasons": [point], "strength": "weak"},
    }.get(request.prompt) or {
        "reasons": [point | {"side": "for"}],
        "percent": [10] * (classes - 1) + [100 - 10 * (classes - 1)],
        "predicted_class": classes - 1,
    }
