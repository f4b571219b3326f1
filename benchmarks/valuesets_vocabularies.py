"""Macro F1 on the benchmark's RxNorm and ICD-10-PCS sets, with the open vocabularies and no library.

    python benchmarks/valuesets_vocabularies.py rasc.jsonl.gz [--split val] [--every 2]

The workspace must hold RxNorm and ICD-10-PCS, and no library. Only the codes of those releases count.
`--ranker` drafts without the vocabularies' rules, by likeness alone.
"""

import argparse
import gzip
import json
from statistics import mean

from clinvouch.terminology import Terminologies
from clinvouch.terminology.systems import ICD10PCS, RXNORM, system_label
from clinvouch.valuesets import Drafter, Request


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets")
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--ranker", action="store_true")
    options = parser.parse_args()
    with gzip.open(options.sets, "rt") as lines:
        sets = [each for each in map(json.loads, lines) if each["split"] == options.split]
    drafter = Drafter.open()
    for system in (RXNORM, ICD10PCS):
        release, scores = Terminologies().release(system), []
        own = [each for each in sets if {code["system"] for code in each["codes"]} == {system}]
        for each in own[:: options.every]:
            if truth := {code["code"] for code in each["codes"] if code["code"] in release}:
                request = Request(each["title"], each["scope"], (system,))
                drafted = included(drafter, request, by_ranker=options.ranker)
                scores.append(2 * len(truth & drafted) / (len(truth) + len(drafted)))
        print(f"{system_label(system)}: macro F1 {mean(scores):.3f} on {len(scores)} sets")


def included(drafter, request, *, by_ranker):
    if not by_ranker:
        return {each.code for each in drafter.draft(request).included}
    drafter = drafter.for_systems(request.systems)
    selection = drafter.select(request)
    return set(drafter.view.index.catalog.codes.take(selection.pool.rows[selection.included]))


if __name__ == "__main__":
    main()
