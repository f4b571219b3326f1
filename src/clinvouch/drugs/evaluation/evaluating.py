"""Scoring the product, its baselines and its controls on labelled cases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clinvouch.drugs.evaluation import baselines
from clinvouch.drugs.evaluation.baselines import EmptyLabels, Guess, ShuffledLabels
from clinvouch.drugs.evaluation.cases import Case
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.requests import Job, answer_all, answer_one
from clinvouch.drugs.results import Action, Answer, Status, action_for
from clinvouch.workspace import Workspace, track

if TYPE_CHECKING:
    from clinvouch.llm import Client

Method = Callable[[Case, Labels], Guess]

_VERDICTS = {Action.FULL: "support", Action.CONFLICT: "refute"}


@dataclass(frozen=True, slots=True)
class Evaluation:
    job: Job
    method: str
    cases: int
    metrics: dict[str, float]
    """NaN where no case bears on a metric."""
    curve: tuple[tuple[float, float], ...]
    """(coverage, risk) as the threshold falls: the share of cases passed, and of those unusable."""


def evaluate(
    cases: Sequence[Case],
    *,
    compare: bool = True,
    llm: "Client | None" = None,
    workspace: Workspace | None = None,
) -> Iterator[Evaluation]:
    """The product's figures for each job among `cases`; with `compare`, the baselines' and controls' too."""
    labels = Labels(workspace)
    for job in dict.fromkeys(case.job for case in cases):
        own = [case for case in cases if case.job == job]
        requests = list(dict.fromkeys(case.request for case in own))
        answers = answer_all(job, requests, llm=llm, workspace=labels.workspace)
        answered = dict(track(answers, "clinvouch", len(requests)))
        # While some wait for a batch, a figure on the rest would mislead.
        if len(answered) == len(requests):
            guesses = [_guess(answered[case.request], case) for case in own]
            yield _score(f"clinvouch with {llm.config.model}" if llm else "clinvouch", own, guesses)
        for name, method in _comparisons(own, labels).items() if compare else ():
            yield _score(name, own, [method(case, labels) for case in track(own, name)])


def _comparisons(cases: Sequence[Case], labels: Labels) -> dict[str, Method]:
    methods: dict[str, Method] = {
        "cues and thresholds (published)": baselines.cues_and_thresholds,
        "fixed thresholds": baselines.fixed_thresholds,
        "answer or abstain": baselines.answer_or_abstain,
    }
    if cases[0].job == "ask":
        methods["majority by intent"] = baselines.majority(cases, lambda case: case.intent)
        methods["majority by source"] = baselines.majority(cases, lambda case: case.drug)
    else:
        methods["NLI scores"] = baselines.plain_nli
    if not any(case.request.passages for case in cases):
        methods["shuffled evidence"] = partial(_on, ShuffledLabels(labels, cases, renamed=False))
        methods["shuffled and renamed"] = partial(_on, ShuffledLabels(labels, cases, renamed=True))
        methods["empty evidence"] = partial(_on, EmptyLabels(labels.workspace))
    return methods


def _on(control: Labels, case: Case, _: Labels) -> Guess:
    return _guess(answer_one(case.job, control, None, case.request), case)


def _guess(answer: Answer, case: Case) -> Guess:
    if case.claim:
        held = tuple(claim for claim in answer.claims if case.is_about(claim.start or 0, claim.end or 0))
        answer = replace(answer, claims=held, action=action_for(held))
    quotes = [*(quote for claim in answer.claims for quote in claim.evidence), *answer.warnings]
    confidence = (
        min(0 if claim.status is Status.CONFLICTING else claim.scores.support for claim in answer.claims)
        if answer.claims
        else 0.0
    )
    return Guess(answer.action, confidence, tuple(quote.quote for quote in quotes), answer.leaning)


def _score(method: str, cases: Sequence[Case], guesses: Sequence[Guess]) -> Evaluation:
    job = cases[0].job
    truth, usable = np.array([case.truth for case in cases]), np.array([case.usable for case in cases])
    actions = np.array([guess.action for guess in guesses])
    full = actions == Action.FULL
    if job == "ask":
        expressed = full | (actions == Action.PARTIAL)
        metrics = {"action_accuracy": _share(actions == truth), "false_full": _share(full[~usable])}
    else:
        expressed = full
        verdicts = np.array([guess.leaning or _VERDICTS.get(guess.action, "neutral") for guess in guesses])
        metrics = {
            "true_certified": _share(full[usable]),
            "false_certified": _share(full[~usable]),
            "false_flagged": _share(actions[truth == "refute"] == Action.CONFLICT),
            "true_flagged": _share(actions[usable] == Action.CONFLICT),
            "accuracy": _share(verdicts == truth),
            "macro_f1": float(
                np.mean([_f1(verdicts == label, truth == label) for label in sorted(set(truth))])
            ),
        }
    held = [
        any(_ink(case.quote) in _ink(quote) for quote in guess.quotes)
        for case, guess in zip(cases, guesses, strict=True)
        if case.quote
    ]
    metrics |= {
        "fragment_found": _share(np.array(held, bool)),
        "uccr": _share(~usable[expressed]) if expressed.any() else 0.0,
        "pau": _share(expressed[usable]),
        "pau_precision": _share(usable[expressed]),
        "pau_f1": _f1(expressed, usable),
    }
    return Evaluation(
        job, method, len(cases), metrics, _curve(np.array([g.confidence for g in guesses]), usable)
    )


def _curve(confidence: NDArray[np.float64], usable: NDArray[np.bool_]) -> tuple[tuple[float, float], ...]:
    passing = (
        confidence >= threshold for threshold in np.unique(confidence[confidence > 0].round(3))[::-1] - 5e-4
    )
    return tuple((_share(passed), _share(~usable[passed])) for passed in passing)


def _share(flags: NDArray[np.bool_]) -> float:
    return float(flags.mean()) if len(flags) else float("nan")


def _f1(predicted: NDArray[np.bool_], actual: NDArray[np.bool_]) -> float:
    return float(2 * (predicted & actual).sum() / max(1, predicted.sum() + actual.sum()))


def _ink(text: str) -> str:
    return "".join(text.lower().split())
