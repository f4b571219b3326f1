"""The prepared workspaces. `bare` has no library, `large` holds ten times as much as `usual`, and `study`
has the open vocabularies."""

import json
import os
import shutil
import sys
from datetime import UTC, datetime

from lxml import etree

from benchmarks.cohorts import write_shard
from benchmarks.speed import inputs
from benchmarks.speed.feature import SCALES
from clinvouch import Workspace, drugs, llm, patients, terminology, valuesets
from clinvouch.terminology.formats import Verdict
from clinvouch.terminology.store import bundled_tabular
from clinvouch.valuesets.review.records import Header, Proposal, Suggestion

REVIEWER = {"reviewer": "Benchmark"}


def prepare(bench, names):
    for name in names:
        if not (ready := bench.home(name) / "ready").exists():
            print(f"Preparing the {name} workspace.", file=sys.stderr)
            _prepare(bench, name, _emptied(bench.home(name)))
            ready.touch()
        # The indexes of a kept workspace may be those of other code.
        valuesets.Drafter.open(workspace=Workspace(bench.home(name)))


def _prepare(bench, name, workspace):
    if name == "bare":
        return _prepare_bare(bench, workspace)
    copy_home(bench.home("bare"), workspace.root, link=False)
    if name == "study":
        return _add_vocabularies(bench, workspace)
    return _stock(bench, workspace, {"usual": 1, "large": 10}[name])


def copy_home(source, target, *, link=True):
    """Releases and indexes never change, so links to their files will do."""
    (target / "models").symlink_to((source / "models").resolve())
    for database in source.glob("*.sqlite*"):
        shutil.copy(database, target)
    for name in ("terminologies", "indexes"):
        copy, locks = os.symlink if link else shutil.copy, shutil.ignore_patterns("*.lock")
        shutil.copytree(source / name, target / name, symlinks=True, copy_function=copy, ignore=locks)


def _emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return Workspace(folder)


def _prepare_bare(bench, workspace):
    lender = Workspace()
    (workspace.root / "models").symlink_to(lender.folder("models"))
    terminology.Terminologies(workspace).current()
    drugs.import_documents(bench.data / "drugs" / "openfda.jsonl.gz", workspace=workspace)
    write_shard(bench.folder / "served", 0, patients=50, events=2_000)
    write_shard(bench.folder / "served", 10, patients=5, events=20_000)
    labels = patients.label(inputs.TASK, served := patients.Dataset(bench.folder / "served"))
    patients.train(inputs.TASK, served, labels).save(bench.folder / "model.json")
    drugs.verify("Warfarin is an anticoagulant.", workspace=workspace)
    valuesets.Drafter.open(workspace=workspace)


def _add_vocabularies(bench, workspace):
    for pattern in ("*-order-*.zip", "icd-9-cm-*.zip", "Dxgem*.zip", "RxNorm*.zip", "ndctext.zip"):
        for path in sorted((bench.data / "terminology" / "open").glob(pattern)):
            terminology.import_terminology(path, workspace=workspace)


def _stock(bench, workspace, scale):
    _add_releases(bench, workspace)
    sets = list(terminology.read_sets(bench.data / "valuesets" / "rasc.jsonl.gz", workspace=workspace))
    valuesets.Library(workspace).add(sets[:: 10 // scale])
    reviews = valuesets.Reviews(workspace)
    for n, size in enumerate(SCALES):
        _add_review(reviews, f"Reviewed {n}", inputs.code_set(bench, n, size)["codes"])
    for code_set in sets[:: len(sets) // (10 * scale)][: 10 * scale - len(SCALES)]:
        reviews.start(
            valuesets.propose_draft(valuesets.draft(code_set.title, workspace=workspace)), **REVIEWER
        )
    _add_labels(bench, workspace, scale - 1)
    _add_calls(llm.Records(workspace), 1_000 * scale)


def _add_releases(bench, workspace):
    """An earlier ICD-10-CM that lacks every fiftieth leaf, and tiny releases to remove."""
    tabular = etree.parse(bundled_tabular())
    tabular.find("version").text = str(int(tabular.findtext("version")) - 1)
    for leaf in tabular.xpath("//diag[not(diag)]")[::50]:
        leaf.getparent().remove(leaf)
    tabular.write(earlier := bench.folder / "earlier.xml")
    terminology.import_terminology(earlier, workspace=workspace)
    for n in range(2):
        system = {
            "resourceType": "CodeSystem",
            "url": f"{inputs.LOCAL}/removable-{n}",
            "concept": [{"code": "a"}],
        }
        (path := bench.folder / inputs.removable_release(bench, n, 1)["name"]).write_text(json.dumps(system))
        terminology.import_terminology(path, workspace=workspace)


def _add_review(reviews, title, members):
    codes = [terminology.Code(**member) for member in members]
    suggestions = tuple(Suggestion(code, Verdict.INCLUDE, in_file=True) for code in codes)
    set_id = reviews.start(Proposal(Header(title=title, origin="import"), suggestions), **REVIEWER)
    reviews.publish(set_id, **REVIEWER)
    for code in codes[::10]:
        reviews.decide(set_id, {code: Verdict.EXCLUDE}, **REVIEWER)


def _add_labels(bench, workspace, copies):
    """Short copies of each label, as if from repackagers."""
    kept = ("set_id", "id", "effective_time", "version", "openfda", "indications_and_usage")
    with (path := bench.folder / "copies.jsonl").open("w") as file:
        for n, line in enumerate(inputs.lines_of(bench.data / "drugs/openfda.jsonl.gz") * copies):
            label = inputs.renamed(line, f"copy-{n}")
            print(json.dumps({field: label[field] for field in kept if field in label}), file=file)
    if copies:
        drugs.import_documents(path, workspace=workspace)


def _add_calls(records, count):
    facts = {
        **dict.fromkeys(("model", "served_by", "endpoint", "prompt"), "benchmark"),
        **dict.fromkeys(("version", "input_tokens", "output_tokens"), 1),
        "time": datetime.now(UTC).isoformat(),
        "request": {"messages": [{"role": "user", "content": "A line of a request.\n" * 200}]},
    }
    for n in range(count):
        holds = llm.Holds.PATIENT_DATA if n % 2 else llm.Holds.FREE_TEXT
        call = f"{n:064x}"
        records.add(
            llm.Record(call=call, source="live", holds=holds, problem=None, detail="", answer="{}", **facts)
        )
