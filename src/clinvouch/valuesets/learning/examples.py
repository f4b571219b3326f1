"""An example is one set drafted blind: a request, what the draft may see, and the right answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from clinvouch.parallel import in_processes
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import Mask, Rows, columns_in
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.index.store import Index
from clinvouch.valuesets.learning.cases import Case, Corpus
from clinvouch.valuesets.method import Given, Protocol
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import LONGEST_SCOPE, Request
from clinvouch.workspace import track

T = TypeVar("T")
R = TypeVar("R")

_LEAST_BILLABLE = 3


@dataclass(frozen=True, eq=False)
class Example:
    request: Request
    view: View
    truth: Rows
    publisher: str = ""
    held_out_publisher: bool = False


def protocol_examples(corpus: Corpus, protocol: Protocol, given: Given, split: str) -> list[Example]:
    """The examples of one split under one of the three protocols."""
    cases = [case for case in corpus.cases if split in (case.split, "all") and case.code_set.codes]
    if protocol == "first-run":
        view = first_run_view(corpus.bare_index)
        alone = (case for case in cases if {code.system for code in case.code_set.codes} == {ICD10CM})
        return [
            example
            for case in alone
            if len((example := first_run(case, view, given)).truth) >= _LEAST_BILLABLE
        ]
    index = corpus.index
    library = corpus.in_splits("train") if protocol == "strict" else np.ones(len(corpus.cases), bool)
    searchable = codes_of(index, np.ones(len(corpus.cases), bool))
    return [
        blind(case, View(index, hiding(library, case, twins=protocol == "strict"), searchable), given)
        for case in cases
    ]


def codes_of(index: Index, sets: Mask) -> Mask:
    return np.asarray(sets @ index.priors.members > 0)


def hiding(library: Mask, case: Case, *, twins: bool) -> Mask:
    visible = library.copy()
    visible[[case.number, *(case.twins if twins else ())]] = False
    return visible


def blind(case: Case, view: View, given: Given) -> Example:
    truth = np.array(columns_in(view.index.priors.members, case.number))
    return Example(_request(case, given), view, truth, case.code_set.publisher, case.held_out_publisher)


def first_run_view(index: Index) -> View:
    catalog = index.catalog
    billable = (catalog.standing == Standing.VALID) & (catalog.system == catalog.systems.index(ICD10CM))
    return View(index, np.zeros(0, bool), billable)


def first_run(case: Case, view: View, given: Given) -> Example:
    """The billable ICD-10-CM codes of a set, to be found in the official release alone."""
    request = Request(case.code_set.title, _request(case, given).scope, id=case.code_set.id)
    return Example(
        request, view, _searchable(case.code_set, view), case.code_set.publisher, case.held_out_publisher
    )


def _searchable(code_set: CodeSet, view: View) -> Rows:
    rows = np.array([row for row in view.index.catalog.rows(code_set.codes) if row is not None], np.int32)
    return np.unique(rows[view.searchable[rows]])


def _request(case: Case, given: Given) -> Request:
    scope = case.blind_scope[:LONGEST_SCOPE] if given in ("scope", "all") else ""
    systems = {code.system for code in case.code_set.codes} if given in ("systems", "all") else ()
    return Request(case.code_set.title, scope, tuple(systems), case.code_set.id)


def run_each(function: Callable[[T], R], examples: Sequence[T], description: str) -> Iterable[R]:
    return track(in_processes(function, examples), description, len(examples))
