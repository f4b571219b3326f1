"""Macro F1 on the benchmark's sets of one system, with the open vocabularies and no library.

    python benchmarks/valuesets_vocabularies.py rasc.jsonl.gz rxnorm icd10pcs [--split val] [--every 2]

Only the codes of the installed release count, and in ICD-10-CM only the billable ones. ICD-10-CM's requests
are titles alone, with no system. `--ranker` drafts without the vocabularies' rules, by likeness alone.
"""

import argparse
import gzip
import json

import numpy as np

from clinvouch.metrics.intervals import mean_estimate
from clinvouch.terminology import Terminologies
from clinvouch.terminology.systems import ICD10CM, resolve_system, system_label
from clinvouch.valuesets import Drafter, Request


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets")
    parser.add_argument("systems", nargs="+", type=resolve_system)
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--ranker", action="store_true")
    options = parser.parse_args()
    with gzip.open(options.sets, "rt") as lines:
        sets = [each for each in map(json.loads, lines) if each["split"] == options.split]
    drafter = Drafter.open()
    for system in options.systems:
        held, scores = counted_codes(system), []
        own = [each for each in sets if {code["system"] for code in each["codes"]} == {system}]
        for each in own[:: options.every]:
            if truth := held.intersection(code["code"] for code in each["codes"]):
                more = () if system == ICD10CM else (each["scope"], (system,))
                drafted = included(drafter, Request(each["title"], *more), by_ranker=options.ranker)
                scores.append(2 * len(truth & drafted) / (len(truth) + len(drafted)))
        print(f"{system_label(system)}: macro F1 {mean_estimate(np.array(scores))} on {len(scores)} sets")


def counted_codes(system):
    concepts = Terminologies().release(system).concepts().select(["code", "billable"]).to_pylist()
    return {each["code"] for each in concepts if each["billable"] or system != ICD10CM}


def included(drafter, request, *, by_ranker):
    if not by_ranker:
        return {each.code for each in drafter.draft(request).included}
    drafter = drafter.for_systems(request.systems)
    selection = drafter.select(request)
    return set(drafter.view.index.catalog.codes.take(selection.pool.rows[selection.included]))


if __name__ == "__main__":
    main()
