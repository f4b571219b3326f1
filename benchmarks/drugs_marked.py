"""Recall of the interactions and indications that people marked in labels (NLM's DDI corpus, LabeledIn).

    python benchmarks/drugs_marked.py DATA
    python benchmarks/drugs_marked.py lists DATA

Each label goes into a scratch workspace, and each sampled mark becomes a question. As a control, the label
is also asked about a mark of another label that its own text lacks. `lists` gives `drugs check` the
label's drug and the mark as a list of two, for each mark that it reads as one drug or class.
"""

import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from cyclopts import App

from clinvouch import Workspace, drugs
from clinvouch.files.json_text import read_json_values, to_json
from clinvouch.files.sources import File

FIELDS = {
    "BOXED WARNING": "boxed_warning",
    "CONTRAINDICATIONS": "contraindications",
    "DOSAGE AND ADMINISTRATION": "dosage_and_administration",
    "DRUG INTERACTIONS": "drug_interactions",
    "CLINICAL PHARMACOLOGY": "clinical_pharmacology",
}
SUBSECTION = re.compile(r"(?ims)^\W*(?:Drug-)?Drug Interactions\b.*?(?=^\W*(?:Carcinogenesis|Pregnancy)|\Z)")
app = App(help=__doc__, help_format="plaintext")


@app.default
def main(data: Path, /, *, sample: int = 200):
    folder = data / "drugs" / "labelled"
    for name, marks, question in (
        ("interactions", _interactions(folder), "Does {} interact with {}?"),
        ("indications", _indications(folder), "Is {} indicated for {}?"),
    ):
        counts = Counter()
        for workspace, drug, mark, absent in _sampled(marks, sample):
            answer = drugs.ask(question.format(drug, mark), workspace=workspace)
            quotes = " ".join(quote.quote for claim in answer.claims for quote in claim.evidence)
            counts["answered"] += answer.action != "abstain"
            counts["quoted"] += mark in " ".join(quotes.lower().split())
            counts["control answered"] += (
                drugs.ask(question.format(drug, absent), workspace=workspace).action != "abstain"
            )
        print(f"{name}: {sample} marks;", {key: count / sample for key, count in counts.items()})


@app.command
def lists(data: Path, /, *, sample: int = 300, seed: int = 0, show: bool = False):
    counts = Counter()
    marks = _interactions(data / "drugs" / "labelled")
    marks = ((drug, _as_published(sections), mark) for drug, sections, mark in marks)
    for workspace, drug, mark, absent in _sampled(marks, sample, seed):
        for role, other in (("marks", mark), ("controls", absent)):
            review = drugs.check(f"1. {drug}\n2. {other}", workspace=workspace)
            if len(review.medications) == 2:
                counts[f"{role} read"] += 1
                counts[f"{role} with a finding"] += bool(review.findings)
                if show and role == "marks" and not review.findings:
                    print(f"MISSED {drug} | {mark}")
    print(f"{sample} marks;", dict(counts))


def _as_published(sections):
    """With bullets, and with the interactions apart from the precautions, as openFDA has them."""
    sections = {name: text.replace("<item>", "\u2022 ") for name, text in sections.items()}
    if found := SUBSECTION.search(sections["warnings"]):
        sections["warnings"] = sections["warnings"].replace(found[0], "")
        sections["drug_interactions"] = sections.get("drug_interactions", "") + found[0]
    return sections


def _sampled(marks, sample, seed=0):
    """A workspace with one label, its drug, a mark, and a mark that its text lacks."""
    marks, chance = [mark for mark in marks if mark[0]], random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(scratch)
        (workspace.folder() / "models").symlink_to(Workspace().folder("models"))
        for drug, sections, mark in chance.sample(marks, sample):
            record = {"set_id": "marked", "openfda": {"generic_name": [drug]}, **sections}
            file = File.from_bytes("label.json", to_json(record).encode())
            drugs.import_documents(file, workspace=workspace)
            text = " ".join(sections.values()).lower()
            absent = next(other for *_, other in chance.sample(marks, 100) if other not in text)
            yield workspace, drug, mark, absent


def _interactions(folder):
    for _, label in read_json_values(folder / "nlm_ddi_labels.jsonl.gz"):
        opening, *rest = re.split(r"(?m)^[\d. ]*([A-Z][A-Z ]{7,})$", label["text"])
        sections = {"warnings": opening}
        for heading, body in zip(rest[::2], rest[1::2], strict=True):
            field = FIELDS.get(heading.strip(), "warnings")
            sections[field] = sections.get(field, "") + body
        found = (found for sentence in label["sentences"] for found in sentence["interactions"])
        for mark in sorted({name.lower() for one in found for name in one["precipitants"] if name}):
            yield label["generic"] or label["drug"], sections, mark


def _indications(folder):
    for _, label in read_json_values(folder / "labeledin.jsonl.gz"):
        for mark in sorted({indication["mention"].lower() for indication in label["indications"]}):
            yield " and ".join(label["drugs"]), {"indications_and_usage": label["text"]}, mark


if __name__ == "__main__":
    app()
