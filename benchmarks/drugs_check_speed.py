"""The CPU time of a medication list: forty drugs beside an earlier release, and ten in a warm process.

python -m benchmarks.drugs_check_speed DATA OLD_SRC

OLD_SRC is the `src` folder of a checkout of 0.2.0, which took a list as a question.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

from cyclopts import run

from benchmarks.indexing import NEW_SRC, measure
from clinvouch import Workspace, drugs

PATIENT = "72 F, 64 kg, eGFR 48, hypertension, type 2 diabetes."


def main(data: Path, old_source: Path):
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        for source, home in ((old_source, old), (NEW_SRC, new)):
            measure(source, home, ["drugs", "import", data / "drugs" / "openfda.jsonl.gz"])
        # So that loading its models for the first time is not held against it.
        measure(old_source, old, ["drugs", "ask", "Can I take warfarin with aspirin?"])
        workspace, chance = Workspace(new), random.Random(0)
        generics = {entry.product.generic.lower() for entry in drugs.list_documents(workspace=workspace)}
        forty = chance.sample(sorted(name for name in generics if name.isalpha()), 40)
        for turn in ("the first time", "again"):
            before, _ = measure(old_source, old, ["drugs", "ask", ", ".join(forty)])
            now, peak = measure(NEW_SRC, new, ["drugs", "check", ", ".join(forty)])
            print(f"40 drugs, {turn}: {before:.1f} s, now {now:.1f} s and {peak:.0f} MB, {before / now:.1f}x")
        seconds = [_seconds(chance.sample(forty, 10), workspace) for _ in range(21)][1:]
        print(f"10 drugs, warm: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


def _seconds(names, workspace):
    started = time.process_time()
    drugs.check("\n".join([PATIENT, *(f"{name} 10 mg daily" for name in names)]), workspace=workspace)
    return time.process_time() - started


if __name__ == "__main__":
    run(main)
