"""Rules and upgrade proposals on real value sets.

python benchmarks/maintenance.py VALUESETS_FOLDER OLD_TABULAR.xml NEW_TABULAR.xml

The folder holds rasc.jsonl.gz and earlier_versions.jsonl.gz. Only the ICD-10-CM codes of test sets count.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from clinvouch import Workspace
from clinvouch.files.json_text import read_json_values
from clinvouch.terminology import ICD10CM, Code, CodeSet, expand, fhir_rules, import_terminology, upgrade_sets


def icd_sets(path: Path) -> dict[str, set[Code]]:
    lines = (line for _, line in read_json_values(path) if line.get("split", "test") == "test")
    return {line["id"]: {Code(**c) for c in line["codes"] if c["system"] == ICD10CM} for line in lines}


def measure_rules(sets: list[set[Code]], workspace: Workspace) -> None:
    started = time.process_time()
    rules = [fhir_rules(codes, workspace=workspace) for codes in sets]
    each = (time.process_time() - started) / len(sets)
    sizes = [sum(len(c.codes) + len(c.filters) for c in r.include + r.exclude) for r in rules]
    exact = sum(set(expand(r, workspace=workspace)) == codes for r, codes in zip(rules, sets, strict=True))
    ratio = statistics.median(size / len(codes) for size, codes in zip(sizes, sets, strict=True))
    print(f"Rules: {exact} of {len(sets)} sets exact, {each * 1000:.1f} ms a set")
    print(f"  {sum(map(len, sets)):,} codes became {sum(sizes):,} rules; median ratio {ratio:.2f}")


def measure_upgrades(
    earlier: dict[str, set[Code]], later: dict[str, set[Code]], tabulars: list[str], workspace: Workspace
) -> None:
    (old,), (new,) = (import_terminology(path, workspace=workspace) for path in tabulars)
    before, after = (set(release.codes_at(range(release.size))) for release in (old, new))
    fresh = after - before
    # Sets that were written within the old release, and that their stewards later gave new codes.
    sets = [
        CodeSet(id=key, title=key, codes=tuple(codes))
        for key, codes in earlier.items()
        if codes and codes <= before and later.get(key, set()) & fresh
    ]
    added = found = proposed = adopted = offered = 0
    for result in upgrade_sets(sets, since=[old.fingerprint], to=[new.fingerprint], workspace=workspace):
        steward = later[result.code_set.id]
        sure = {code for change in result.changes for code in change.proposed}
        every = sure | {code for change in result.changes for code in change.to_review}
        added += len(steward & fresh)
        found += len(steward & fresh & every)
        offered += len(every)
        proposed += len(sure)
        adopted += len(sure & steward)
    print(f"Upgrade from {old} to {new}: {len(sets)} sets")
    print(f"  {found:,} of the {added:,} new codes that stewards added were among {offered:,} offered")
    print(f"  {adopted:,} of {proposed:,} proposed codes are in the stewards' later versions")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    latest = icd_sets(folder / "rasc.jsonl.gz")
    with tempfile.TemporaryDirectory() as scratch:
        measure_upgrades(
            icd_sets(folder / "earlier_versions.jsonl.gz"), latest, sys.argv[2:], Workspace(scratch)
        )
        measure_rules([codes for codes in latest.values() if len(codes) >= 10], Workspace(scratch))
