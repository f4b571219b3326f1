"""Scoring a method on a library, under the published, strict and first-run protocols."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clinvouch.errors import InputError
from clinvouch.metrics.calibration import calibration_error
from clinvouch.metrics.intervals import Estimate, mean_estimate
from clinvouch.valuesets.drafting import Drafter
from clinvouch.valuesets.index.arrays import Floats, Mask
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.learning.examples import Example, protocol_examples, run_each
from clinvouch.valuesets.method import DEFAULT_METHOD, STANDARD_TRIALS, Given, Method, Protocol, Split
from clinvouch.valuesets.ranking.ranker import Ranker, load_ranker
from clinvouch.workspace import Workspace, notify, track

if TYPE_CHECKING:
    from clinvouch.llm import Client, Session

_PLAUSIBLE = 0.05


@dataclass(frozen=True, slots=True)
class Scores:
    """Means over sets. Recall counts every true code, in the pool or not, unless it says otherwise."""

    sets: int
    f1: Estimate
    precision: float
    recall: float
    pool_recall: Estimate
    pool_size: float
    listed_size: float
    """The included codes and those to review."""
    listed_recall: float
    listed_recall_in_pool: float
    """What the stated recall is about, and so without the empty drafts, which state none."""
    empty_drafts: int
    calibration_error: float
    """Over all candidates with a probability above 0.05."""
    calibration_error_by_set: float
    """The same with each set counting equally, so that a few huge drafts do not decide it."""
    input_tokens: float


@dataclass(frozen=True, slots=True)
class Report:
    protocol: Protocol
    given: Given
    split: Split
    method: Method
    overall: Scores
    held_out_publishers: Scores | None
    by_publisher: dict[str, Scores]


@dataclass(frozen=True, slots=True)
class _Result:
    true: int
    sizes: tuple[int, int, int]
    hits: tuple[int, int, int]
    """Among the included codes, the listed ones, and the pool."""
    probabilities: Floats
    outcomes: Mask
    input_tokens: int


def evaluate(
    path: Path | None = None,
    *,
    trials: Sequence[tuple[Protocol, Given]] = STANDARD_TRIALS,
    split: Split = "test",
    sample: int | None = None,
    method: Method = DEFAULT_METHOD,
    llm: Client | None = None,
    workspace: Workspace | None = None,
) -> Iterator[Report]:
    """Draft each set of a split blind, and yield a report for each trial.

    The sets are those in `path`, or else the library. `sample` draws that many, always with the same seed.
    A trial in which an LLM left any set unanswered has no report, as the rest would be a biased sample.
    """
    workspace = workspace or Workspace()
    method.check_llm(named=llm is not None)
    ranker, corpus = load_ranker(workspace), load_corpus(workspace, path)
    if not any(split in (case.split, "all") for case in corpus.cases):
        raise InputError(f"No set falls in the {split} split. Choose another with --split, or `all`.")
    for protocol, given in trials:
        examples = protocol_examples(corpus, protocol, given, split)
        if sample is not None and sample < len(examples):
            examples = random.Random(0).sample(examples, sample)
        description, job = f"Drafting ({protocol})", partial(_run, ranker, method)
        if llm:
            outcomes = track(llm.map(job, examples), description, len(examples))
            results = [outcome.result for outcome in outcomes if outcome.result]
        else:
            results = list(run_each(partial(job, None), examples, description))
        if not examples:
            notify(f"No set of the {split} split suits the {protocol} protocol.")
        elif len(results) == len(examples):
            yield _report(protocol, given, split, method, list(zip(examples, results, strict=True)))


def _run(ranker: Ranker, method: Method, session: Session | None, example: Example) -> _Result:
    selection = Drafter(example.view, ranker, method).select(example.request, session)
    member = np.isin(selection.pool.rows, example.truth)
    included, listed, plausible = selection.included, selection.listed, selection.probabilities > _PLAUSIBLE
    return _Result(
        len(example.truth),
        (int(included.sum()), int(listed.sum()), len(member)),
        (int(member[included].sum()), int(member[listed].sum()), int(member.sum())),
        selection.probabilities[plausible],
        member[plausible],
        session.usage.input_tokens if session else 0,
    )


def _report(
    protocol: Protocol, given: Given, split: Split, method: Method, pairs: Sequence[tuple[Example, _Result]]
) -> Report:
    by_publisher = defaultdict(list)
    for example, result in pairs:
        by_publisher[example.publisher].append(result)
    held_out = [result for example, result in pairs if example.held_out_publisher]
    largest_first = sorted(by_publisher.items(), key=lambda item: -len(item[1]))
    return Report(
        protocol,
        given,
        split,
        method,
        overall=_scores([result for _, result in pairs]),
        held_out_publishers=_scores(held_out) if held_out else None,
        by_publisher={publisher: _scores(results) for publisher, results in largest_first},
    )


def _scores(results: Sequence[_Result]) -> Scores:
    true = np.array([result.true for result in results])
    included, listed, pool = np.array([result.sizes for result in results]).T
    in_included, in_listed, in_pool = np.array([result.hits for result in results]).T
    reachable = (in_pool > 0) & (listed > 0)
    probabilities = np.concatenate([result.probabilities for result in results])
    outcomes = np.concatenate([result.outcomes for result in results])
    counts = np.array([len(result.outcomes) for result in results])
    return Scores(
        sets=len(results),
        f1=mean_estimate(2 * in_included / (included + true)),
        precision=float(np.mean(in_included / included.clip(1))),
        recall=float(np.mean(in_included / true)),
        pool_recall=mean_estimate(in_pool / true),
        pool_size=float(pool.mean()),
        listed_size=float(listed.mean()),
        listed_recall=float(np.mean(in_listed / true)),
        listed_recall_in_pool=float(np.mean(in_listed[reachable] / in_pool[reachable]))
        if reachable.any()
        else 0,
        empty_drafts=int((listed == 0).sum()),
        calibration_error=calibration_error(probabilities, outcomes),
        calibration_error_by_set=calibration_error(probabilities, outcomes, 1 / counts.repeat(counts)),
        input_tokens=float(np.mean([result.input_tokens for result in results])),
    )
