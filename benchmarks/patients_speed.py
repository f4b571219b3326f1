"""Retrieval beside embedding every chunk, and commands on very long records.

    python benchmarks/patients_speed.py retrieval MEDS_FOLDER [--descriptions FILE] [--task NAME]
    python benchmarks/patients_speed.py planted MEDS_FOLDER [--descriptions FILE]
    python benchmarks/patients_speed.py scale

MEDS_FOLDER is the MIMIC-IV demo.
"""

import random
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cyclopts import App

from clinvouch import patients
from clinvouch.patients.budget import PUBLISHED
from clinvouch.patients.clock import HOUR
from clinvouch.patients.glossary import Term
from clinvouch.patients.history import Concept
from clinvouch.patients.meanings import load_meanings
from clinvouch.patients.predicting import histories, split_by_shard
from clinvouch.patients.retrieval import Retriever

app = App(help=__doc__, help_format="plaintext")

CLINVOUCH = [sys.executable, "-m", "clinvouch", "patients"]
PLANTED = {
    "Malaria due to Plasmodium falciparum": "tropical parasitic infection",
    "Venomous snake bite of the leg": "envenomation by an animal",
    "Twin pregnancy, second trimester": "expecting a baby",
    "Cochlear implant insertion": "surgery for hearing loss",
    "Frostbite of the toes": "injury from cold exposure",
}


def run(command: list[object]) -> tuple[float, float]:
    """Processor seconds, and peak memory in MB."""
    measure = [sys.executable, Path(__file__).parent / "speed" / "measure.py"]
    _, taken, memory = map(float, subprocess.check_output([*measure, *map(str, command)]).split())
    return taken, memory


@app.command
def retrieval(
    data: Path, *, descriptions: Path | None = None, task: str = "guo_los", sampled: int = 12
) -> None:
    """Evidence for every label of a task, from a cold start.

    Embedding every chunk takes minutes to hours, so it is timed on some labels and scaled by chunk count.
    """
    dataset, loaded = patients.Dataset(data, descriptions=descriptions), patients.load_task(task)
    meanings, labels = load_meanings(dataset.workspace), patients.label(loaded, dataset)
    ours = seconds(lambda: deque(patients.evidence_for_labels(loaded, dataset, labels), maxlen=0))

    rows, sample, chunks = set(random.Random(0).sample(range(len(labels)), sampled)), [], 0
    for part in split_by_shard(dataset, labels):
        for row, history in histories(dataset, part, "Counting"):
            chunks += len(retriever := Retriever(history, meanings, PUBLISHED))
            sample += [retriever] * (row in rows)
    texts = []
    serialising = seconds(lambda: texts.extend(text for retriever in sample for text in retriever.texts))
    cut = seconds(lambda: meanings.embedder.embed(texts))
    # The embedder reads about four events. To read a whole chunk it must take them four at a time.
    some = random.Random(0).sample(texts, 20)
    windows = [
        "\n".join(lines[i : i + 4]) for lines in map(str.splitlines, some) for i in range(0, len(lines), 4)
    ]
    whole = seconds(lambda: meanings.embedder.embed(windows)) * len(texts) / len(some)
    print(
        f"{task}: {len(labels):,} labels, {chunks:,} chunks ({len(texts)} timed).",
        f"Each concept once: {ours:.1f} s.",
    )
    for name, embedding in [("cut to 128 word pieces", cut), ("read whole", whole)]:
        theirs = (serialising + embedding) * chunks / len(texts)
        print(f"Every chunk, {name}: {theirs:,.0f} s, {theirs / ours:.1f} times as long.")


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@app.command
def planted(data: Path, *, descriptions: Path | None = None, trials: int = 40) -> None:
    """How often one event, planted in a history of 20 to 60 chunks, is in the 5 chunks that are kept."""
    dataset = patients.Dataset(data, descriptions=descriptions)
    meanings, parts = (
        load_meanings(dataset.workspace),
        split_by_shard(dataset, patients.label("guo_los", dataset)),
    )
    records = (history for part in parts for _, history in histories(dataset, part, "Reading"))
    long_enough = [h for h in records if 20 <= len(Retriever(h, meanings, PUBLISHED)) <= 60]
    chance, found = random.Random(0), {"concepts": 0, "chunk text": 0}
    for history in chance.choices(long_enough, k=trials):
        description, query = chance.choice(list(PLANTED.items()))
        changed = plant(history, description, chance.choice(history.dated))
        for name, budget in zip(found, (PUBLISHED, replace(PUBLISHED, embed_chunks=True)), strict=True):
            retrieved = Retriever(changed, meanings, budget).chunks(query, budget.chunks)
            found[name] += any(event.code == "PLANTED" for chunk in retrieved for event in chunk.events)
    print(f"Found, of {trials}: {found}")


def plant(history: patients.History, description: str, position: int) -> patients.History:
    concept = Concept(
        "PLANTED", Term("DIAGNOSIS", description, description.lower(), "metadata"), False, "", ""
    )
    return replace(
        history,
        concepts=np.append(history.concepts, concept),
        concept=np.insert(history.concept, position, len(history.concepts)),
        time=np.insert(history.time, position, history.time[position]),
        value=np.insert(history.value, position, np.nan),
    )


@app.command
def scale() -> None:
    """Time and peak memory on generated shards of a million events: one patient, then more shards."""
    chance, size = np.random.default_rng(0), 1_000_000
    names = np.array(["HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", *(f"LAB//test {n}" for n in range(500))])
    code = chance.integers(2, len(names), size)
    code[::50_000], code[5_000::50_000] = 0, 1
    columns = {
        "time": pa.array(1 + np.arange(size) * HOUR // 12, pa.timestamp("us")),
        "code": names[code],
        "numeric_value": pa.array(chance.random(size, np.float32), mask=code % 2 == 0),
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data").mkdir()
        for shards in (1, 10):
            for subject in range(shards):
                table = pa.table({"subject_id": np.full(size, subject), **columns})
                pq.write_table(table, folder / "data" / f"{subject}.parquet")
            for arguments in (
                ["label", "guo_readmission", "--output", folder / "labels.parquet"],
                ["evidence", "guo_los", "--subject", 0, "--at", "1980-01-01"],
            ):
                taken, memory = run([*CLINVOUCH, *arguments, "--data", folder])
                print(f"{shards} million events, {arguments[0]}: {taken:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    app()
