"""First-run drafts of ideas as people type them, against model-labelled lists that training never saw.

python benchmarks/valuesets_ideas.py benchmarks/cases/ideas_test.txt
"""

from functools import partial
from pathlib import Path

import numpy as np
from cyclopts import run

from clinvouch import Workspace
from clinvouch.metrics.intervals import mean_estimate
from clinvouch.parallel import in_processes
from clinvouch.valuesets.drafting import Drafter
from clinvouch.valuesets.index.store import open_index
from clinvouch.valuesets.learning.examples import first_run_view
from clinvouch.valuesets.learning.ideas import read_ideas
from clinvouch.valuesets.ranking.ranker import load_ranker


def scored(drafter, idea):
    example = idea.example(drafter.view)
    selection = drafter.select(example.request)
    member, true = np.isin(selection.pool.rows, example.truth), len(example.truth)
    hits, taken = member[selection.included].sum(), selection.included.sum()
    return 2 * hits / (taken + true), hits / max(taken, 1), hits / true, member[selection.listed].sum() / true


def main(ideas: Path):
    workspace = Workspace()
    drafter = Drafter(first_run_view(open_index(workspace, [])), load_ranker(workspace))
    scores = np.array(list(in_processes(partial(scored, drafter), list(read_ideas(ideas)))))
    print(f"{len(scores)} ideas")
    for name, column in zip(("F1", "Precision", "Recall", "Recall with review"), scores.T, strict=True):
        print(f"{name}: {mean_estimate(column)}")


if __name__ == "__main__":
    run(main)
