"""The share of titles for drugs, procedures and ICD-9-CM whose draft has no plain error.

    python benchmarks/valuesets_vocabulary_titles.py benchmarks/cases/vocabularies_test.jsonl [--errors]

The workspace must hold the open vocabularies, and no library. A case lists what a draft `must` have and may
`never` have: ingredients for a drug, and the beginnings of codes otherwise. `never_words` bars products.
"""

import argparse
import json
from collections import defaultdict
from functools import cache
from pathlib import Path

from clinvouch.terminology import Terminologies
from clinvouch.terminology.systems import is_icd9_procedure
from clinvouch.valuesets import Drafter, Request

KINDS = {"drug": "Drugs", "pcs": "ICD-10-PCS", "icd9": "ICD-9-CM"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--kind", choices=KINDS)
    parser.add_argument("--errors", action="store_true", help="show each case that has one")
    options = parser.parse_args()
    drafter, outcomes = Drafter.open(), defaultdict(list)
    for case in map(json.loads, options.cases.read_text().splitlines()):
        if options.kind not in (None, case["kind"]):
            continue
        system = "icd9cm" if case["kind"] == "icd9" else case["system"]
        draft = drafter.draft(Request(case["title"], case["scope"], (system,)))
        errors = list((drug_errors if case["kind"] == "drug" else code_errors)(case, draft.included))
        outcomes[case["kind"]].append(not errors)
        if errors and options.errors:
            print(f"{case['system']} | {case['title']} | {case['scope']}\n  {'; '.join(errors)}")
            print(f"  {' '.join(draft.reading.lines)[:300]}")
    for kind, each in outcomes.items():
        print(f"{KINDS[kind]}: {sum(each)} of {len(each)} ({sum(each) / len(each):.0%})")


def drug_errors(case, included):
    products = {each: ingredients()[each.code] for each in included if each.code in ingredients()}
    found = set().union(*products.values())
    unwanted = set().union(*(names for names in products.values() if names.isdisjoint(case["must"])))
    yield from (f"lacks {name}" for name in case["must"] if name not in found)
    yield from (f"has {name}" for name in case["never"] if name in unwanted)
    for word in case.get("never_words", ()):
        yield from [f"has {each.display}" for each in products if word.lower() in each.display.lower()][:1]


def code_errors(case, included):
    codes, own = {each.code for each in included}, billable(case["system"])
    for start in case["must"]:
        if missing := sorted(code for code in own - codes if code.startswith(start)):
            yield f"lacks {len(missing)} of {start} ({missing[0]})"
    for start in case["never"]:
        if wrong := sorted(code for code in own & codes if code.startswith(start)):
            yield f"has {len(wrong)} of {start} ({wrong[0]})"
    if other_volume := sorted(codes - own):
        yield f"has {other_volume[0]}, which is of another kind"


@cache
def ingredients():
    """By product, through its components. This walks RxNorm apart from the drafter."""
    release = Terminologies().release("rxnorm")
    concepts = {
        each["code"]: each for each in release.concepts().select(["code", "display", "kind"]).to_pylist()
    }
    targets = defaultdict(list)
    for source, kind, target in zip(*release.relations().to_pydict().values(), strict=True):
        targets[source, kind].append(target)
    return {
        code: {
            concepts[ingredient]["display"].lower()
            for component in targets[code, "consists_of"]
            for ingredient in targets[component, "has_ingredient"]
            if concepts[ingredient]["kind"] == "IN"
        }
        for code, concept in concepts.items()
        if concept["kind"] in ("SCD", "SBD")
    }


@cache
def billable(system):
    release = Terminologies().release("icd9cm" if system == "icd9proc" else system)
    concepts = release.concepts().select(["code", "billable", "active"]).to_pylist()
    codes = {each["code"] for each in concepts if each["billable"] and each["active"]}
    return {
        code for code in codes if system == "icd10pcs" or is_icd9_procedure(code) == (system == "icd9proc")
    }


if __name__ == "__main__":
    main()
