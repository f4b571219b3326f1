"""Words of which only one can hold: morning or evening, with food or without, up or down."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from clinvouch.text.lexicon import Term, data_lines
from clinvouch.text.quantities import Quantity
from clinvouch.text.tokens import Token, stem, tokenize, without_articles


class Contrast(NamedTuple):
    axis: str
    value: str
    start: int
    end: int


def find_contrasts(tokens: Sequence[Token], terms: Sequence[Term]) -> list[Contrast]:
    """Those that are written, and those that the lexicon finds in a word, as "up" in "hyperkalemia"."""
    # "The following" introduces a list, and says nothing of order.
    lists = {
        later.start for first, later in pairwise(tokens) if (first.text, later.text) == ("the", "following")
    }
    written = [contrast for contrast in _written(without_articles(tokens)) if contrast.start not in lists]
    # "Slow heartbeat" is one finding, and no direction.
    phrases = [term for term in terms if term.stem not in _wordings()]
    written = [
        c
        for c in written
        if c.axis != "direction"
        or not any(t.start <= c.start and c.end < t.end for t in phrases)
        or any(t.start == c.start and t.stem in _wordings() for t in terms)
    ]
    starts = {position for contrast in written for position in range(contrast.start, contrast.end)}
    implied = [
        Contrast(axis, value, term.start, term.end)
        for term in terms
        if term.start not in starts
        for phrase, axis, value in _wordings().get(term.stem, ())
        if len(phrase) == 1 and axis == "direction"
    ]
    return sorted([*written, *implied], key=lambda contrast: contrast.start)


def timed_meal(found: Contrast, text: str, quantities: Sequence[Quantity]) -> list[Contrast]:
    """ "2 hours after a meal" gives an order, and means an empty stomach though "after a meal" does not."""
    order = text[found.start : found.end].split()[0].lower()
    times = (q for q in quantities if q.unit == "hours")
    gap = next((q for q in times if text[q.end : found.start] in (" ", " before or ", " after or ")), None)
    if found.axis != "food" or gap is None or order not in ("before", "after"):
        return [found]
    meal = found._replace(value="without food") if gap.range.low >= 1 else found
    return [Contrast("order", order, found.start, found.start + len(order)), meal]


def _written(tokens: Sequence[Token]) -> Iterator[Contrast]:
    stems, done = tuple(stem(token.text) for token in tokens), 0
    for at, first in enumerate(stems):
        for phrase, axis, value in _wordings().get(first, ()) if at >= done else ():
            # "Half" is a share, but "half-life" is a word.
            if stems[at : at + len(phrase)] == phrase and stems[at + 1 : at + 2] not in [
                ("life",),
                ("live",),
            ]:
                done = at + len(phrase)
                yield Contrast(axis, value, tokens[at].start, tokens[done - 1].end)
                break


@cache
def _wordings() -> dict[str, list[tuple[tuple[str, ...], str, str]]]:
    """By first stem, the longest first."""
    table: dict[str, list[tuple[tuple[str, ...], str, str]]] = {}
    for line in data_lines("contrasts.txt", "clinvouch.drugs"):
        name, _, wordings = line.partition(": ")
        axis, _, value = name.partition(" / ")
        for wording in wordings.split(", "):
            phrase = tuple(stem(token.text) for token in without_articles(tokenize(wording)))
            table.setdefault(phrase[0], []).append((phrase, axis, value))
    return {first: sorted(found, key=lambda entry: -len(entry[0])) for first, found in table.items()}
