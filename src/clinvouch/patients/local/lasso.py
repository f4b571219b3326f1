"""Softmax regression with an L1 penalty, which finds the few codes that matter among thousands."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Table = NDArray[np.float32]

_MOST_COLUMNS = 600
_STEPS = 150
# A z-score: a column stays out until its correlation with the errors is this significant. Choosing it by
# cross-validation did no better on large cohorts, and worse on small ones.
_STRENGTH = 1.1


def fit_lasso(inputs: Table, classes: NDArray[np.int64], count: int) -> Table:
    """A weight for each column and class. The last column is all ones, and the rest are standardised."""
    wanted = np.eye(count, dtype=np.float32)[classes]
    shares = (wanted.sum(axis=0) + 0.5) / (len(classes) + count / 2)
    noise = np.sqrt(len(classes) * shares * (1 - shares))
    # A column that is far from significant at the start seldom enters later, and each step reads them all.
    relevance = np.abs(inputs[:, :-1].T @ (wanted - shares) / noise).max(axis=1)
    kept = np.append(np.argsort(-relevance, kind="stable")[:_MOST_COLUMNS], [inputs.shape[1] - 1])
    table = np.ascontiguousarray(inputs[:, kept])
    step = 2 / _largest_eigenvalue(table)
    weights = np.zeros((len(kept), count), np.float32)
    weights[-1] = np.log(shares)
    shrinkage = np.outer(kept < inputs.shape[1] - 1, _STRENGTH * step * noise).astype(np.float32)
    ahead = weights
    # Proximal gradient descent with momentum (FISTA), which SciPy does not have.
    for number in range(_STEPS):
        moved = ahead - step * (table.T @ (softmax(table @ ahead, axis=1) - wanted))
        shrunk = moved - np.clip(moved, -shrinkage, shrinkage)
        weights, ahead = shrunk, shrunk + number / (number + 3) * (shrunk - weights)
    whole = np.zeros((inputs.shape[1], count), np.float32)
    whole[kept] = weights
    return whole


def _largest_eigenvalue(table: Table) -> float:
    direction = np.ones(table.shape[1], np.float32)
    for _ in range(10):
        direction = table.T @ (table @ (direction / np.linalg.norm(direction)))
    return max(float(np.linalg.norm(direction)), len(table))
