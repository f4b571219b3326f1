"""Seeded samples of the development cases, scored as the benchmarks score them.

Each limit leaves room for a case or two, as 8-bit models differ a little between processors. Tighten a limit
when its figure improves. The figures to report come from the test cases, never from here.
"""

import random
from pathlib import Path

import pytest

from benchmarks import drugs_check, valuesets_titles
from benchmarks.valuesets_titles import read_cases
from clinvouch import drugs

CASES = Path(__file__).parents[1] / "benchmarks" / "cases"


def sample(cases, count):
    return random.Random(0).sample(cases, count)


@pytest.fixture
def real_labels(data):
    drugs.import_documents(data / "drugs" / "openfda.jsonl.gz")


def test_everyday_titles(first_run):
    drafter = valuesets_titles.first_run_drafter(first_run)
    cases = sample(read_cases(CASES / "titles_dev.jsonl"), 60)
    failed = [case["title"] for case in cases if valuesets_titles.plain_errors(drafter, case)]
    assert len(failed) <= 9, failed


@pytest.mark.usefixtures("real_labels")
def test_statements():
    cases = drugs.read_cases(CASES / "drugs_verify.csv", split="train")
    chosen = sample(sorted({case.drug for case in cases}), 5)
    (found,) = drugs.evaluate([case for case in cases if case.drug in chosen], compare=False)
    assert found.cases == 53
    assert found.metrics["false_certified"] < 0.04
    assert found.metrics["true_certified"] > 0.63
    assert found.metrics["false_flagged"] > 0.53
    assert found.metrics["true_flagged"] < 0.05


@pytest.mark.usefixtures("real_labels")
def test_medication_lists():
    counts = drugs_check.score(sample(read_cases(CASES / "regimens_dev.jsonl"), 12), show=True)
    assert (counts["problems"], counts["clean"], counts["lost"]) == (14, 5, 0)
    assert counts["found"] >= 11
    assert counts["serious"] - counts["right"] <= 3
    assert counts["quiet"] >= 4
