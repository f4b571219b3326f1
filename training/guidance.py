"""The weights behind a draft's questions. They are fitted to drafts of sets that the ranker has not seen."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from clinvouch import Workspace
from clinvouch.search.models import without_blas_threads
from clinvouch.terminology.codes import Code
from clinvouch.valuesets import Answer, Drafter
from clinvouch.valuesets.guidance import weights
from clinvouch.valuesets.guidance.beliefs import propagate
from clinvouch.valuesets.guidance.growth import near
from clinvouch.valuesets.guidance.guide import Guide
from clinvouch.valuesets.guidance.interview import Interview
from clinvouch.valuesets.guidance.possible_sets import true_reply
from clinvouch.valuesets.guidance.prior import mean_inputs
from clinvouch.valuesets.index.arrays import Floats
from clinvouch.valuesets.ranking.ranker import load_ranker
from training.ranker import unseen_halves

_DRAFTS_A_HALF, _CODES_A_DRAFT, _QUESTIONS = 300, 64, 5
_STEPS, _BATCH = 250, 24


class Sample(NamedTuple):
    """Some codes of one draft, the likely ones by preference."""

    distances: Floats
    """Codes by codes by aspects."""
    inputs: Floats
    signs: Floats
    """1 for a member of the true list, else -1."""


def rebuild(data: Path, work: Path) -> None:
    ranker, chance = load_ranker(Workspace(work / "whole")), np.random.default_rng(0)
    samples, outsiders = [], []
    for half in unseen_halves(data, work):
        for example in random.Random(0).sample(half.calibration_examples(), _DRAFTS_A_HALF):
            interview = Drafter(example.view, ranker).interview(example.request)
            truth = set(example.view.index.catalog.take(example.truth))
            if len(interview.guide.codes) >= _CODES_A_DRAFT:
                samples.append(sample_of(interview.guide, truth, chance))
                outsiders += codes_outside(interview, truth)
    with without_blas_threads():
        fitted = replace(fit_prior(samples, list(interview.guide.aspects())), growth=fit_growth(outsiders))
    weights.SHIPPED.write_bytes(orjson.dumps(fitted, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    weights.shipped_weights.cache_clear()


def sample_of(guide: Guide, truth: set[Code], chance: np.random.Generator) -> Sample:
    preference = (guide.probabilities + 1e-5) ** 0.7
    rows = chance.choice(len(preference), _CODES_A_DRAFT, replace=False, p=preference / preference.sum())
    distances = []
    for points in guide.aspects().values():
        some = points[rows].toarray() if isinstance(points, csr_array) else points[rows]
        products = some @ some.T
        distances.append((products.diagonal()[:, None] + products.diagonal()) / 2 - products)
    signs = np.array([1.0 if guide.codes[row] in truth else -1.0 for row in rows])
    return Sample(
        np.stack(distances, axis=-1, dtype=np.float32), mean_inputs(guide.probabilities)[rows], signs
    )


def fit_prior(samples: Sequence[Sample], aspects: Sequence[str]) -> weights.Weights:
    """Adam on the marginal likelihood, over log `distance`, the log odds of `own`, and `mean`."""
    count, inputs, chance = len(aspects), samples[0].inputs.shape[1], random.Random(0)
    values = np.array([*[-1.0] * count, -3.5, 1, *[0] * (inputs - 1)])
    rates = np.array([*[0.15] * count, 0.08, *[0.015] * inputs])
    momentum, spread = np.zeros((2, len(values)))
    for step in range(1, _STEPS + 1):
        current = np.exp(values[:count]), expit(values[count]), values[count + 1 :]
        slope = sum(_slope(sample, *current) for sample in chance.sample(samples, _BATCH))
        momentum, spread = 0.9 * momentum + 0.1 * slope, 0.98 * spread + 0.02 * slope**2
        move = momentum / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.98**step)) + 1e-8)
        values += rates * min(1, 2 * (1 - step / _STEPS)) * move
    distance = dict(zip(aspects, _rounded(np.exp(values[:count])), strict=True))
    return weights.Weights(distance, _rounded(values[count + 1 :]), round(float(expit(values[count])), 4), [])


def _slope(sample: Sample, distance: Floats, own: float, mean: Floats) -> Floats:
    """Rasmussen and Williams, equation 5.27."""
    covariance = (1 - own) * np.exp(-sample.distances @ distance.astype(np.float32))
    covariance = covariance * np.outer(sample.signs, sample.signs)
    shift, whitening = propagate(covariance, sample.signs * (sample.inputs @ mean), own)
    pull = (np.outer(shift, shift) - whitening.T @ whitening) / 2
    by_distance = -np.tensordot((pull * covariance).astype(np.float32), sample.distances) * distance
    by_own = own * ((1 - own) * pull.trace() - (pull * covariance).sum())
    return np.array([*by_distance, by_own, *((shift * sample.signs) @ sample.inputs)])


def codes_outside(interview: Interview, truth: set[Code]) -> Iterator[tuple[Floats, list[bool]]]:
    """For each early yes: the evidence for the codes near it, and which belong."""
    for _ in range(_QUESTIONS):
        for question in interview.estimate.questions(count=1):
            reply = true_reply(len(truth.intersection(question.codes)) / len(question.codes))
            if reply == "yes":
                rows, evidence = near(interview.view, question.codes, interview.guide.codes)
                yield evidence, [code in truth for code in interview.view.index.catalog.take(rows)]
            interview = interview.after([Answer(question.id, reply)])


def fit_growth(outsiders: Sequence[tuple[Floats, list[bool]]]) -> list[float]:
    """A few huge sets would otherwise decide the weights."""
    evidence, belongs = (np.concatenate(part) for part in zip(*outsiders, strict=True))
    counts = np.concatenate([np.full(len(some), min(1, 200 / (len(some) + 1))) for _, some in outsiders])
    return _rounded(LogisticRegression(fit_intercept=False, C=10).fit(evidence, belongs, counts).coef_[0])


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.3g}") for value in values]
