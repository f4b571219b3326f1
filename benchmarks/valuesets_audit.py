"""How many missing codes an audit finds, with the set and its twins out of the library.

python benchmarks/valuesets_audit.py rasc.jsonl.gz earlier_versions.jsonl.gz --split test --sample 300
"""

import random
from functools import partial
from pathlib import Path

import numpy as np
from cyclopts import run

from clinvouch import Workspace, terminology
from clinvouch.metrics.intervals import mean_estimate
from clinvouch.parallel import in_processes
from clinvouch.search.vectors import cosines, unit
from clinvouch.valuesets.index.arrays import spread, top
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.learning.examples import blind, codes_of, hiding
from clinvouch.valuesets.learning.omissions import hide_at_random, later_additions
from clinvouch.valuesets.ranking.completion import suggest
from clinvouch.valuesets.ranking.ranker import load_ranker
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View


def audited(trees, omission, count):
    search = Search(omission.example.request, omission.example.view)
    pool, best, _ = suggest(search, omission.members, trees, count)
    return pool.rows[best]


def baselines(omission, count):
    """Siblings of the members, fullest family first; and the displays nearest to any member."""
    search, members = Search(omission.example.request, omission.example.view), omission.members
    catalog = search.catalog
    others = np.setdiff1d(np.flatnonzero(search.allowed), members, assume_unique=True)
    fullness = (
        np.bincount(catalog.family[members], minlength=len(catalog.family_sizes)) / catalog.family_sizes
    )
    siblings = others[fullness[catalog.family[others]] > 0]
    nearness = cosines(catalog.vectors(others), unit(catalog.vectors(spread(members, 200)))).max(axis=1)
    return siblings[top(fullness[catalog.family[siblings]], count)], others[top(nearness, count)]


def hidden_recall(trees, omission):
    return np.isin(omission.missing, audited(trees, omission, 3 * len(omission.missing))).mean()


def later_misses(trees, omission):
    found = [audited(trees, omission, 50), *baselines(omission, 50)]
    best_possible = max(0, 1 - 50 / len(omission.missing))
    return [*(1 - np.isin(omission.missing, rows).mean() for rows in found), best_possible]


def some(items, sample):
    return random.Random(0).sample(items, sample) if sample and sample < len(items) else items


def main(sets: Path, earlier: Path, *, split: str = "val", sample: int | None = None):
    workspace = Workspace()
    corpus, trees = load_corpus(workspace, sets), load_ranker(workspace).models.completion
    everything = np.ones(len(corpus.cases), bool)
    searchable = codes_of(corpus.index, everything)
    examples = {
        case.code_set.id: blind(
            case, View(corpus.index, hiding(everything, case, twins=True), searchable), "all"
        )
        for case in corpus.cases
        if case.split == split
    }

    large = [example for example in examples.values() if len(example.truth) >= 10]
    hidden = [hide_at_random(example, 0.2) for example in some(large, sample)]
    recall = mean_estimate(list(in_processes(partial(hidden_recall, trees), hidden)))
    print(f"A fifth hidden in {len(hidden):,} sets. Found within three times as many suggestions: {recall}")

    cases = [case for case in corpus.cases if case.split == split]
    versions = some(list(later_additions(corpus, cases, everything, terminology.read_sets(earlier))), sample)
    misses = np.array(list(in_processes(partial(later_misses, trees), versions)))
    print(f"Later additions to {len(versions):,} sets. Share missed by the top 50:")
    for name, column in zip(
        ["audit", "siblings", "nearest displays", "any 50 at best"], misses.T, strict=True
    ):
        print(f"  {name}: {mean_estimate(column)}")


if __name__ == "__main__":
    run(main)
