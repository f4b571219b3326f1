"""Training a ranker on a library."""

import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from clinvouch.errors import InputError
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats import read_sets
from clinvouch.valuesets.learning.calibration import fit_policy, run_trial
from clinvouch.valuesets.learning.cases import Case, Corpus, load_corpus
from clinvouch.valuesets.learning.curriculum import (
    first_run_examples,
    library_examples,
    split_for_calibration,
)
from clinvouch.valuesets.learning.examples import Example, run_each
from clinvouch.valuesets.learning.ideas import idea_examples
from clinvouch.valuesets.learning.invented import invented_examples
from clinvouch.valuesets.learning.omissions import completion_sample, hide_for_training, later_additions
from clinvouch.valuesets.learning.samples import (
    Sample,
    fit,
    neighbour_samples,
    ranking_sample,
    screening_sample,
)
from clinvouch.valuesets.ranking.ranker import Models, Ranker, site_ranker_path
from clinvouch.valuesets.ranking.trees import Trees
from clinvouch.workspace import Workspace, notify

FEWEST_SETS = 50
_AUDITED_SIZES = range(2, 1000)


def _trees(count: int, leaves: int, rate: float) -> dict[str, float]:
    return {"num_iterations": count, "num_leaves": leaves, "learning_rate": rate}


_NEIGHBOUR_TREES = _trees(200, 31, 0.07)
_SCREEN_TREES = _trees(130, 40, 0.12)
_FINAL_TREES = _trees(600, 48, 0.04)
_COMPLETION_TREES = _trees(240, 40, 0.07)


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
    cases = [case for case in corpus.cases if case.split != "test" and case.code_set.codes]
    fitting, calibrating = split_for_calibration(cases)
    if len(cases) < FEWEST_SETS or not calibrating:
        raise InputError(
            f"Training needs at least {FEWEST_SETS} sets outside the test split, and found {len(cases)}. "
            "Import more, or keep the shipped ranker, which uses any library as it is."
        )
    models = fit_models(
        corpus, fitting, list(read_sets(earlier, workspace=corpus.workspace)) if earlier else []
    )
    examples = [*_examples(corpus, calibrating, 10), *library_examples(corpus, calibrating, 11)]
    policy = fit_policy(list(run_each(partial(run_trial, models), examples, "Calibrating")))
    embedder = corpus.index.embedder
    output = output or site_ranker_path(corpus.workspace, embedder)
    Ranker(models, policy, embedder.name, embedder.fingerprint, len(fitting)).save(output)
    return output


def fit_models(corpus: Corpus, cases: Sequence[Case], earlier: Sequence[CodeSet]) -> Models:
    """Each stage learns from what the one before makes of sets that it never saw, as it will in use."""
    halves = [
        [case for case in cases if zlib.crc32(case.code_set.title.lower().encode()) % 2 == n] for n in (0, 1)
    ]

    def examples(half: int, seed: int) -> list[Example]:
        return [
            *_examples(corpus, halves[half], seed),
            *invented_examples(corpus, len(halves[half]), 2 * seed + half),
            *idea_examples(corpus, len(halves[half]), half),
        ]

    judged = [list(run_each(neighbour_samples, examples(n, 0), "Comparing sets")) for n in (0, 1)]
    precision = _cross_fit([[pair[0] for pair in half] for half in judged], _NEIGHBOUR_TREES)
    recall = _cross_fit([[pair[1] for pair in half] for half in judged], _NEIGHBOUR_TREES)
    screened = [
        list(run_each(partial(screening_sample, precision[n], recall[n]), examples(n, 1), "Screening codes"))
        for n in (0, 1)
    ]
    screen = _cross_fit(screened, _SCREEN_TREES)
    del judged, screened
    ranked = [
        sample
        for n in (0, 1)
        for sample in run_each(
            partial(ranking_sample, precision[n], recall[n], screen[n]), examples(n, 2), "Ranking codes"
        )
    ]
    notify("Fitting the ranker.")
    final = fit(ranked, _FINAL_TREES)
    del ranked
    return Models(precision[-1], recall[-1], screen[-1], final, fit_completion(corpus, cases, earlier))


def fit_completion(corpus: Corpus, cases: Sequence[Case], earlier: Sequence[CodeSet]) -> Trees:
    examples = [
        *library_examples(corpus, cases[::3], 3, given="all"),
        *first_run_examples(corpus, cases[1::9]),
    ]
    omissions = [hide_for_training(example) for example in examples if len(example.truth) in _AUDITED_SIZES]
    versions = later_additions(corpus, cases, ~corpus.in_splits("test"), earlier)
    omissions += [each for each in versions if len(each.members) < _AUDITED_SIZES.stop]
    return fit(run_each(completion_sample, omissions, "Learning to audit"), _COMPLETION_TREES)


def _examples(corpus: Corpus, cases: Sequence[Case], seed: int) -> list[Example]:
    return [*library_examples(corpus, cases, seed), *first_run_examples(corpus, cases)]


def _cross_fit(halves: Sequence[list[Sample]], settings: Mapping[str, float]) -> tuple[Trees, Trees, Trees]:
    """Trees that have not seen the first half, trees that have not seen the second, and trees of both."""
    return fit(halves[1], settings), fit(halves[0], settings), fit(halves[0] + halves[1], settings)
