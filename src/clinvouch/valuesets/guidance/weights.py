"""The numbers that were fitted to published value sets, by `training/guidance.py`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

SHIPPED = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Network:
    """One hidden layer, over inputs that are scaled from the range between `low` and `high`."""

    low: list[float]
    high: list[float]
    hidden: list[list[float]]
    biases: list[float]
    output: list[float]
    """The last is the bias."""


@dataclass(frozen=True)
class Weights:
    distance: dict[str, float]
    """By aspect in which two codes can differ."""
    mean: list[float]
    """Of a code's `mean_inputs`."""
    own: float
    """The share of a score's variance that no other code shares."""
    growth: list[float]
    """Of the evidence for a code outside the pool."""
    correction: Network | None = None
    """None while it is being fitted."""


@cache
def shipped_weights() -> Weights:
    fields = orjson.loads(SHIPPED.read_bytes())
    network = fields.pop("correction", None)
    return Weights(**fields, correction=network and Network(**network))
