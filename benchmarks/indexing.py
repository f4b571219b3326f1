"""What users wait for before a draft, beside an earlier release. Each figure is the CPU time of one command.

python benchmarks/indexing.py DATA OLD_SRC

OLD_SRC is the `src` folder of a checkout of 0.2.0. Its transformer would need a quarter of an hour for the
library, so there it reads one name in 50: its time is scaled up, and the word table stands in for the rest.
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
SAMPLING_COMMAND = f"""
import atexit, runpy, sys, time
import numpy as np
from clinvouch.search.embedder import OnnxEmbedder
module = runpy.run_path("{NEW_SRC}/clinvouch/search/word_table.py")
table, whole, spared = module["load_table"](module["SHIPPED_NAME"]), OnnxEmbedder._embed_each, [0]
def embed(self, texts):
    start = time.process_time()
    whole(self, texts[::50])
    middle = time.process_time()
    vectors = table.embed(texts)
    scale = len(texts) / max(1, len(texts[::50]))
    spared[0] += (middle - start) * scale - (time.process_time() - start)
    return np.pad(vectors, ((0, 0), (0, 384 - vectors.shape[1])))
OnnxEmbedder.embed = embed
atexit.register(lambda: print("\\nspared", spared[0], file=sys.stderr))
{COMMAND}
"""


def measure(source, home, arguments, command=COMMAND):
    """CPU seconds and peak megabytes."""
    environment = os.environ | {"PYTHONPATH": str(source), "CLINVOUCH_HOME": str(home)}
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-c", command, *arguments],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        said = errors.read()
    if status:
        sys.exit(said)
    spared = float(said.rpartition("spared")[2]) if command == SAMPLING_COMMAND else 0
    return usage.ru_utime + usage.ru_stime + spared, usage.ru_maxrss / 1024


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
            command = SAMPLING_COMMAND if name == "Import of the library" else COMMAND
            old, old_peak = measure(old_source, folder / "old", arguments, command)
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
