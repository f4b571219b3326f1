"""Learn `scoring.json` and `leaning.npy` in `drugs/statements`, and calibrate the shipped threshold.

    clinvouch drugs import DATA/drugs/openfda.jsonl.gz
    python benchmarks/drugs_train.py scores
    python benchmarks/drugs_train.py leaning DATA
    python benchmarks/drugs_train.py bound

Run `bound` again after any change to the checks, the lexicon or the scores: the bound holds only for the
pipeline that it was measured on.
"""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from cyclopts import App
from scipy.optimize import minimize
from scipy.special import expit

import clinvouch.drugs
from clinvouch.drugs import read_cases
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.bounding import DEFAULT_CONFIDENCE, DEFAULT_RISK, choose_bound, models_of
from clinvouch.drugs.statements.calibrating import certifiable_up_to
from clinvouch.drugs.statements.claims import in_words_of
from clinvouch.drugs.statements.leaning import LEANINGS, WEIGHTS_FILE, describe
from clinvouch.drugs.statements.scoring import CONFLICT_THRESHOLD, Combiner, can_support, is_relevant
from clinvouch.drugs.statements.splitting import split_claims
from clinvouch.drugs.statements.weighing import weigh

CASES = Path(__file__).parent / "cases" / "drugs_verify.csv"
TARGET = Path(clinvouch.drugs.__file__).parent / "statements" / "scoring.json"

# Each weight's sign is fixed, so that a quirk of the cases cannot make a fault count in a claim's favour.
SUPPORT = {
    +1: "entailment also_entailed similarity coverage amounts_agree",
    -1: """contradiction contradicted nearest_contradicts behind_nearest behind_best_coverage rival_coverage
        unmet_weight absent_words misattached part_of_range one_denies opposite_direction aside other_group
        joined premise_length forbids sweeping""",
}
CONFLICT = {
    +1: """contradiction nearest_contradicts similarity coverage mismatch_contradicts misattached
        opposite_direction one_denies""",
    -1: """entailment also_entailed nearest_entails behind_nearest behind_best_coverage unmet_weight
        absent_words aside other_group""",
}
FOLDS = 7
RIDGE = 12

app = App(help=__doc__, help_format="plaintext")


@app.command
def scores():
    """Fit the support and conflict scores on the train split, and cross-validate them by drug."""
    shelf, cases, claims = Shelf(None), [], []
    for case in read_cases(CASES, split="train"):
        statements = list(split_claims(case.request.text, shelf))
        labels = [drug.labels[0] for drug in statements[0].subjects if drug.labels]
        # Of a false statement with two claims, either may be true.
        if len(statements) == 1 and labels:
            readings = map(shelf.reading, labels)
            cases.append(case)
            claims.append([one for reading in readings for one in _weigh(statements[0], reading, shelf)])
    truth = np.array([case.truth for case in cases])
    fold = np.unique([case.drug for case in cases], return_inverse=True)[1] % FOLDS
    supporting = [[one.features for one in claim if can_support(one)] for claim in claims]
    # Near misses teach what not to certify. So many would make a conflict seem likelier than it is.
    every = [
        [one.features for one in claim if is_relevant(one) and not case.request.id.startswith("near-miss")]
        for case, claim in zip(cases, claims, strict=True)
    ]

    support = _cross_validated(supporting, truth == "support", fold, SUPPORT)
    conflict = _cross_validated(every, truth == "refute", fold, CONFLICT)
    for threshold in (0.5, 0.7, 0.8, 0.85, 0.9, 0.95):
        certified = (support >= threshold) & (conflict < CONFLICT_THRESHOLD)
        print(f"Certified at {threshold}:", _shares(certified, truth))
    print("Conflicting:", _shares(conflict[conflict > 0] >= CONFLICT_THRESHOLD, truth[conflict > 0]))
    fitted = {
        "support": asdict(_fit(supporting, truth == "support", SUPPORT)),
        "conflict": asdict(_fit(every, truth == "refute", CONFLICT)),
    }
    _update(version=hashlib.sha256(json.dumps(fitted).encode()).hexdigest()[:8], **fitted)


@app.command
def leaning(data: Path, /):
    """Fit the leaning of given passages on HealthVer dev and on samples of SciFact and NLI4CT train."""
    shelf, cases, sets = Shelf(None), [], []
    for name, split, step in (("healthver", "dev", 1), ("scifact", "train", 2), ("nli4ct", "train", 12)):
        sample = read_cases(data / "drugs" / "labelled" / f"{name}.jsonl.gz", split=split)[::step]
        cases += sample
        sets += [name] * len(sample)
    described = [
        describe(case.request.text, Reading(given_passages(case.request.passages)), shelf) for case in cases
    ]
    groups = [np.array(group, float) for group in zip(*described, strict=True)]
    # Each group has the same say, however many numbers are in it.
    scales = np.concatenate([np.full(group.shape[1], group.var(0).sum() ** -0.5) for group in groups])
    centre = np.hstack(groups).mean(0)
    features = np.c_[np.ones(len(cases)), (np.hstack(groups) - centre) * scales]
    truth, sets = np.array([LEANINGS.index(case.truth) for case in cases]), np.array(sets)

    fold = np.unique([case.request.text for case in cases], return_inverse=True)[1] % FOLDS
    guessed = np.zeros_like(truth)
    for held in (fold == number for number in range(FOLDS)):
        guessed[held] = (features[held] @ _ridge(features[~held], truth[~held])).argmax(1)
    for name in dict.fromkeys(sets):
        print(name, f"cross-validated by claim: {_macro_f1(guessed[sets == name], truth[sets == name]):.3f}")
    fitted = _ridge(features, truth)
    weights = fitted[1:].T * scales
    np.save(TARGET.with_name(WEIGHTS_FILE), np.c_[fitted[0] - weights @ centre, weights].astype(np.float32))


@app.command
def bound():
    """Choose the threshold on the calibration split, whose drugs are used for nothing else."""
    shelf = Shelf(None)
    cases = [case for case in read_cases(CASES, split="calibration") if not case.usable]
    scored = [
        (case, score) for case in cases if (score := certifiable_up_to(case.request.text, shelf)) is not None
    ]
    chosen = choose_bound(
        [score for _, score in scored],
        risk=DEFAULT_RISK,
        confidence=DEFAULT_CONFIDENCE,
        data=f"model-labelled, about {len({case.drug for case, _ in scored})} prescription labels",
        model=models_of(shelf.workspace),
    )
    print(f"Threshold {chosen.threshold} certifies {sum(s >= chosen.threshold for _, s in scored)}. {chosen}")
    _update(bound=asdict(chosen))


def _shares(flags, truth):
    return ", ".join(f"{label} {flags[truth == label].mean():.1%}" for label in LEANINGS)


def _weigh(statement, reading, shelf):
    return weigh(*in_words_of(reading, statement.meaning, statement.drugs, shelf), reading, shelf)


def _fit(claims, wanted, signs):
    """A claim scores as its best passage, so choosing that passage and fitting the weights take turns."""
    names = [(name, sign) for sign, listed in signs.items() for name in listed.split()]
    limits = [(None, None), *((0, None) if sign > 0 else (None, 0) for _, sign in names)]
    outcomes = np.array([outcome for outcome, claim in zip(wanted, claims, strict=True) if claim], float)
    combiner = Combiner(0, {names[0][0]: 1})
    for _ in range(3):
        best = [max(claim, key=combiner) for claim in claims if claim]
        features = np.array([[1, *(row[name] for name, _ in names)] for row in best], float)
        fitted = (
            minimize(_logistic_loss, np.zeros(len(limits)), (features, outcomes), jac=True, bounds=limits)
            .x.round(3)
            .tolist()
        )
        combiner = Combiner(
            fitted[0], {name: weight for (name, _), weight in zip(names, fitted[1:], strict=True) if weight}
        )
    return combiner


def _logistic_loss(weights, features, outcomes):
    logits, penalised = features @ weights, np.r_[0, weights[1:]]
    value = (np.logaddexp(0, logits) - outcomes * logits).sum() + penalised @ penalised / 4
    return value, features.T @ (expit(logits) - outcomes) + penalised / 2


def _cross_validated(claims, wanted, fold, signs):
    held_out = np.zeros(len(claims))
    for number in range(FOLDS):
        combiner = _fit(
            [claim for claim, own in zip(claims, fold, strict=True) if own != number],
            wanted[fold != number],
            signs,
        )
        for at in np.flatnonzero(fold == number):
            held_out[at] = max(map(combiner, claims[at]), default=0)
    return held_out


def _ridge(features, truth):
    """Least squares with the classes in balance, solved over the cases, which are fewer than features."""
    wanted = np.eye(len(LEANINGS))[truth]
    penalty = RIDGE * len(LEANINGS) * wanted.mean(0)[truth]
    return features.T @ np.linalg.solve(features @ features.T + np.diag(penalty), wanted)


def _macro_f1(guessed, truth):
    return np.mean(
        [
            2 * ((guessed == n) & (truth == n)).sum() / ((guessed == n).sum() + (truth == n).sum())
            for n in set(truth)
        ]
    )


def _update(**parts):
    merged = (json.loads(TARGET.read_text()) if TARGET.exists() else {}) | parts
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in merged.items())
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    app()
