"""The papers' selector: a cross-encoder that reads the request and one display at a time."""

from functools import cache, partial

from clinvouch.search.model_files import pytorch_model
from clinvouch.valuesets.index.arrays import Floats, Rows, logistic
from clinvouch.valuesets.ranking.search import Search

_load = cache(partial(pytorch_model, "CrossEncoder"))


def cross_encode(model: str, search: Search, rows: Rows) -> Floats:
    """The model's own probabilities, which nothing here has calibrated."""
    pairs = [(search.request.title, display) for display in search.catalog.displays.take(rows)]
    odds = (
        _load(model).predict(pairs, activation_fn=lambda odds: odds, show_progress_bar=False) if pairs else []
    )
    return logistic(odds)
