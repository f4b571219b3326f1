"""EHR-RAG, direct prompting and one-shot RAG on the same long-stay labels, through batch files.

    python benchmarks/patients_blind.py MEDS_FOLDER DESCRIPTIONS WORK_FOLDER

Each run reads WORK_FOLDER/METHOD.results-*.jsonl and writes what is still unanswered to
WORK_FOLDER/METHOD.requests.jsonl. Once nothing is left, it prints the scores. Use open data only: the
script approves its own endpoint for patient data.
"""

import random
from itertools import groupby
from pathlib import Path

from cyclopts import run

from clinvouch import Workspace, patients
from clinvouch.llm import Client, Config

TASK = "guo_los"
METHODS = ("ehr-rag", "direct", "rag")
ENDPOINT = "https://api.openai.com/v1"

# EHR-RAG's last prompt holds at most 2 paths x 3 rounds x 2 chunks x 8 events, and 10 x 3 values: 126 events.
BUDGET = patients.Budget(chunk_size=8, overlap=1, chunks=2, values=3, baseline_events=128)


def sample(labels: list[patients.Label], count: int) -> list[patients.Label]:
    """One stay for each of `count` patients: a later record would give away an earlier stay's length."""
    chance = random.Random(0)
    stays = [chance.choice(list(group)) for _, group in groupby(labels, lambda label: label.subject_id)]
    return sorted(chance.sample(stays, count))


def main(data: Path, descriptions: Path, folder: Path, *, count: int = 40) -> None:
    workspace = Workspace(folder / "home")
    workspace.folder()
    workspace.settings_path.write_text(f'approved_endpoints = ["{ENDPOINT}"]\n')
    dataset = patients.Dataset(data, descriptions=descriptions, workspace=workspace)
    everyone = patients.label(TASK, dataset)
    labels = sample(everyone, count)
    runs = {}
    for method in METHODS:
        config = Config(
            "openai:frontier",
            endpoint=ENDPOINT,
            batch_requests=folder / f"{method}.requests.jsonl",
            batch_results=tuple(sorted(folder.glob(f"{method}.results-*.jsonl"))),
        )
        with Client(config, workspace=workspace) as client:
            predictor = patients.LlmPredictor(TASK, client, method=method, budget=BUDGET)
            runs[method] = patients.predict(predictor, dataset, labels)
        print(f"{method}: unanswered {client.totals.pending}")
    if any(prediction.status == "waiting" for each in runs.values() for prediction in each):
        return
    runs["local"] = patients.predict(patients.train(TASK, dataset, everyone, folds=5), dataset, labels)
    print(f"{sum(label.value for label in labels)} of {count} stays are long.")
    for method, predictions in runs.items():
        scores = patients.score(TASK, predictions).scores
        reasons = [reason for p in predictions for reason in p.reasons]
        print(method, *(f"{name} {scores[name]};" for name in ("Macro F1", "AUROC", "Accuracy")))
        print(
            f"  calls {sum(len(p.calls) for p in predictions)},",
            f"tokens in {sum(p.input_tokens for p in predictions):,},",
            f"out {sum(p.output_tokens for p in predictions):,},",
            f"events in the last prompt {sum(len(p.shown) for p in predictions) / count:.0f},",
            f"reasons with an unknown id {sum(bool(r.unknown_ids) for r in reasons)} of {len(reasons)}",
        )


if __name__ == "__main__":
    run(main)
