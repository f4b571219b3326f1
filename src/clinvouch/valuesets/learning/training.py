"""Training a ranker on a library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from clinvouch.errors import InputError
from clinvouch.search.embedder import Embedder
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats import read_sets
from clinvouch.valuesets.index.arrays import spread
from clinvouch.valuesets.index.embedding import site_ranker_path
from clinvouch.valuesets.learning.calibration import UNCALIBRATED, calibrated
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.learning.examples import Example, run_each
from clinvouch.valuesets.learning.halves import Half
from clinvouch.valuesets.learning.omissions import (
    Omission,
    completion_sample,
    hide_for_training,
    later_additions,
)
from clinvouch.valuesets.learning.samples import (
    Sample,
    fit,
    neighbour_samples,
    ranking_sample,
    screening_sample,
)
from clinvouch.valuesets.learning.situations import first_run_examples, library_examples
from clinvouch.valuesets.ranking.ranker import Models, Ranker
from clinvouch.valuesets.ranking.trees import Trees
from clinvouch.workspace import Workspace, notify

FEWEST_SETS = 50
_AUDITED_SIZES = range(2, 1000)
_MOST_COMPARED, _MOST_SCREENED, _MOST_AUDITED = 2000, 1600, 400
"""Examples from each half. More would lengthen training, and add little to these small models."""


def _trees(count: int, leaves: int, rate: float) -> dict[str, float]:
    return {"num_iterations": count, "num_leaves": leaves, "learning_rate": rate}


_NEIGHBOUR_TREES = _trees(200, 31, 0.07)
_SCREEN_TREES = _trees(130, 40, 0.12)
FINAL_TREES = _trees(600, 48, 0.04)
_COMPLETION_TREES = _trees(240, 40, 0.07)


@dataclass(frozen=True)
class CrossFitted:
    unseen: tuple[Trees, Trees]
    """For each half, trees that were fitted on the other."""
    of_both: Trees

    @classmethod
    def fit(cls, halves: Sequence[list[Sample]], settings: Mapping[str, float]) -> "CrossFitted":
        first, second = halves
        return cls((fit(second, settings), fit(first, settings)), fit(first + second, settings))


def train(
    path: Path | None = None,
    *,
    earlier: Path | None = None,
    output: Path | None = None,
    workspace: Workspace | None = None,
) -> Path:
    """Fit a ranker on the sets in `path`, or else on the library, leaving the test split out.

    `earlier` holds earlier versions of some of them, from which audits learn what gets added.
    It is saved to `output`, or else in the workspace, where later drafts use it.
    """
    corpus = load_corpus(workspace or Workspace(), path)
    versions = list(read_sets(earlier, workspace=corpus.workspace)) if earlier else []
    embedder = corpus.index.embedder
    ranker = fit_ranker([Half(corpus, number) for number in (0, 1)], versions, embedder)
    ranker.save(output := output or site_ranker_path(corpus.workspace, embedder.fingerprint))
    return output


def fit_ranker(halves: Sequence[Half], earlier: Sequence[CodeSet], embedder: Embedder) -> Ranker:
    """Each stage learns from what the one before makes of sets that it never saw, as it will in use."""
    sets = sum(len(half.cases) for half in halves)
    if (
        sets < FEWEST_SETS
        or not all(half.fitting for half in halves)
        or not any(half.calibrating for half in halves)
    ):
        raise InputError(
            f"Training needs at least {FEWEST_SETS} distinct sets outside the test split, and found {sets}. "
            "Import more, or keep the shipped ranker, which uses any library as it is."
        )
    precision, recall = fit_neighbour_trees(halves)
    screen = fit_screen(halves, precision, recall)
    samples = ranking_samples(halves, precision, recall, screen)
    notify("Fitting the ranker.")
    final = fit(samples, FINAL_TREES)
    del samples
    models = Models(precision.of_both, recall.of_both, screen.of_both, final, fit_completion(halves, earlier))
    fitted_sets = sum(len(half.fitting) for half in halves)
    ranker = Ranker(models, UNCALIBRATED, embedder.name, embedder.fingerprint, fitted_sets)
    return calibrated(ranker, [example for half in halves for example in half.calibration_examples()])


def fit_neighbour_trees(halves: Sequence[Half]) -> tuple[CrossFitted, CrossFitted]:
    """Those that predict a library set's precision, and those that predict its recall."""
    examples = [_at_most(half.examples_with_library(0), _MOST_COMPARED) for half in halves]
    pairs = [list(run_each(neighbour_samples, each, "Comparing sets")) for each in examples]
    precision = CrossFitted.fit([[sample for sample, _ in half] for half in pairs], _NEIGHBOUR_TREES)
    return precision, CrossFitted.fit([[sample for _, sample in half] for half in pairs], _NEIGHBOUR_TREES)


def fit_screen(halves: Sequence[Half], precision: CrossFitted, recall: CrossFitted) -> CrossFitted:
    def samples(half: Half) -> list[Sample]:
        examples = _at_most(half.examples(1), _MOST_SCREENED)
        trees = precision.unseen[half.number], recall.unseen[half.number]
        return list(run_each(partial(screening_sample, *trees), examples, "Screening codes"))

    return CrossFitted.fit([samples(half) for half in halves], _SCREEN_TREES)


def ranking_samples(halves: Sequence[Half], *stages: CrossFitted) -> list[Sample]:
    """`stages` are the trees for precision, for recall and for screening."""
    samples: list[Sample] = []
    for half in halves:
        precision, recall, screen = (stage.unseen[half.number] for stage in stages)
        job = partial(ranking_sample, precision, recall, screen)
        samples += run_each(job, half.examples(2), "Ranking codes")
    return samples


def fit_completion(halves: Sequence[Half], earlier: Sequence[CodeSet]) -> Trees:
    omissions: list[Omission] = []
    for half in halves:
        corpus, cases = half.corpus, half.fitting
        step = 1 + len(cases) // _MOST_AUDITED
        examples = [
            *library_examples(corpus, cases[::step], 3, given="all"),
            *first_run_examples(corpus, cases[1 :: 3 * step]),
        ]
        omissions += [hide_for_training(each) for each in examples if len(each.truth) in _AUDITED_SIZES]
        versions = later_additions(corpus, cases, ~corpus.in_splits("test"), earlier)
        omissions += [each for each in versions if len(each.members) < _AUDITED_SIZES.stop][:_MOST_AUDITED]
    return fit(run_each(completion_sample, omissions, "Learning to audit"), _COMPLETION_TREES)


def _at_most(examples: Sequence[Example], count: int) -> list[Example]:
    return [examples[place] for place in spread(np.arange(len(examples)), count)]
