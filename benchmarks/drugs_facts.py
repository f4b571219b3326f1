"""Print a sample of the stored labels' contraindications and dose limits beside the facts made of them.

    python benchmarks/drugs_facts.py [--size 60] [--seed 0]

Whether the facts say what a passage says is for a reader to judge. The passages are chosen by their
section and wording alone, one of each kind from a label.
"""

import random
import re

from cyclopts import App

from clinvouch.drugs.conditions import describe
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.labels import Labels

LIMIT = re.compile(
    r"(?i)(?:maximum|not (?:to )?exceed|no more than|limit(?:ed)? (?:the |to ))[^.;]{0,90}\d ?(?:mc?g|g)\b"
)
app = App(help=__doc__, help_format="plaintext")


@app.default
def main(*, size: int = 60, seed: int = 0):
    labels, chance = Labels(), random.Random(seed)
    entries = [entry for entry in labels.store.entries() if entry.product]
    chance.shuffle(entries)
    for title, passages_of, facts_of in (
        ("Contraindication", _contraindications, _restrictions),
        ("Dose limit", _limits, _doses),
    ):
        having = ((label, found) for label in map(labels.open, entries) if (found := passages_of(label)))
        for count, (label, found) in zip(range(1, size + 1), having, strict=False):
            number = chance.choice(found)
            print(f"\n{title} {count}, {label.document.title}: {label.passages[number].in_context}")
            for fact in list(facts_of(label, number)) or ["no fact"]:
                print(f"    {fact}")


def _contraindications(label):
    numbers = label.about(Topic.CONTRAINDICATIONS)
    return [n for n in numbers if not re.match(r"(?i)none\b|.*:$", label.passages[n].reading)]


def _limits(label):
    return [number for number in label.about(Topic.DOSAGE) if LIMIT.search(label.passages[number].reading)]


def _restrictions(label, number):
    for each in label.facts.restrictions:
        if each.passage == number:
            yield f"{each.strength}: {describe(each.triggers)} {each.exception}"


def _doses(label, number):
    for dose in label.facts.doses:
        if dose.passage == number:
            yield f"{dose.regimen.stage}: {dose.regimen} | {dose.use.text} | {describe(dose.patients)}"


if __name__ == "__main__":
    app()
