"""Time `ask` and `verify` with few and many labels stored, and `verify` on long texts beside 0.2.0.

clinvouch drugs import DATA/drugs/openfda.jsonl.gz
python -m benchmarks.drugs_speed scale
python -m benchmarks.drugs_speed text DATA OLD_SRC
"""

import random
import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from cyclopts import App

from benchmarks.indexing import NEW_SRC, measure
from clinvouch import Workspace, drugs
from clinvouch.drugs.store import Store

HERE = Path(__file__).parent
app = App(help=__doc__, help_format="plaintext")


@app.command
def scale(*, labels: int = 50_000):
    """The added labels are short. Half repeat a real product, as repackagers do; half are new."""
    small = Workspace()
    with tempfile.TemporaryDirectory() as scratch:
        large = Workspace(scratch)
        (large.folder() / "models").symlink_to(small.folder("models"))
        shutil.copy(small.root / "drugs.sqlite", large.root)
        real = [drugs.read_document(entry.id) for entry in drugs.list_documents() if entry.product]
        list(
            Store(large).add(_copy(real[number % len(real)], number) for number in range(labels - len(real)))
        )
        for job, cases in _cases(4).items():
            # The first pass fills the models' caches, which leaves the part that a larger store could slow.
            _seconds(job, cases, small)
            print(f"{job}: {len(real)} labels: {_summary(_seconds(job, cases, small))}; ", end="")
            print(f"{labels:,} labels: {_summary(_seconds(job, cases, large))}")


@app.command
def text(data: Path, old_source: Path, /, *, longest: int = 40_000):
    """CPU seconds of the whole command on chatbot answers of the test split, joined into one text."""
    cases = drugs.read_cases(HERE / "cases" / "drugs_answers.csv", split="test")
    answers = "\n\n".join(dict.fromkeys(case.request.text for case in cases))
    for source, sizes in ((old_source, [10_000]), (NEW_SRC, [10_000, longest // 2, longest])):
        with tempfile.TemporaryDirectory() as home:
            Path(home, "models").symlink_to(Workspace().folder("models"))
            measure(source, home, ["drugs", "import", str(data / "drugs" / "openfda.jsonl.gz")])
            measure(source, home, ["drugs", "verify", "Warfarin thins the blood."])
            for size in sizes:
                first, again = (measure(source, home, ["drugs", "verify", answers[:size]])[0] for _ in "12")
                print(f"{source}: {len(answers[:size]):,} characters: {first:.1f} s, and {again:.1f} s again")


def _cases(labels):
    statements = drugs.read_cases(HERE / "cases" / "drugs_verify.csv", split="test")
    questions = drugs.read_cases(HERE / "cases" / "drugs_ask.csv", split="test")
    chosen = random.Random(0).sample(sorted({case.drug for case in statements}), labels)
    return {
        job: [case for case in cases if case.drug in chosen]
        for job, cases in (("ask", questions), ("verify", statements))
    }


def _seconds(job, cases, workspace):
    seconds = []
    for case in cases:
        start = time.perf_counter()
        getattr(drugs, job)(case.request.text, workspace=workspace)
        seconds.append(time.perf_counter() - start)
    return seconds


def _summary(seconds):
    return f"mean {statistics.mean(seconds) * 1000:.0f} ms, median {statistics.median(seconds) * 1000:.0f} ms"


def _copy(label, number):
    name = "".join(random.Random(number).choices("abcdefghijklmnopqrstuvwxyz", k=10))
    product = replace(label.product, brands=(), generic=name, substances=()) if number % 2 else label.product
    return replace(
        label,
        id=f"copy-{number}",
        date="2000-01-01",
        text=label.text[:2000],
        sections=label.sections[:1],
        rows=(),
        product=product,
    )


if __name__ == "__main__":
    app()
