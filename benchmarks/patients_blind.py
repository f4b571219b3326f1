"""The brief, direct prompting and EHR-RAG on the same labels of two tasks, through batch files.

    python benchmarks/patients_blind.py ask METHOD CHALLENGE DEMO NAMES FOLDER
    python benchmarks/patients_blind.py show METHOD FOLDER > requests.txt
    python benchmarks/patients_blind.py collect METHOD FOLDER answers.jsonl
    python benchmarks/patients_blind.py score CHALLENGE DEMO NAMES FOLDER

`ask` reads FOLDER/METHOD.results-*.jsonl and writes what is still unanswered to FOLDER/METHOD.requests.jsonl.
It prints no label or score, so whoever answers may run it. Use open data only: the script approves its own
endpoint for patient data. `show` and `collect` are those of batch_text.py, with less repetition.
"""

import random
import re
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import batch_text
import numpy as np
from cyclopts import App
from scipy.stats import rankdata

from clinvouch import Workspace, patients
from clinvouch.llm import Client, Config

app = App(help=__doc__, help_format="plaintext")

METHODS = ("brief", "direct", "ehr-rag")
ENDPOINT = "https://api.openai.com/v1"
SHORT_ID = 6
SHORTHAND = "In a request, a time with no date is on the date last written, and [^] repeats the last time.\n"

# A last prompt holds up to 22 events. EHR-RAG's has 2 paths x 2 rounds x 3 events, and 5 x 2 values.
RETRIEVED = patients.Budget(
    chunk_size=3,
    overlap=0,
    chunks=1,
    rounds=2,
    indicator_candidates=12,
    indicators=5,
    values=2,
    baseline_events=22,
)
# The brief's: about as many tokens, in up to 8 reasons of the local model, 6 indicators and 5 events.
BRIEF = patients.Budget(brief_indicators=6, brief_events=5)


@dataclass
class Study:
    task: patients.Task
    dataset: patients.Dataset
    labels: list[patients.Label]
    model: patients.LocalModel
    """It has not seen the patient whom it scores."""


def studies(challenge: Path, demo: Path, names: Path, folder: Path) -> list[Study]:
    workspace = Workspace(folder / "home")
    workspace.folder()
    workspace.settings_path.write_text(f'approved_endpoints = ["{ENDPOINT}"]\n')
    chance = random.Random(0)

    death, icu = patients.load_task(challenge / "task.yaml"), patients.Dataset(challenge, workspace=workspace)
    everyone = patients.read_labels(challenge / "labels.parquet", death)
    set_a = [label for label in everyone if icu.splits[label.subject_id] == "train"]
    set_b = [label for label in everyone if icu.splits[label.subject_id] != "train"]
    # At their own rate, 80 stays would hold only 11 deaths.
    stays = [
        s
        for died, count in [(0, 52), (1, 28)]
        for s in chance.sample([x for x in set_b if x.value == died], count)
    ]
    mortality = Study(death, icu, sorted(stays), trained(death, icu, set_a, folder / "death.json"))

    los, mimic = (
        patients.load_task("guo_los"),
        patients.Dataset(demo, descriptions=names, workspace=workspace),
    )
    everyone = patients.label(los, mimic)
    # One stay for each patient: a later record would give away an earlier stay's length.
    stays = [chance.choice(list(group)) for _, group in groupby(everyone, lambda label: label.subject_id)]
    model = trained(los, mimic, everyone, folder / "los.json", folds=5)
    return [mortality, Study(los, mimic, sorted(chance.sample(stays, 72)), model)]


def trained(task, dataset, labels, path, **options):
    if not path.exists():
        patients.train(task, dataset, labels, **options).save(path)
    return patients.load_model(path, task)


def run(method: str, both: list[Study], folder: Path) -> list[list[patients.Prediction]]:
    results = tuple(sorted(folder.glob(f"{method}.results-*.jsonl")))
    config = Config(
        "openai:frontier",
        endpoint=ENDPOINT,
        batch_requests=folder / f"{method}.requests.jsonl",
        batch_results=results,
    )
    runs = []
    with Client(config, workspace=Workspace(folder / "home")) as client:
        for study in both:
            options = {"budget": BRIEF, "model": study.model} if method == "brief" else {"budget": RETRIEVED}
            predictor = patients.LlmPredictor(study.task, client, method=method, **options)
            runs.append(patients.predict(predictor, study.dataset, study.labels))
    return runs


@app.command
def ask(method: str, challenge: Path, demo: Path, names: Path, folder: Path) -> None:
    runs = run(method, studies(challenge, demo, names, folder), folder)
    print(f"Patients who wait for an answer: {sum(p.status == 'waiting' for each in runs for p in each)}")


@app.command
def show(method: str, folder: Path) -> None:
    requests = []
    for request in batch_text.read_requests(folder / f"{method}.requests.jsonl"):
        task, record = request.text.split("\n\n", 1)
        instructions = f"{request.instructions}\n{task}\n"
        requests.append(
            replace(request, id=request.id[:SHORT_ID], instructions=instructions, text=in_shorthand(record))
        )
    print(SHORTHAND + batch_text.render(requests), end="")


def in_shorthand(record: str) -> str:
    last = ("", "")

    def shorten(stamp: re.Match) -> str:
        nonlocal last
        before, last = last, stamp.groups()
        return "[^]" if last == before else f"[{last[1]}]" if last[0] == before[0] else stamp[0]

    return re.sub(r"\[(\d{4}-\d\d-\d\d) (\d\d:\d\d)\]", shorten, record)


@app.command
def collect(method: str, folder: Path, answers: Path) -> int:
    requests = folder / f"{method}.requests.jsonl"
    whole = {request.id[:SHORT_ID]: request.id for request in batch_text.read_requests(requests)}
    text = re.sub(r'("id": ?")(\w+)', lambda found: found[1] + whole.get(found[2], ""), answers.read_text())
    (expanded := folder / f"{method}.answers.jsonl").write_text(text)
    round_number = len(list(folder.glob(f"{method}.results-*.jsonl"))) + 1
    return batch_text.collect(requests, expanded, output=folder / f"{method}.results-{round_number}.jsonl")


@app.command
def score(challenge: Path, demo: Path, names: Path, folder: Path) -> None:
    both = studies(challenge, demo, names, folder)
    runs = {method: run(method, both, folder) for method in METHODS}
    runs["local"] = [patients.predict(study.model, study.dataset, study.labels) for study in both]
    for place, study in enumerate(both):
        print(f"{study.task.question} {sum(label.value for label in study.labels)} of {len(study.labels)}")
        for method, each in runs.items():
            scores = patients.score(study.task, each[place]).scores
            print(" ", method, *(f"{name} {scores[name]};" for name in ("AUROC", "Macro F1", "Brier score")))
    for method, each in runs.items():
        made = [prediction for predictions in each for prediction in predictions]
        reasons = [reason for prediction in made for reason in prediction.reasons]
        print(
            f"{method}: calls {sum(len(p.calls) for p in made)},",
            f"tokens in {sum(p.input_tokens for p in made):,}, out {sum(p.output_tokens for p in made):,},",
            f"events in the last prompt {np.mean([len(p.shown) for p in made]):.0f},",
            f"reasons with an unknown id {sum(bool(r.unknown_ids) for r in reasons)} of {len(reasons)},",
            f"the brief's gain in mean AUROC {gain(runs['brief'], each)}",
        )


def gain(ours, theirs) -> str:
    """With a 95% interval, from resampling the same patients for both."""
    chance, gains = np.random.default_rng(0), []
    for own, other in zip(ours, theirs, strict=True):
        samples = [np.arange(len(own)), *chance.integers(len(own), size=(1000, len(own)))]
        gains.append([auroc(own, rows) - auroc(other, rows) for rows in samples])
    whole, *resampled = np.mean(gains, axis=0)
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(whole, *np.quantile(resampled, [0.025, 0.975]))


def auroc(predictions, rows) -> float:
    happened = np.array([bool(each.label) for each in predictions])[rows]
    ranks = rankdata(np.array([each.probabilities[1] for each in predictions])[rows])
    return (ranks[happened].mean() - (happened.sum() + 1) / 2) / (~happened).sum()


if __name__ == "__main__":
    app()
