"""The weights of `drugs verify`, and its bound on error.

    python -m training.drugs scores DATA WORK
    python -m training.drugs leaning DATA WORK
    python -m training.drugs bound DATA WORK

After a change to how labels or claims are read or compared, a test fails until `scores` and `bound` are run.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from cyclopts import App
from scipy.optimize import minimize
from scipy.special import expit

from clinvouch import drugs
from clinvouch.drugs.comparing import paraphrase
from clinvouch.drugs.comparing.proof import compare
from clinvouch.drugs.evaluation.calibrating import bound_for
from clinvouch.drugs.fingerprints import JUDGING, fingerprint
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.results import Status
from clinvouch.drugs.statements import leaning as leanings
from clinvouch.drugs.statements.bounding import DEFAULT_CONFIDENCE, DEFAULT_RISK
from clinvouch.drugs.statements.context import read_statements
from clinvouch.drugs.statements.verifier import Verifier
from clinvouch.workspace import Workspace

CASES = [
    Path(__file__).parents[1] / "benchmarks" / "cases" / f"drugs_{name}.csv" for name in ("verify", "answers")
]
TARGET = Path(paraphrase.__file__).with_name(paraphrase.WEIGHTS_FILE)

# Each weight's sign is fixed, so that a quirk of the cases cannot make a fault count in a claim's favour.
SUPPORT = {
    +1: """entailment, entailment odds, word for word, coverage, nothing uncovered, backed, same,
    in its place, matter""",
    -1: """contradiction, contradiction odds, uncovered, heaviest uncovered, rare word uncovered,
    clinical word uncovered, label's word uncovered, modifier uncovered, order not shown, joined, loose,
    shown elsewhere, parts differ, one of several doses, doubtful, proviso, order, direction,
    numbers left out, nearer opposer, behind the nearest, only the claim forbids, only the passage forbids,
    denials differ, from a study, use from elsewhere, for another use, about another drug""",
}
CONFLICT = {
    +1: """contradiction, contradiction odds, coverage, nothing uncovered, contrary number, contrary group,
    contrary word, matter, backed, only the claim forbids, only the passage forbids, denials differ,
    in its place, doubtful""",
    -1: """entailment, entailment odds, word for word, uncovered, heaviest uncovered, rare word uncovered,
    clinical word uncovered, missing, nearer supporter, behind the nearest, from a study, for another use,
    about another drug, joined""",
}
TRUE_FLAGGED = 0.012
"""The share of true statements that the conflict score may flag, in cross-validation."""
FOLDS = 7
RIDGE = 12

app = App(help=__doc__, help_format="plaintext")


@dataclass
class Example:
    """For each part of a statement, the features of each passage that was judged."""

    case: drugs.Case
    supporting: list[list[dict[str, float]]]
    every: list[dict[str, float]]


def rebuild(data: Path, work: Path) -> None:
    for step in (scores, leaning, bound):
        step(data, work)


@app.command
def scores(data: Path, work: Path, /) -> None:
    """Fit the support and conflict scores on the train split, and cross-validate them by drug."""
    labels = _labels(data, work)
    examples = [example for case in _cases("train") if (example := _example(case, labels))]
    truth = np.array([example.case.truth for example in examples])
    fold = np.unique([example.case.drug for example in examples], return_inverse=True)[1] % FOLDS
    supporting, every = [e.supporting for e in examples], [[e.every] for e in examples]

    support = _cross_validated(supporting, truth == "support", fold, SUPPORT)
    conflict = _cross_validated(every, truth == "refute", fold, CONFLICT)
    conflict[support >= 0.5] = 0
    threshold = round(max(0.5, float(np.quantile(conflict[truth == "support"], 1 - TRUE_FLAGGED))), 3)
    for least in (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95):
        print(f"Certified at {least}:", _shares(support >= least, truth))
    print(f"Conflicting at {threshold}:", _shares(conflict >= threshold, truth))
    fitted = {
        "support": _fit(supporting, truth == "support", SUPPORT),
        "conflict": _fit(every, truth == "refute", CONFLICT),
        "conflict threshold": threshold,
    }
    sources = made_from()
    method = hashlib.sha256(json.dumps([fitted, sources]).encode()).hexdigest()[:8]
    _update(method=method, sources=sources, **fitted)


@app.command
def leaning(data: Path, work: Path, /) -> None:
    """Fit the leaning of given passages on HealthVer dev and on samples of SciFact and NLI4CT train."""
    labels, cases = _labels(data, work), []
    for name, split, step in (("healthver", "dev", 1), ("scifact", "train", 2), ("nli4ct", "train", 12)):
        cases += drugs.read_cases(data / "drugs" / "labelled" / f"{name}.jsonl.gz", split=split)[::step]
    given = (Label(given_passages(case.request.passages), labels.names, frozenset()) for case in cases)
    described = [
        leanings.describe(c.request.text, label, labels) for c, label in zip(cases, given, strict=True)
    ]
    groups = [np.array(group, float) for group in zip(*described, strict=True)]
    # Each group has the same say, however many numbers are in it.
    scales = np.concatenate([np.full(group.shape[1], group.var(0).sum() ** -0.5) for group in groups])
    centre = np.hstack(groups).mean(0)
    features = np.c_[np.ones(len(cases)), (np.hstack(groups) - centre) * scales]
    fitted = _ridge(features, np.array([leanings.LEANINGS.index(case.truth) for case in cases]))
    weights = fitted[1:].T * scales
    target = Path(leanings.__file__).with_name(leanings.WEIGHTS_FILE)
    np.save(target, np.c_[fitted[0] - weights @ centre, weights].astype(np.float32))


@app.command
def bound(data: Path, work: Path, /) -> None:
    """Choose the threshold on errors planted in whole answers, about drugs on which nothing is fitted."""
    cases = drugs.read_cases(CASES[1], split="calibration")
    described = f"model-labelled errors in whole answers about {len({case.drug for case in cases})} drugs"
    chosen = bound_for(
        cases, _labels(data, work), data=described, risk=DEFAULT_RISK, confidence=DEFAULT_CONFIDENCE
    )
    print(f"Threshold {chosen.threshold}. {chosen}")
    _update(bound=asdict(chosen))


def made_from() -> dict[str, str]:
    """Digests of the code and the cases that the weights and the bound rest on."""
    cases = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in CASES)
    return {"code": fingerprint(JUDGING), "cases": hashlib.sha256(cases).hexdigest()[:16]}


def _labels(data: Path, work: Path) -> Labels:
    workspace = Workspace(work)
    if not drugs.list_documents(workspace=workspace):
        drugs.import_documents(
            [data / "drugs" / "openfda.jsonl.gz", data / "drugs" / "spl"], workspace=workspace
        )
    return Labels(workspace)


def _cases(split: str) -> list[drugs.Case]:
    return [case for path in CASES for case in drugs.read_cases(path, split=split)]


def _example(case: drugs.Case, labels: Labels) -> Example | None:
    """None where the typed facts decide, since the weights then have no say."""
    example, verifier = Example(case, [], []), Verifier(labels, 1)
    statements = (
        each for each in read_statements(case.request.text, labels) if case.is_about(each.start, each.end)
    )
    for claim, context, label in (part for statement in statements for part in verifier.parts(statement)):
        comparison = compare(claim, context, label)
        if comparison.ruling and comparison.ruling.status is not Status.CERTIFIED:
            return None
        judged = [
            (each, paraphrase.describe(each, comparison.candidates, labels.nli))
            for each in comparison.to_judge()
        ]
        if not comparison.ruling:
            example.supporting.append(
                [row for each, row in judged if each.can_support and not comparison.reservation]
            )
            example.every += [row for _, row in judged]
    return example if example.supporting else None


def _shares(flags, truth):
    return ", ".join(f"{label} {flags[truth == label].mean():.1%}" for label in leanings.LEANINGS)


def _logit(weights, row):
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in row.items())


def _deciding(weights, parts):
    """A part scores as its best passage, and a statement as its worst part."""
    best = (max(rows, key=lambda row: _logit(weights, row)) for rows in parts)
    return min(best, key=lambda row: _logit(weights, row))


def _fit(statements, wanted, signs):
    """Choosing the passage that decides each statement, and fitting the weights, take turns."""
    names = [(name.strip(), sign) for sign, listed in signs.items() for name in listed.split(",")]
    limits = [(None, None), *((0, None) if sign > 0 else (None, 0) for _, sign in names)]
    kept = [(parts, outcome) for parts, outcome in zip(statements, wanted, strict=True) if all(parts)]
    outcomes = np.array([outcome for _, outcome in kept], float)
    weights = {"bias": 0, names[0][0]: 1, "coverage": 1}
    for _ in range(4):
        rows = [_deciding(weights, parts) for parts, _ in kept]
        features = np.array([[1, *(row.get(name, 0) for name, _ in names)] for row in rows], float)
        fitted = minimize(
            _loss, np.zeros(len(limits)), (features, outcomes), jac=True, bounds=limits
        ).x.round(3)
        weights = dict(zip(["bias", *(name for name, _ in names)], fitted.tolist(), strict=True))
    return {name: weight for name, weight in weights.items() if weight or name == "bias"}


def _loss(weights, features, outcomes):
    logits, penalised = features @ weights, np.r_[0, weights[1:]]
    value = (np.logaddexp(0, logits) - outcomes * logits).sum() + penalised @ penalised / 4
    return value, features.T @ (expit(logits) - outcomes) + penalised / 2


def _cross_validated(statements, wanted, fold, signs):
    held_out = np.zeros(len(statements))
    for number in range(FOLDS):
        weights = _fit(
            [s for s, own in zip(statements, fold, strict=True) if own != number],
            wanted[fold != number],
            signs,
        )
        for at in (at for at in np.flatnonzero(fold == number) if all(statements[at])):
            held_out[at] = expit(_logit(weights, _deciding(weights, statements[at])))
    return held_out


def _ridge(features, truth):
    """Least squares with the classes in balance, solved over the cases, which are fewer than features."""
    wanted = np.eye(len(leanings.LEANINGS))[truth]
    penalty = RIDGE * len(leanings.LEANINGS) * wanted.mean(0)[truth]
    return features.T @ np.linalg.solve(features @ features.T + np.diag(penalty), wanted)


def _update(**parts):
    TARGET.write_text(json.dumps(json.loads(TARGET.read_text()) | parts, indent=2) + "\n")
    paraphrase.shipped.cache_clear()


if __name__ == "__main__":
    app()
