"""The examples that a ranker learns from: every set, in the situations that users are in.

A ranker that always had a twin of the target at hand would learn to copy, so most examples hide the twins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clinvouch.terminology.systems import ICD10CM, SNOMED, system_label
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.learning.cases import Case, Corpus
from clinvouch.valuesets.learning.examples import (
    Example,
    blind,
    codes_of,
    first_run,
    first_run_view,
    hiding,
)
from clinvouch.valuesets.method import Given
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import LONGEST_TITLE

_LIBRARIES = {"whole": 0.32, "no twins": 0.36, "other publishers": 0.18, "small": 0.06, "none": 0.08}
_GIVEN: dict[Given, float] = {"title": 0.33, "systems": 0.12, "scope": 0.08, "all": 0.47}


def hiding_tests(corpus: Corpus) -> View:
    """The most that training may see: no test set, and no code that only test sets hold."""
    known, index = ~corpus.in_splits("test"), corpus.index
    return View(index, known, codes_of(index, known) | (index.catalog.standing <= Standing.NOT_BILLABLE))


def library_examples(
    corpus: Corpus, cases: Sequence[Case], seed: int, given: Given | None = None
) -> Iterator[Example]:
    """One example for each case."""
    random, most = np.random.default_rng(seed), hiding_tests(corpus)
    index, known = most.index, most.visible
    publishers = np.array([case.code_set.publisher for case in corpus.cases])
    searchable = [codes_of(index, known), most.searchable]
    for case in cases:
        library = random.choice(list(_LIBRARIES), p=list(_LIBRARIES.values()))
        visible = hiding(known, case, twins=library not in ("whole", "small"))
        if library == "other publishers":
            visible &= publishers != case.code_set.publisher
        elif library in ("small", "none"):
            visible &= random.random(len(visible)) < (library == "small") * 10 ** random.uniform(-3.3, -1)
        told = given or list(_GIVEN)[random.choice(len(_GIVEN), p=list(_GIVEN.values()))]
        yield _restyled(blind(case, View(index, visible, searchable[random.integers(2)]), told), random)


def first_run_examples(corpus: Corpus, cases: Sequence[Case]) -> Iterator[Example]:
    """The ICD-10-CM part of each case with no library: from its title, and for half with the scope too."""
    view = first_run_view(corpus.bare_index)
    for case in cases:
        if any(code.system == ICD10CM for code in case.code_set.codes):
            both = case.code_set.scope and case.number % 2
            examples = [first_run(case, view, "title"), *([first_run(case, view, "scope")] if both else [])]
            yield from (example for example in examples if len(example.truth))


def _restyled(example: Example, random: np.random.Generator) -> Example:
    """Now and then, a title as other authors write theirs: run together, or noting its kind and system."""
    title, catalog, style = example.request.title, example.view.index.catalog, random.random()
    if style < 0.03:
        title = "".join(word[0].upper() + word[1:] for word in title.split())
    elif style < 0.13 and len(set(catalog.system[example.truth])) == 1:
        system, kind = catalog.kind_labels[int(np.bincount(catalog.kind[example.truth]).argmax())].split(
            " ", 1
        )
        title += f" ({kind})" * (system == SNOMED and kind.isalpha()) + f" ({system_label(system)})"
    return replace(example, request=replace(example.request, title=title[:LONGEST_TITLE]))
