"""Ideas as people type them, each with the ICD-10-CM codes that a language model would list for it.

Published sets are mostly broad, and teach a ranker little about a title such as "CKD stage 3".
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import filter as matching
from functools import reduce
from importlib.resources import files
from importlib.resources.abc import Traversable

import numpy as np

from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import NO_ROWS, Rows, spread
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.learning.cases import Corpus
from clinvouch.valuesets.learning.examples import Example, first_run_view
from clinvouch.valuesets.learning.situations import hiding_tests
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import Request

_TAUGHT = files(__package__) / "ideas.txt"
_SETS_PER_IDEA = 2


@dataclass(frozen=True, slots=True)
class LabelledIdea:
    title: str
    patterns: tuple[str, ...]
    """Globs for the beginnings of codes. One that starts with a minus takes codes out again."""

    @property
    def half(self) -> int:
        return zlib.crc32(self.title.encode()) % 2

    def example(self, view: View, systems: tuple[str, ...] = ()) -> Example:
        def apply(rows: Rows, pattern: str) -> Rows:
            combine = np.setdiff1d if pattern.startswith("-") else np.union1d
            return np.asarray(combine(rows, _billable_rows(view, pattern.removeprefix("-"))))

        return Example(Request(self.title, systems=systems), view, reduce(apply, self.patterns, NO_ROWS))


def idea_examples(corpus: Corpus, sets: int, half: int) -> Iterator[Example]:
    """From one half of the ideas, as many as suit a library of this many sets. A few have that library."""
    ideas = [idea for idea in read_ideas() if idea.half == half]
    bare = first_run_view(corpus.bare_index)
    stocked = replace(hiding_tests(corpus), searchable=corpus.index.catalog.standing == Standing.VALID)
    for number, at in enumerate(spread(np.arange(len(ideas)), sets // _SETS_PER_IDEA)):
        yield ideas[at].example(bare) if number % 4 else ideas[at].example(stocked, (ICD10CM,))


def read_ideas(path: Traversable = _TAUGHT) -> Iterator[LabelledIdea]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            title, patterns = line.rsplit(" = ", 1)
            yield LabelledIdea(title, tuple(patterns.split()))


def _billable_rows(view: View, pattern: str) -> Rows:
    catalog = view.index.catalog
    rows = catalog.rows_starting(ICD10CM, re.split(r"[?*\[]", pattern)[0])
    rows = rows[catalog.standing[rows] == Standing.VALID]
    codes = catalog.codes.take(rows)
    return np.asarray(rows[np.isin(codes, matching(codes, f"{pattern}*"))])
