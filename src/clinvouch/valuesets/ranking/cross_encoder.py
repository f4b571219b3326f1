"""The papers' selector: a cross-encoder that reads the request and one display at a time."""

from functools import cache
from typing import Any

from clinvouch.errors import NotFoundError
from clinvouch.valuesets.index.arrays import Floats, Rows, logistic
from clinvouch.valuesets.ranking.subject import Subject


def cross_encode(model: str, subject: Subject, rows: Rows) -> Floats:
    """The model's own probabilities, which nothing here has calibrated."""
    pairs = [(subject.request.title, display) for display in subject.catalog.displays.take(rows)]
    odds = (
        _load(model).predict(pairs, activation_fn=lambda odds: odds, show_progress_bar=False) if pairs else []
    )
    return logistic(odds)


@cache
def _load(model: str) -> Any:
    try:
        from sentence_transformers import CrossEncoder
    except ImportError as error:
        raise NotFoundError(
            "The cross-encoder selector needs the `transformers` extra. Install it."
        ) from error
    try:
        return CrossEncoder(model)
    except (OSError, ValueError) as error:
        raise NotFoundError(f"Could not load {model}. Check its name, or name a local folder.") from error
