"""Drafting against its peers, side by side.

    python benchmarks/valuesets_speed.py --peers /path/to/peers/bin/python

Uses the default workspace as it is. The peers' environment needs sentence-transformers and simple-icd-10-cm.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from cyclopts import run

from clinvouch import valuesets

TITLES = [
    *("Psoriasis", "Acute pancreatitis", "Hypothyroidism", "Migraine with aura", "Sickle cell disease"),
    *("Opioid use disorder", "Glaucoma", "Deep vein thrombosis", "Endometriosis", "Bipolar disorder"),
    *("Lyme disease", "Rotator cuff tear", "Celiac disease", "Kidney stones", "Otitis media"),
]

CROSS_ENCODER = """
import json, sys, time
from sentence_transformers import CrossEncoder
pairs, model = json.load(sys.stdin), CrossEncoder("google-bert/bert-base-uncased", num_labels=1)
model.predict(pairs[:32])
start = time.perf_counter()
model.predict(pairs)
print(time.perf_counter() - start)
"""


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def main(peers: Path):
    first = valuesets.draft("Heart failure")
    pool = [(first.title, each.display) for each in first.candidates]
    warm = median(seconds(valuesets.draft, title) for title in TITLES)
    large = seconds(valuesets.draft, "Fractures")
    pairs = json.dumps((pool * 2)[:1000])
    timed = subprocess.run(
        [peers, "-c", CROSS_ENCODER], input=pairs, capture_output=True, text=True, check=True
    )
    bert = float(timed.stdout)

    commands, imports = [], []
    for title in TITLES[:7]:
        command = [Path(sys.executable).with_name("clinvouch"), "valueset", "draft", title]
        commands.append(seconds(subprocess.run, command, capture_output=True, check=True))
        imports.append(seconds(subprocess.run, [peers, "-c", "import simple_icd_10_cm"], check=True))
    command, imported = median(commands), median(imports)

    print(f"Library of {first.provenance.library_sets:,} sets")
    print(f"Warm draft {warm * 1000:.0f} ms; BERT-base on 1,000 codes {bert:.1f} s: {bert / warm:.0f}x")
    print(
        f"Whole command {command:.2f} s; import simple_icd_10_cm {imported:.2f} s: {imported / command:.1f}x"
    )
    print(f'Warm draft of "Fractures" {large:.2f} s')


if __name__ == "__main__":
    run(main)
