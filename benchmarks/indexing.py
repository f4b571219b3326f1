"""What users wait for before a draft, beside an earlier release. Each figure is the CPU time of one command.

python benchmarks/indexing.py DATA OLD_SRC

OLD_SRC is the `src` folder of a checkout of 0.2.0. Its MiniLM should be in the cache of Hugging Face already.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cyclopts import run

import clinvouch
from clinvouch.terminology import ICD10CM, SNOMED
from clinvouch.terminology.store import Terminologies

NEW_SRC = Path(clinvouch.__file__).parents[1]
COMMAND = "from clinvouch.cli.main import main; main()"


def measure(source, home, arguments):
    """CPU seconds and peak megabytes."""
    environment = os.environ | {"PYTHONPATH": str(source), "CLINVOUCH_HOME": str(home)}
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-c", COMMAND, *arguments],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        said = errors.read()
    if status:
        sys.exit(said)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_set(path, title, codes):
    members = [{"system": system, "code": code, "display": display} for system, code, display in codes]
    path.write_text(json.dumps({"id": path.stem, "title": title, "codes": members}))
    return path


def main(data: Path, old_source: Path):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        workspace = clinvouch.Workspace(folder / "inputs")
        concepts = Terminologies(workspace).release(ICD10CM).concepts().to_pylist()
        injuries = [(ICD10CM, c["code"], c["display"]) for c in concepts if c["billable"] and c["code"] > "S"]
        large = write_set(folder / "large.jsonl", "Injuries", injuries[:20_000])
        invented = [(SNOMED, f"99900{n}", f"Quorbazinib toxicity of grade {n} (disorder)") for n in range(20)]
        small = write_set(folder / "small.jsonl", "Quorbazinib toxicity", invented)
        work = {
            "First draft": ["valueset", "draft", "Heart failure"],
            "Import of the library": ["library", "import", data / "valuesets/rasc.jsonl.gz"],
            "One more set, with new codes": ["library", "import", small],
            "Audit of 20,000 codes": ["valueset", "audit", large, "--format", "json"],
        }
        print("| Work | 0.2.0 | Now | Ratio | Peak MB, 0.2.0 | Now |\n" + "| --- " * 6 + "|")
        for name, arguments in work.items():
            old, old_peak = measure(old_source, folder / "old", arguments)
            new, new_peak = measure(NEW_SRC, folder / "new", arguments)
            cells = (
                f"{old:.1f} s",
                f"{new:.1f} s",
                f"{old / new:.1f}x",
                f"{old_peak:,.0f}",
                f"{new_peak:,.0f}",
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run(main)
