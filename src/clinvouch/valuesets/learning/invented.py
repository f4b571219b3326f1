"""Examples that no library provides, made from ICD-10-CM itself or from everyday words."""

import re
import string
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files

import numpy as np

from clinvouch.valuesets.index.arrays import NO_ROWS, Rows
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.learning.cases import Corpus
from clinvouch.valuesets.learning.examples import Example, first_run_view
from clinvouch.valuesets.learning.situations import hiding_tests
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import Request

_SETS_PER_HEADING, _SETS_PER_THEME, _SETS_PER_NONSENSE = 25, 120, 30


def invented_examples(corpus: Corpus, sets: int, seed: int) -> Iterator[Example]:
    """As many as suit a library of this many sets."""
    random, bare = np.random.default_rng(seed), first_run_view(corpus.bare_index)
    yield from _headings(bare, sets // _SETS_PER_HEADING, random)
    yield from _themes(bare, sets // _SETS_PER_THEME, random)
    views = [bare, hiding_tests(corpus)]
    for number in range(sets // _SETS_PER_NONSENSE):
        yield Example(Request(_nonsense(random)), views[number % 2], NO_ROWS)


def _under(view: View, rows: Rows) -> Rows:
    below = np.union1d(rows, view.index.catalog.descendants[rows].indices)
    return np.asarray(below[view.searchable[below]])


def _headings(view: View, count: int, random: np.random.Generator) -> Iterator[Example]:
    """The name of a chapter, block or category means all that lies below it."""
    catalog = view.index.catalog
    size = catalog.descendants @ view.searchable.astype(np.float64)
    odds = np.sqrt(size) * (size >= 5) * np.where(catalog.standing == Standing.HEADING, 8, 1)
    for row in random.choice(len(size), count, p=odds / odds.sum()):
        yield Example(Request(catalog.displays[row].split(" (")[0]), view, _under(view, np.array([row])))


def _themes(view: View, count: int, random: np.random.Generator) -> Iterator[Example]:
    """What several categories begin with, such as "Dislocation of", means all that is so called."""
    catalog = view.index.catalog
    is_group = (catalog.standing != Standing.VALID) | (catalog.categories >= 0)
    groups = np.flatnonzero(is_group & (np.diff(catalog.parents.indptr) > 0))
    displays = [display.lower() for display in catalog.displays.take(groups)]
    categories = (
        display for display, row in zip(displays, groups, strict=True) if catalog.categories[row] >= 0
    )
    uses = Counter(
        match[1] for display in categories if (match := re.match(r"(?!other)(.+?) (of|and) ", display))
    )
    themes = [theme for theme, times in uses.items() if times >= 4]
    odds = np.array([uses[theme] for theme in themes]) ** 0.5
    for theme in random.choice(themes, count, p=odds / odds.sum()):
        named = re.compile(rf"(\w+,? ){{0,2}}{re.escape(theme)}s?\b")
        rows = groups[[bool(named.match(display)) for display in displays]]
        yield Example(Request(theme.capitalize()), view, _under(view, rows))


def _nonsense(random: np.random.Generator) -> str:
    if random.random() < 0.25:
        return "".join(random.choice(list(string.ascii_lowercase), random.integers(4, 9)))
    words = (
        files(__package__).joinpath("unclinical.txt").read_text(encoding="utf-8").split("\n", 1)[1].split()
    )
    return " ".join(random.choice(words, random.integers(2, 4)))
