"""Label and predict a generated cohort with `--cluster local`, and watch each process's memory.

python benchmarks/cluster_scale.py [--shards 100] [--patients 100] [--events 10000]
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq
from cohorts import write_shard
from cyclopts import run

CLINVOUCH = [sys.executable, "-m", "clinvouch", "patients"]


def watched(*arguments):
    """Seconds, and the peak MB of the command and of its largest worker, sampled ten times a second."""
    start, own, worker = time.perf_counter(), 0, 0
    command = psutil.Popen([*CLINVOUCH, *map(str, arguments), "--cluster", "local"])
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            own = max(own, command.memory_info().rss)
            worker = max([worker, *(child.memory_info().rss for child in command.children(recursive=True))])
        time.sleep(0.1)
    if command.returncode:
        sys.exit(f"{arguments[0]} failed.")
    return f"{time.perf_counter() - start:.0f} s, command {own >> 20} MB, largest worker {worker >> 20} MB"


def main(*, shards: int = 100, patients: int = 100, events: int = 10_000):
    """`patients` is for each shard, and `events` for each patient."""
    with TemporaryDirectory() as name:
        data, training, model, labels, predictions = (
            Path(name) / each for each in ("meds", "training", "model.json", "l.parquet", "p.parquet")
        )
        for number in range(shards):
            write_shard(data, number, patients=patients, events=events)
        write_shard(training, shards, patients=patients, events=events)
        subprocess.run([*CLINVOUCH, "train", "guo_los", "--data", training, "-o", model], check=True)
        print(f"{shards * patients * events:,} events of {shards * patients:,} patients in {shards} shards")
        print("label:", watched("label", "guo_los", "--data", data, "-o", labels))
        options = ["--labels", labels, "--model", model, "-o", predictions]
        print("predict:", watched("predict", "guo_los", "--data", data, *options))
        if pq.read_table(predictions)["subject_id"].to_pylist() != list(range(shards * patients)):
            sys.exit("A patient was lost or doubled.")


if __name__ == "__main__":
    run(main)
