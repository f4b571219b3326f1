"""Clinvouch beside the tools that do the nearest job, each pair taken one after the other."""

import json
import os
import random
import shutil
import sys
import time
from pathlib import Path
from statistics import mean, median

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.speed.inputs import CASES
from benchmarks.speed.interfaces import HERE, execute, measure, working_in
from clinvouch import Workspace, drugs, patients, valuesets
from clinvouch.drugs.labels import Labels
from clinvouch.search.nli import load_nli

COLUMNS = ("Job", "Clinvouch, s", "Peer", "Peer, s", "Ratio")

_CLINVOUCH = (sys.executable, "-m", "clinvouch")
_ROUNDS = 3
_LABELS = 3
_PAIRS = 30
_LIBRARIES = {"bare": "no library", "large": "11,000 sets in the library"}
_TITLES = [
    *("Psoriasis", "Acute pancreatitis", "Hypothyroidism", "Migraine with aura", "Sickle cell disease"),
    *("Opioid use disorder", "Glaucoma", "Deep vein thrombosis", "Endometriosis", "Bipolar disorder"),
    *("Lyme disease", "Rotator cuff tear", "Celiac disease", "Kidney stones", "Otitis media"),
]
_ACES_READMISSION = """
predicates:
  admission: {code: {regex: "^HOSPITAL_ADMISSION//"}}
  discharge: {code: {regex: "^HOSPITAL_DISCHARGE//"}}
trigger: discharge
windows:
  input: {start: null, end: trigger, start_inclusive: true, end_inclusive: true, index_timestamp: end}
  target: {start: input.end, end: start + 30d, start_inclusive: false, end_inclusive: true, label: admission}
"""


def rows(bench, torch, meds_peers):
    with_torch = [(compare, torch) for compare in (_warm_drafts, _draft_commands, _drugs, _inference)]
    comparisons = [*with_torch, (_patients, meds_peers)]
    for compare, environment in comparisons:
        for job, ours, peer, theirs in compare(bench, environment.absolute() / "bin") if environment else ():
            ratio = theirs / ours
            yield (
                job,
                f"{ours:.2f}",
                peer,
                f"{theirs:.2f}",
                f"**{ratio:.{int(ratio < 20)}f}**",
            )


def _warm_drafts(bench, programs):
    ours = {}
    for home, library in _LIBRARIES.items():
        workspace = Workspace(bench.home(home))
        first = valuesets.draft("Heart failure", workspace=workspace)
        ours[library] = median(_seconds(valuesets.draft, title, workspace=workspace) for title in _TITLES)
    pairs = ([(first.title, each.display) for each in first.candidates] * 2)[:1000]
    theirs = _on_torch(bench, programs, "cross-encoder", pairs)
    for library, seconds in ours.items():
        yield f"A warm draft, {library}", seconds, "A BERT-base cross-encoder on 1,000 codes", theirs


def _draft_commands(bench, programs):
    for home, library in _LIBRARIES.items():
        with working_in(bench, bench.home(home)) as place:
            ours, theirs = _in_turns(
                place,
                [*_CLINVOUCH, "valueset", "draft", "Acute pancreatitis"],
                [programs / "python", "-c", "import simple_icd_10_cm"],
            )
        yield f"The whole draft command, {library}", ours, "`import simple_icd_10_cm`", theirs


def _patients(bench, programs):
    demo = patients.Dataset(bench.data / "patients" / "mimic-iv-demo-meds")
    first = patients.label("guo_los", demo)[0]
    label = [*_CLINVOUCH, "patients", "label", "guo_readmission", "--output", "labels.parquet", "--data"]
    moment = ["--subject", first.subject_id, "--at", first.prediction_time]
    shards = ",".join(f"{path.parent.name}/{path.stem}" for path in demo.shards)
    with working_in(bench, bench.home("bare")) as place:
        folder = Path(place["cwd"])
        (folder / "readmission.yaml").write_text(_ACES_READMISSION)
        aces = [
            programs / "aces-cli",
            f"cohort_dir={folder}",
            "cohort_name=readmission",
            "data.standard=meds",
        ]
        sharded = ["data=sharded", f"data.root={demo.folder / 'data'}", f"data.shard={shards}", "-m"]
        ours, theirs = _in_turns(place, [*label, demo.folder], [*aces, *sharded])
        yield "Readmission labels, the MIMIC-IV demo's 3 shards", ours, "ACES", theirs

        # One shard is ACES's quickest case, as it then starts only once.
        (merged := folder / "merged" / "data" / "0.parquet").parent.mkdir(parents=True)
        pq.write_table(pa.concat_tables(map(pq.read_table, demo.shards)), merged)
        ours, theirs = _in_turns(place, [*label, "merged"], [*aces, f"data.path={merged}"])
        yield "The same, merged into one shard", ours, "ACES", theirs

        ours, theirs = _in_turns(
            place,
            [*_CLINVOUCH, "patients", "evidence", "guo_los", "--data", demo.folder, *moment],
            [programs / "meds_reader_convert", demo.folder, "output", "--num_threads", os.cpu_count()],
        )
        yield "From that folder to one patient's evidence", ours, "meds_reader, converting only", theirs


def _drugs(bench, programs):
    """Each side has its models loaded and the label read, and sees each text for the first time."""
    workspace = Workspace(bench.home("bare"))
    cases = {job: drugs.read_cases(CASES / f"drugs_{job}.csv", split="train") for job in ("ask", "verify")}
    labels, stored = {}, Labels(workspace)
    in_both = {case.drug for case in cases["ask"]} & {case.drug for case in cases["verify"]}
    with_a_label = (name for name in in_both if any(map(stored.of, stored.names.find(name)[:1])))
    names = random.Random(0).sample(sorted(with_a_label), _LABELS)
    for name in names:
        drugs.verify(f"{name} is a drug.", workspace=workspace)
        labels[name] = stored.of(stored.names.find(name)[0])[0].document.text
    chosen = [(job, case) for job, own in cases.items() for case in own if case.drug in names]
    ours = [_seconds(getattr(drugs, job), case.request.text, workspace=workspace) for job, case in chosen]
    theirs = _on_torch(bench, programs, "recipe", [(c.request.text, labels[c.drug]) for _, c in chosen])
    for wanted in cases:
        own = [n for n, (job, _) in enumerate(chosen) if job == wanted]
        name = f"A warm `{wanted}`, mean of {len(own)} texts"
        yield name, mean(ours[n] for n in own), "The usual recipe on PyTorch", mean(theirs[n] for n in own)


def _inference(bench, programs):
    """The graph that `search/deberta.py` builds, beside the same weights as they are published."""
    workspace = Workspace(bench.home("bare"))
    texts = [case.request.text for case in drugs.read_cases(CASES / "drugs_verify.csv", split="train")]
    pairs = [(" ".join(texts[n : n + 2]), texts[n + 2]) for n in range(0, 3 * _PAIRS, 3)]
    model = load_nli(workspace)
    model.infer([("Warm.", "Up.")])
    ours, theirs = _seconds(model.infer, pairs), _on_torch(bench, programs, "inference", pairs, model.name)
    yield f"The inference model on {_PAIRS} pairs", ours, "The same model on PyTorch", theirs


def _in_turns(place, *commands):
    """The median CPU seconds of each whole command. A first round writes bytecode, and is not counted."""
    rounds = []
    for _ in range(1 + _ROUNDS):
        shutil.rmtree(Path(place["cwd"], "output"), ignore_errors=True)
        rounds.append([measure(place, *command).seconds for command in commands])
    return map(median, zip(*rounds[1:], strict=True))


def _on_torch(bench, programs, method, pairs, *arguments):
    command = (programs / "python", HERE / "on_torch.py", method, *arguments)
    return json.loads(execute({"cwd": bench.folder}, *command, input=json.dumps(pairs)))


def _seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start
