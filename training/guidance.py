"""The weights behind a draft's questions. They are fitted to drafts of sets that the ranker has not seen."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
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
from clinvouch.valuesets import Answer, Draft, Drafter
from clinvouch.valuesets.guidance import weights
from clinvouch.valuesets.guidance.beliefs import propagate
from clinvouch.valuesets.guidance.correction import scaled
from clinvouch.valuesets.guidance.growth import near
from clinvouch.valuesets.guidance.guide import Guide
from clinvouch.valuesets.guidance.interview import Interview
from clinvouch.valuesets.guidance.possible_sets import true_reply
from clinvouch.valuesets.guidance.prior import mean_inputs
from clinvouch.valuesets.guidance.records import Question, Reply
from clinvouch.valuesets.index.arrays import Floats, Mask, ratio
from clinvouch.valuesets.method import DEFAULT_METHOD
from clinvouch.valuesets.ranking.ranker import load_ranker
from clinvouch.valuesets.ranking.view import View
from training.ranker import unseen_halves

_DRAFTS, _CODES_A_DRAFT, _QUESTIONS = 130, 64, 10
_STEPS, _BATCH = 250, 24
_UNITS, _NETWORK_STEPS, _DECAY = 24, 2500, 2e-4


class Sample(NamedTuple):
    """Some codes of one draft, the likely ones by preference."""

    distances: Floats
    """Codes by codes by aspects."""
    inputs: Floats
    signs: Floats
    """1 for a member of the true list, else -1."""


class Drafted(NamedTuple):
    draft: Draft
    view: View
    truth: set[Code]

    def interview(self) -> Interview:
        return Interview.about(self.draft, self.view, DEFAULT_METHOD.recall)


class Outcomes(NamedTuple):
    """Of some codes."""

    evidence: Floats
    belongs: Mask
    counts: Floats


def rebuild(data: Path, work: Path) -> None:
    """Each part is fitted on what the parts before it do."""
    drafts, chance = list(unseen_drafts(data, work)), np.random.default_rng(0)
    with without_blas_threads():
        ship(fitted := fit_process(drafts, chance))
        ship(fitted := replace(fitted, growth=fit_growth(drafts, chance)))
        outcomes = [each for drafted in drafts for each in after_answers(drafted, chance)]
        ship(replace(fitted, correction=fit_correction(_joined(outcomes))))


def unseen_drafts(data: Path, work: Path) -> Iterator[Drafted]:
    """First runs are few among the sets and many among users, so they make half of the drafts."""
    ranker = load_ranker(Workspace(work / "whole"))
    for half in unseen_halves(data, work):
        examples = half.calibration_examples()
        kinds = ([each for each in examples if bool(each.view.visible.size) == has] for has in (False, True))
        for example in chain(*(random.Random(0).sample(kind, min(len(kind), _DRAFTS)) for kind in kinds)):
            draft = Drafter(example.view, ranker).interview(example.request).first
            if len(draft.candidates) >= _CODES_A_DRAFT:
                yield Drafted(draft, example.view, set(example.view.index.catalog.take(example.truth)))


def ship(fitted: weights.Weights) -> None:
    weights.SHIPPED.write_bytes(orjson.dumps(fitted, option=orjson.OPT_APPEND_NEWLINE))
    weights.shipped_weights.cache_clear()


def fit_process(drafts: Sequence[Drafted], chance: np.random.Generator) -> weights.Weights:
    samples = [sample_of(each.interview().guide, each.truth, chance) for each in drafts]
    return fit_prior(samples, list(drafts[0].interview().guide.aspects()))


def fit_growth(drafts: Sequence[Drafted], chance: np.random.Generator) -> list[float]:
    outsiders = [each for drafted in drafts for each in codes_outside(drafted, chance)]
    return _rounded(
        LogisticRegression(fit_intercept=False, C=10, max_iter=500).fit(*_joined(outsiders)).coef_[0]
    )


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
    optimiser = _Adam(values, np.array([*[0.15] * count, 0.08, *[0.015] * inputs]), _STEPS)
    for _ in range(_STEPS):
        current = np.exp(values[:count]), expit(values[count]), values[count + 1 :]
        optimiser.step(
            np.sum([_slope(sample, *current) for sample in chance.sample(samples, _BATCH)], axis=0)
        )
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


def codes_outside(drafted: Drafted, chance: np.random.Generator) -> Iterator[Outcomes]:
    """The codes near what an author would confirm. A few huge sets must not decide the weights."""
    guide = drafted.interview().guide
    for confirmed in _confirmed_groups(guide, drafted.truth, chance):
        rows, evidence = near(drafted.view, confirmed, guide)
        belongs = np.array([code in drafted.truth for code in drafted.view.index.catalog.take(rows)], bool)
        if len(rows):
            yield Outcomes(evidence, belongs, np.full(len(rows), min(1, 200 / len(rows))))


def _confirmed_groups(guide: Guide, truth: set[Code], chance: np.random.Generator) -> list[Sequence[Code]]:
    """The first question that gets a yes, and one family of members, as a later question might name."""
    asked = guide.estimate([], {}).questions()
    groups: list[Sequence[Code]] = [each.codes for each in asked if _reply(each, truth) == "yes"][:1]
    members, families = np.sort(guide.rows(truth)), guide.traits.families
    if len(members):
        family = members[families[members] == families[chance.choice(members)]]
        groups.append([guide.codes[row] for row in family])
    return groups


def _reply(question: Question, truth: set[Code]) -> Reply:
    return true_reply(len(truth.intersection(question.codes)) / len(question.codes))


def after_answers(drafted: Drafted, chance: np.random.Generator) -> Iterator[Outcomes]:
    """A sample of the open codes after each answer. Each set counts about alike, as in macro F1."""
    interview = drafted.interview()
    for _ in range(_QUESTIONS):
        if not (questions := interview.estimate.questions(count=1)):
            return
        interview = interview.after([Answer(questions[0].id, _reply(questions[0], drafted.truth))])
        estimate, codes = interview.estimate, interview.guide.codes
        likely = estimate.probabilities
        preference = np.sqrt(likely * (1 - likely) + 1e-4) * estimate.is_open
        taken = ratio(_CODES_A_DRAFT * preference, preference.sum()).clip(0, 1)
        rows = np.flatnonzero(chance.random(len(taken)) < taken)
        belongs = np.array([codes[row] in drafted.truth for row in rows], bool)
        size = likely.sum() + interview.guide.probabilities.sum() + 4
        yield Outcomes(estimate.evidence()[rows], belongs, 1 / taken[rows] / size)


def fit_correction(outcomes: Outcomes) -> weights.Network:
    """Adam on the log loss. Decay draws the network to zero, which leaves the process as it is."""
    evidence, belongs, counts = outcomes
    low, high = np.quantile(evidence, [0.001, 0.999], axis=0).astype(np.float32)
    inputs, chance = scaled(evidence, low, high), np.random.default_rng(0)
    hidden = chance.normal(0, 0.15, (inputs.shape[1], _UNITS))
    layers = [hidden, np.zeros(_UNITS), np.zeros(_UNITS), np.zeros(1)]
    optimisers = [_Adam(layer, 0.01, _NETWORK_STEPS) for layer in layers]
    for rows in chance.choice(len(counts), (_NETWORK_STEPS, 1024), p=counts / counts.sum(dtype=float)):
        hidden, biases, output, bias = layers
        active = np.maximum(inputs[rows] @ hidden + biases, 0)
        errors = (belongs[rows] - expit(evidence[rows, 0] + active @ output + bias)) / len(rows)
        back = np.outer(errors, output) * (active > 0)
        slopes = inputs[rows].T @ back, back.sum(axis=0), errors @ active, errors.sum()
        for optimiser, slope in zip(optimisers, slopes, strict=True):
            optimiser.step(slope - _DECAY * optimiser.values)
    return weights.Network(
        _rounded(low),
        _rounded(high),
        list(map(_rounded, hidden)),
        _rounded(biases),
        _rounded([*output, *bias]),
    )


class _Adam:
    """Climbs, changing `values` in place. The rate falls to zero over the second half of the steps."""

    def __init__(self, values: Floats, rate: Floats | float, steps: int) -> None:
        self.values, self._rate, self._steps, self._done = values, rate, steps, 0
        self._momentum, self._spread = np.zeros((2, *values.shape))

    def step(self, slope: Floats) -> None:
        self._done += 1
        self._momentum += 0.1 * (slope - self._momentum)
        self._spread += 0.02 * (slope**2 - self._spread)
        scale = np.sqrt(self._spread / (1 - 0.98**self._done)) + 1e-8
        rate = self._rate * min(1, 2 * (1 - self._done / self._steps))
        self.values += rate * self._momentum / (1 - 0.9**self._done) / scale


def _joined(outcomes: Sequence[Outcomes]) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*outcomes, strict=True)))


def _rounded(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.3g}") for value in values]
