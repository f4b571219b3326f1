"""Fitting a classifier: ridge regression, lasso regression and boosted trees, blended and calibrated.

The ridge's penalties, the number of trees, the blend and the decision rule are chosen by cross-validation
by patient inside the training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from clinvouch.patients.local.classifier import TREE_BLOCKS, Classifier, tree_inputs, tree_outputs
from clinvouch.patients.local.columns import Columns
from clinvouch.patients.local.features import Features
from clinvouch.patients.local.folds import Split, split_by_subject
from clinvouch.patients.local.lasso import fit_lasso

Matrix = NDArray[np.float64]
Classes = NDArray[np.int64]

_INNER_FOLDS = 4
_COMPONENTS = {"counts": 256, "vectors": 256}
_USUAL_COMPONENTS = 32
# A wide block is scaled to the variance of this many columns of the summary, so that one grid suits both.
_BLOCK_VARIANCE = 16
_PENALTIES = (3.0, 30.0, 300.0)
# The ridge takes these only if they are all that there is. The lasso does better among so many columns.
_WIDE_BLOCKS = {"windows", "counts"}
_LASSO_BLOCKS = (*TREE_BLOCKS, "counts")
# A column must be more telling to enter the lasso if its own spread is less than this: rare codes,
# and the summary's facts, which mostly repeat each other.
_USUAL_SPREAD = {"summary": 2.0, "recency": 0.5, "counts": 0.5}
_MOST_ROUNDS, _PATIENCE = 1000, 40
# Fewer patients than this cannot say which of thousands of codes matter, or which member to trust.
_LARGE_COHORT = 500
_PULL_TO_THE_MEAN = {"small": 200.0, "alone": 10.0, "large": 0.3}
_TREES = {
    "learning_rate": 0.05,
    "num_leaves": 8,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.1,
    "extra_trees": True,
    "max_bin": 31,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass(frozen=True, slots=True)
class _Linear:
    weights: dict[str, Matrix]
    intercept: Matrix
    held_out: Matrix
    """Each training row's logits, from the inner fold that left it out."""


def fit_classifier(
    rows: Sequence[Features], classes: Classes, subjects: NDArray[np.int64], count: int
) -> Classifier:
    """`count` is the number of classes in the task, which the rows may not all have."""
    columns = {name: Columns.learn(name, [row[name] for row in rows], subjects) for name in rows[0]}
    columns = {name: each for name, each in columns.items() if len(each.keys)}
    splits = _splits(subjects, classes)
    tables = {name: each.scaled([row[name] for row in rows]) for name, each in columns.items()}
    narrow = {name: table for name, table in tables.items() if name not in _WIDE_BLOCKS}
    linear = [_fit_ridge(narrow or tables, classes, count, splits)]
    has_trees = bool(splits and columns.keys() & TREE_BLOCKS)
    is_large = len(np.unique(subjects)) >= _LARGE_COHORT
    if has_trees and is_large:
        linear.append(
            _fit_lasso({n: tables[n] for n in _LASSO_BLOCKS if n in tables}, classes, count, splits)
        )
    members, trees = [each.held_out for each in linear], ""
    if has_trees:
        trees, held_out = _fit_trees(tree_inputs(columns, rows), classes, count, splits)
        members.append(held_out)
    blend, offset = _choose_blend(members, classes, is_large) if splits else (np.ones(1), np.zeros(count))
    probabilities = softmax(np.tensordot(blend, members, 1) + offset, axis=1)
    weights = {name: np.zeros((len(each.keys), count)) for name, each in columns.items()}
    for share, member in zip(blend, linear, strict=False):
        offset = offset + share * member.intercept
        for name, own in member.weights.items():
            weights[name] += share * own
    return Classifier(
        columns,
        weights,
        offset,
        trees if blend[-1] else "",
        float(blend[-1]),
        *(_fit_decisions(probabilities) if splits else (np.ones(count), np.zeros(count))),
    )


def _splits(subjects: NDArray[np.int64], classes: Classes) -> list[Split]:
    """None when some inner fold would have to learn from one class: then the defaults stand."""
    splits = split_by_subject(subjects, classes, _INNER_FOLDS)
    return splits if all(len(np.unique(classes[train])) > 1 for train, _ in splits) else []


def _fit_ridge(tables: dict[str, Matrix], classes: Classes, count: int, splits: list[Split]) -> _Linear:
    bases = {name: _basis(name, table) for name, table in tables.items()}
    inputs = np.hstack([*(tables[name] @ basis for name, basis in bases.items()), np.ones((len(classes), 1))])
    block_of = np.repeat(list(bases), [basis.shape[1] for basis in bases.values()])

    def penalty(summary: float, others: float) -> Matrix:
        # The intercept's small penalty keeps a class with no examples possible.
        return np.append(np.where(block_of == "summary", summary, others), [0.1])

    def cross_validated(penalties: Matrix) -> Matrix:
        logits = np.zeros((len(classes), count))
        for train, test in splits:
            logits[test] = inputs[test] @ _softmax_regression(inputs[train], classes[train], count, penalties)
        return logits

    grid = product(_PENALTIES, _PENALTIES) if splits else [(_PENALTIES[0], _PENALTIES[0])]
    candidates = np.unique([penalty(*pair) for pair in grid], axis=0)
    best, held_out = min(
        ((p, cross_validated(p)) for p in candidates), key=lambda pair: _loss_and_slope(pair[1], classes)[0]
    )
    fitted = _softmax_regression(inputs, classes, count, best)
    return _Linear(
        {name: basis @ fitted[:-1][block_of == name] for name, basis in bases.items()}, fitted[-1], held_out
    )


def _fit_lasso(tables: dict[str, Matrix], classes: Classes, count: int, splits: list[Split]) -> _Linear:
    spreads = [np.full(table.shape[1], _USUAL_SPREAD.get(name, 1)) for name, table in tables.items()]
    spread = np.concatenate([*spreads, [1]], dtype=np.float32)
    inputs = np.hstack([*tables.values(), np.ones((len(classes), 1))], dtype=np.float32) / spread
    held_out = np.zeros((len(classes), count))
    for train, test in splits:
        held_out[test] = inputs[test] @ fit_lasso(inputs[train], classes[train], count)
    fitted = fit_lasso(inputs, classes, count)
    ends = np.cumsum([table.shape[1] for table in tables.values()])
    *by_block, intercept = np.split((fitted / spread[:, None]).astype(float), ends)
    return _Linear(dict(zip(tables, by_block, strict=True)), intercept[0], held_out)


def _basis(name: str, table: Matrix) -> Matrix:
    """The leading principal directions of a wide block. The penalty would silence the rest anyway.

    scikit-learn's PCA takes half as long again on 3,000 rows, and importing it adds 0.8 s to a training.
    """
    if name == "summary":
        return np.eye(table.shape[1])
    wide = table.shape[1] > len(table)
    gram = table @ table.T if wide else table.T @ table
    kept = min(_COMPONENTS.get(name, _USUAL_COMPONENTS), len(gram))
    squares, directions = eigh(gram, subset_by_index=(len(gram) - kept, len(gram) - 1))
    real = squares > 1e-9
    directions = table.T @ directions[:, real] / np.sqrt(squares[real]) if wide else directions[:, real]
    return np.asarray(directions * np.sqrt(_BLOCK_VARIANCE * len(table) / max(squares.sum(), 1e-9)))


def _loss_and_slope(logits: Matrix, classes: Classes) -> tuple[float, Matrix]:
    logs, own = log_softmax(logits, axis=1), (np.arange(len(classes)), classes)
    slope = np.exp(logs)
    slope[own] -= 1
    return float(-logs[own].sum()), slope


def _softmax_regression(inputs: Matrix, classes: Classes, count: int, penalties: Matrix) -> Matrix:
    """scikit-learn's is as quick for two classes, but takes five times as long for four on 3,000 rows, and
    gives no probability to a class that the rows lack."""
    # Solving in whitened coordinates takes a fraction of the steps.
    curvatures, axes = eigh(inputs.T @ inputs / (2 * count) + np.diag(penalties))
    whiten = axes / np.sqrt(curvatures)

    def objective(flat: Matrix) -> tuple[float, Matrix]:
        weights = whiten @ flat.reshape(-1, count)
        loss, slope = _loss_and_slope(inputs @ weights, classes)
        pull = penalties[:, None] * weights
        return loss + float((pull * weights).sum()) / 2, (whiten.T @ (inputs.T @ slope + pull)).ravel()

    start = np.zeros(inputs.shape[1] * count)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    return np.asarray(whiten @ found.x.reshape(-1, count))


def _fit_trees(inputs: NDArray[Any], classes: Classes, count: int, splits: list[Split]) -> tuple[str, Matrix]:
    import lightgbm

    objective = {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}
    # More rows bear more trees, each of which should then be more cautious.
    settings = _TREES | objective | {"lambda_l2": len(classes) ** 0.5 / 3}
    data = lightgbm.Dataset(inputs, classes, params=settings | {"feature_pre_filter": False})
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    trial: Any = lightgbm.cv(settings, data, _MOST_ROUNDS, splits, callbacks=[stop], return_cvbooster=True)
    rounds = max(trial["cvbooster"].best_iteration, 1)
    held_out = np.zeros((len(classes), count))
    for booster, (_, test) in zip(trial["cvbooster"].boosters, splits, strict=True):
        held_out[test] = tree_outputs(booster, inputs[test], num_iteration=rounds, raw_score=True)
    # The last fit has more rows than the inner ones, and bears more rounds in proportion.
    return lightgbm.train(
        settings, data, rounds * len(splits) // (len(splits) - 1)
    ).model_to_string(), held_out


def _choose_blend(members: list[Matrix], classes: Classes, is_large: bool) -> tuple[Matrix, Matrix]:
    """In a large cohort one member stands alone, unless the others earn their place by Akaike's criterion."""
    if len(members) == 1 or not is_large:
        return _fit_blend(members, classes, _PULL_TO_THE_MEAN["alone" if len(members) == 1 else "small"])
    choices = [_fit_blend(members, classes, _PULL_TO_THE_MEAN["large"])]
    for only, member in zip(np.eye(len(members)), members, strict=True):
        weight, offset = _fit_blend([member], classes, _PULL_TO_THE_MEAN["large"])
        choices.append((only * weight, offset))

    def criterion(choice: tuple[Matrix, Matrix]) -> float:
        loss, _ = _loss_and_slope(np.tensordot(choice[0], members, 1) + choice[1], classes)
        return loss + int(np.count_nonzero(choice[0]))

    return min(choices, key=criterion)


def _fit_blend(members: list[Matrix], classes: Classes, pull: float) -> tuple[Matrix, Matrix]:
    """A weight for each member's logits and an offset for each class, drawn towards the plain mean."""
    size, count = len(members), members[0].shape[1]
    prior = np.concatenate([np.full(size, 1 / size), np.zeros(count)])

    def objective(both: Matrix) -> tuple[float, Matrix]:
        loss, slope = _loss_and_slope(np.tensordot(both[:size], members, 1) + both[size:], classes)
        gradient = np.concatenate([[(member * slope).sum() for member in members], slope.sum(axis=0)])
        gap = both - prior
        return loss + pull * float((gap**2).sum()) / 2, gradient + pull * gap

    bounds = [(0, None)] * size + [(None, None)] * count
    both = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return both[:size], both[size:]


def _fit_decisions(probabilities: Matrix) -> tuple[Matrix, Matrix]:
    """The gain and cost of naming each class under which expected macro F1 is highest.

    Naming class k once more changes its F1 by (2 p - F1) / (its true count + its predicted count). That
    depends on the other decisions, so it is iterated to a fixed point.
    """
    count = probabilities.shape[1]
    named = np.eye(count)[probabilities.argmax(axis=1)]
    for step in range(2, 40):
        total = probabilities.sum(axis=0) + named.sum(axis=0) + 1
        gain, cost = 2 / total, 2 * (named * probabilities).sum(axis=0) / total**2
        named += (np.eye(count)[(probabilities * gain - cost).argmax(axis=1)] - named) * 2 / (step + 1)
    return gain, cost
