"""Labels for ACES task files beside those of ACES itself, and the time that each whole command takes.

    python benchmarks/patients_aces.py MEDS_FOLDER ACES_CLI [--random 200]

The folder is the MIMIC-IV demo, which is merged into one shard: ACES's quickest case. `--random` also
compares that many generated tasks on generated records, in which events often share a time. Where
ACES swaps the ends of the window that gives the prediction time, its other end is read.
"""

import random as randomness
import resource
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from cyclopts import run

from clinvouch import patients

PREDICATES = """
predicates:
  admission: {code: {regex: ^HOSPITAL_ADMISSION//}}
  discharge: {code: {regex: ^HOSPITAL_DISCHARGE//}}
  icu: {code: {regex: ^ICU_ADMISSION//}}
  death: {code: MEDS_DEATH}
  over: {expr: "or(discharge, death)"}
  high: {code: {any: [LAB//50912//mg/dL, LAB//220615//mg/dL]}, value_min: 1.3, value_min_inclusive: true}
"""
BOTH, AHEAD = "start_inclusive: true, end_inclusive: true", "start_inclusive: false, end_inclusive: true"
TASKS = {
    "mortality": f"""
trigger: icu
windows:
  input: {{start: null, end: trigger + 24h, {BOTH}, index_timestamp: end, has: {{_ANY_EVENT: "(5, None)"}}}}
  gap: {{start: trigger, end: start + 48h, {AHEAD}, has: {{over: "(None, 0)"}}}}
  target: {{start: gap.end, end: start -> over, {AHEAD}, label: death}}
""",
    "readmission": f"""
trigger: discharge
windows:
  stay: {{start: end <- admission, end: trigger, {BOTH}, index_timestamp: end, has: {{death: "(None, 0)"}}}}
  target: {{start: stay.end, end: start + 30d, {AHEAD}, label: admission}}
  followed: {{start: target.end, end: null, {AHEAD}, has: {{_ANY_EVENT: "(1, None)"}}}}
""",
    "creatinine": f"""
patient_demographics:
  female: {{code: GENDER//F}}
trigger: admission
windows:
  before: {{start: end - 30 days, end: trigger + 12h, {BOTH}, has: {{high: "(, 0)"}}}}
  target: {{start: before.end, end: start + 7d, {AHEAD}, index_timestamp: start, label: high}}
""",
}
IN_ACES = """
import logging, sys
from pathlib import Path
from aces import config, predicates, query
from omegaconf import DictConfig
logging.disable()
data = DictConfig({"standard": "meds", "path": sys.argv[1]})
for path in map(Path, sys.argv[2:]):
    task = config.TaskExtractorConfig.load(path)
    found = query.query(task, predicates.get_predicates_df(task, data))
    window = task.windows[task.index_timestamp_window]
    if len(found) and window.start == "end - 2d":
        other = "timestamp_at_" + ("end" if window.index_timestamp == "start" else "start")
        found = found.with_columns(index_timestamp=found["one.start_summary"].struct.field(other))
    rows = found.select("subject_id", "index_timestamp", "label").drop_nulls().rows() if len(found) else []
    print(sorted((subject, str(time), int(count > 0)) for subject, time, count in rows))
"""


def processor_seconds(*command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def one_shard(folder: Path, table: pa.Table) -> Path:
    (folder / "data").mkdir(parents=True)
    pq.write_table(table, folder / "data" / "0.parquet")
    return folder / "data" / "0.parquet"


def compare_commands(data: Path, aces: Path, folder: Path) -> None:
    shard = one_shard(folder / "demo", pa.concat_tables(map(pq.read_table, patients.Dataset(data).shards)))
    for name, text in TASKS.items():
        (task := folder / f"{name}.yaml").write_text(PREDICATES + text)
        ours = [
            Path(sys.executable).with_name("clinvouch"),
            "patients",
            "label",
            task,
            "--data",
            folder / "demo",
        ]
        theirs = [
            aces,
            f"cohort_dir={folder}",
            f"cohort_name={name}",
            "data.standard=meds",
            f"data.path={shard}",
        ]
        turns = [
            (processor_seconds(*ours, "-o", folder / "own.parquet"), processor_seconds(*theirs))
            for _ in range(3)
        ]
        own, other = (
            sorted(patients.read_labels(folder / f"{each}.parquet", task)) for each in ("own", name)
        )
        our_time, their_time = map(median, zip(*turns, strict=True))
        print(
            f"{name}: {len(own)} labels, {'equal' if own == other else 'DIFFERENT'};",
            f"{our_time:.2f} s against {their_time:.2f} s, {their_time / our_time:.1f}x",
        )


def random_task(chance: randomness.Random) -> dict:
    windows, origins = {}, ["trigger"]
    for name in ("one", "two", "three")[: chance.randint(2, 3)]:
        outer = chance.choice(origins) + chance.choice(["", "", " + 2d", " - 1d"])
        sides = chance.choice(
            [
                {"start": outer, "end": chance.choice(["start + 3d", "start -> b", "start -> either", None])},
                {"end": outer, "start": chance.choice(["end - 2d", "end <- c", None])},
            ]
        )
        windows[name] = sides | {f"{side}_inclusive": chance.random() < 0.5 for side in sides}
        if chance.random() < 0.5:
            windows[name]["has"] = {
                chance.choice(["b", "both", "_ANY_EVENT"]): chance.choice(["(1, None)", "(None, 1)"])
            }
        origins += [f"{name}.start", f"{name}.end"]
    windows["one"]["index_timestamp"], windows["two"]["label"] = chance.choice(["start", "end"]), "c"
    predicates = {code: {"code": code} for code in "abc"} | {
        "either": {"expr": "or(b, c)"},
        "both": {"expr": "and(b, c)"},
    }
    return {"predicates": predicates, "trigger": "a", "windows": windows}


def compare_random(count: int, aces: Path, folder: Path) -> None:
    chance, start = randomness.Random(0), datetime(2020, 1, 1)
    rows = sorted(
        (n % 20, start + timedelta(days=chance.randrange(15)), chance.choice("abcd")) for n in range(400)
    )
    columns = dict(zip(["subject_id", "time", "code"], zip(*rows, strict=True), strict=True))
    shard, tasks = (
        one_shard(folder / "random", pa.table(columns)),
        [folder / f"{n}.yaml" for n in range(count)],
    )
    for task in tasks:
        task.write_text(yaml.safe_dump(random_task(chance), sort_keys=False))
    command = [aces.with_name("python"), "-c", IN_ACES, shard, *tasks]
    theirs = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    equal = 0
    for task, expected in zip(tasks, theirs, strict=True):
        labels = patients.cohort(task, folder / "random").labels
        if repr([(each.subject_id, str(each.prediction_time), each.value) for each in labels]) == expected:
            equal += 1
        else:
            print("Different:", yaml.safe_load(task.read_text())["windows"])
    print(f"{equal} of {count} generated tasks are equal; {theirs.count('[]')} have no label.")


def main(data: Path, aces: Path, *, random: int = 0) -> None:
    with TemporaryDirectory() as name:
        compare_commands(data, aces, Path(name))
        if random:
            compare_random(random, aces, Path(name))


if __name__ == "__main__":
    run(main)
