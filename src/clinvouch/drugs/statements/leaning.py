"""Which way passages from the literature point, where the wording is too loose to certify anything."""

from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clinvouch.drugs.labels import Label, Labels
from clinvouch.text.lexicon import term_set
from clinvouch.text.sentences import LONGEST
from clinvouch.workspace.settings import DEFAULT_EMBEDDER, DEFAULT_NLI_MODEL

Leaning = Literal["support", "refute", "neutral"]
LEANINGS: tuple[Leaning, ...] = ("support", "refute", "neutral")
WEIGHTS_FILE = "leaning.npy"
"""For each leaning, a bias and a weight for each number of `describe`. See `training/drugs.py`."""


def lean(text: str, given: Label, labels: Labels) -> Leaning | None:
    """None for a text longer than a sentence, or with other models than those the weights were fitted on."""
    settings = labels.workspace.settings
    if len(text) > LONGEST or (settings.nli_model, settings.embedder) != (
        DEFAULT_NLI_MODEL,
        DEFAULT_EMBEDDER,
    ):
        return None
    if not given.passages:
        return "neutral"
    return LEANINGS[int(np.argmax(_weights() @ np.concatenate([[1], *describe(text, given, labels)])))]


def describe(text: str, given: Label, labels: Labels) -> list[NDArray[np.float32]]:
    """What the two models make of `text` and its nearest passages read together, as groups of numbers."""
    scores = given.search(term_set(text))
    nearest = [given.passages[n] for n in sorted(range(len(given.passages)), key=lambda n: -scores.get(n, 0))]
    lengths = accumulate(len(passage.reading) for passage in nearest)
    read = nearest[: max(1, sum(length <= LONGEST for length in lengths))]
    premise = " ".join(passage.reading for passage in sorted(read, key=lambda passage: passage.start))
    (inference,) = labels.nli.infer([(premise, text)])
    claimed, stated = labels.embedder.embed([text, premise])
    shared = claimed * stated
    verdict = np.log(inference.probabilities + 1e-4)
    return [verdict, shared.sum(keepdims=True), shared, stated, *inference.states]


@cache
def _weights() -> NDArray[np.float32]:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file:
        return np.asarray(np.load(file))
