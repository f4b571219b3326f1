"""A fitted classifier: plain numbers, and LightGBM's own text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.local.columns import Columns, Numbers
from clinvouch.patients.local.features import Features

TREE_BLOCKS = ("summary", "trajectories", "recency", "windows")
_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True, slots=True)
class Classifier:
    columns: dict[str, Columns]
    weights: dict[str, Numbers]
    """For each block, a row for each column and a column for each class."""
    intercept: Numbers
    trees: str
    """Empty for a linear model."""
    tree_weight: float
    gain: Numbers
    cost: Numbers

    def is_whole(self, classes: int) -> bool:
        """Whether its parts fit each other, as those of an edited or damaged file may not."""
        if self.weights.keys() != self.columns.keys() or self.trees[:5] not in ("", "tree\n"):
            return False
        shapes: list[tuple[NDArray[Any], tuple[int, ...]]] = [
            (each, (classes,)) for each in (self.intercept, self.gain, self.cost)
        ]
        for name, own in self.columns.items():
            shapes += [
                (each, (own.keys.size,)) for each in (own.keys, own.low, own.high, own.centre, own.scale)
            ]
            shapes.append((self.weights[name], (own.keys.size, classes)))
        return all(each.shape == shape and (np.abs(each) < _LARGEST).all() for each, shape in shapes)

    def probabilities(self, rows: Sequence[Features]) -> NDArray[np.float64]:
        logits = np.tile(self.intercept, (len(rows), 1))
        for name, columns in self.columns.items():
            logits += columns.scaled([row[name] for row in rows]) @ self.weights[name]
        if self.trees:
            logits += self._from_trees(rows, raw_score=True)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def decide(self, probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
        """The class that serves macro F1 best, which need not be the likeliest."""
        return np.asarray((probabilities * self.gain - self.cost).argmax(axis=-1))

    def contributions(self, row: Features, contrast: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """How far each column moved a weighted sum of the logits from that of an average patient."""
        moved = {
            name: columns.scaled([row[name]])[0] * (self.weights[name] @ contrast)
            for name, columns in self.columns.items()
        }
        if self.trees:
            shapley = contrast @ self._from_trees([row], pred_contrib=True).reshape(len(contrast), -1)
            for name in filter(moved.__contains__, TREE_BLOCKS):
                own, shapley = np.split(shapley, [len(moved[name])])
                moved[name] += own
        return moved

    def _from_trees(self, rows: Sequence[Features], **kind: bool) -> NDArray[np.float64]:
        inputs = tree_inputs(self.columns, rows)
        return self.tree_weight * tree_outputs(_booster(self.trees), inputs, **kind)


def tree_outputs(booster: Any, inputs: NDArray[np.float32], **options: object) -> NDArray[np.float64]:
    """Each row's outputs for each class in turn. Trees for two classes give only the second's."""
    outputs = booster.predict(inputs, num_threads=1, **options).reshape(len(inputs), -1)
    return np.asarray(outputs if booster.num_model_per_iteration() > 1 else np.hstack([0 * outputs, outputs]))


def tree_inputs(columns: Mapping[str, Columns], rows: Sequence[Features]) -> NDArray[np.float32]:
    return np.hstack(
        [columns[name].raw([row[name] for row in rows]) for name in TREE_BLOCKS if name in columns]
    )


@lru_cache(maxsize=16)
def _booster(text: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text)
