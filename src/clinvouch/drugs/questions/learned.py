"""The linear models that rank passages and weigh findings. `benchmarks/drugs_ask_train.py` fits them."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

Features = dict[str, float]
WEIGHTS_FILE = "learned.json"


@cache
def weights() -> dict[str, Any]:
    return dict(json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")))


def chances(choices: Iterable[Features], model: Mapping[str, float]) -> list[float]:
    """How likely each of some choices is to be the right one."""
    scores = [sum(model.get(name, 0) * value for name, value in choice.items()) for choice in choices]
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    return [own / sum(odds) for own in odds]
