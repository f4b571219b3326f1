"""The share of everyday titles whose first-run draft has no plain error.

python benchmarks/valuesets_titles.py benchmarks/cases/titles_test.jsonl --show

A case has a `title`, a `scope`, a `kind`, and two lists of ICD-10-CM prefixes. A plain error is a billable
code under `must` that is not included, or one under `never` that is.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cyclopts import run

from clinvouch import Workspace
from clinvouch.metrics.intervals import mean_estimate
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets import Drafter, Request
from clinvouch.valuesets.index.store import open_index
from clinvouch.valuesets.learning.examples import first_run_view
from clinvouch.valuesets.ranking.ranker import load_ranker


@dataclass(frozen=True)
class Errors:
    missing: list[str]
    wrong: list[str]
    """Prefixes of `must` and of `never`."""

    def __bool__(self):
        return bool(self.missing or self.wrong)


def read_cases(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def first_run_drafter(workspace):
    """With the bundled ICD-10-CM alone, whatever else the workspace has."""
    return Drafter(first_run_view(open_index(workspace, [])), load_ranker(workspace))


def plain_errors(drafter, case):
    selection, view = drafter.select(Request(case["title"], case["scope"])), drafter.view
    included = selection.pool.rows[selection.included]

    def is_included(prefix):
        rows = view.index.catalog.rows_starting(ICD10CM, prefix)
        return np.isin(rows[view.searchable[rows]], included)

    return Errors(
        [prefix for prefix in case["must"] if not is_included(prefix).all()],
        [prefix for prefix in case["never"] if is_included(prefix).any()],
    )


def main(cases: Path, *, show: bool = False):
    drafter, by_kind = first_run_drafter(Workspace()), defaultdict(list)
    for case in read_cases(cases):
        errors = plain_errors(drafter, case)
        by_kind[case["kind"]].append(not errors)
        if errors and show:
            print(f"{case['title']} [{case['scope']}] lacks {errors.missing}, has {errors.wrong}")
    for kind, passed in sorted(by_kind.items()):
        print(f"{kind}: {sum(passed)} of {len(passed)} ({np.mean(passed):.0%})")
    passed = np.concatenate(list(by_kind.values()))
    print(f"No plain error: {passed.sum()} of {len(passed)}, {mean_estimate(passed.astype(float))}")


if __name__ == "__main__":
    run(main)
