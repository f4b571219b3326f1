"""Checking a finished set: what it probably lacks, and what should not be in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clinvouch.search.vectors import unit
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.drafting import Drafter
from clinvouch.valuesets.index.arrays import Floats, Rows, spread
from clinvouch.valuesets.ranking.completion import suggest
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.reading import Reading
from clinvouch.valuesets.request import LONGEST_SCOPE, LONGEST_TITLE, Request
from clinvouch.valuesets.title_check import Comparison, compare_with_title
from clinvouch.valuesets.usage import Usage
from clinvouch.valuesets.validity import invalidity
from clinvouch.workspace import Workspace

_FEWEST_SUGGESTIONS = 50
_FEWEST_TO_COMPARE = 4
_MOST_COMPARED, _BLOCK = 3000, 1000
_LIKELY, _NEAR_THE_BEST, _STATED_SCORE = 0.1, 0.15, 0.5


@dataclass(frozen=True, slots=True)
class Finding:
    system: str
    code: str
    display: str
    reason: str
    problem: str
    """`missing`, `invalid`, `retired`, `not billable` or `out of place`."""
    score: float | None = None
    """For a missing code, from 0 to 1: it orders the suggestions, and is not a calibrated probability."""
    records: int | None = None
    """How many of the site's records have the code, if usage counts were given."""
    successors: tuple[str, ...] = ()
    """For a code that cannot be used, those that may take its place."""


@dataclass(frozen=True, slots=True)
class Audit:
    id: str
    title: str
    notices: tuple[str, ...]
    suspect: tuple[Finding, ...]
    missing: tuple[Finding, ...]
    """Best first."""
    reading: Reading | None = None
    """How the title and scope were read, if the members bear that reading out."""


def audit(
    code_set: CodeSet,
    *,
    limit: int | None = None,
    usage: Usage | None = None,
    workspace: Workspace | None = None,
) -> Audit:
    """Suggest the missing codes that are likely, or else the best `limit` of them however unlikely."""
    if not code_set.codes:
        return Audit(code_set.id, code_set.title, ("The set has no codes to audit.",), (), ())
    drafter = Drafter.open(workspace=workspace).for_systems(code.system for code in code_set.codes)
    releases = Terminologies(workspace).releases()
    suspect = [
        Finding(
            code.system, code.code, found.display, found.reason, found.problem, successors=found.successors
        )
        for code in code_set.codes
        if (found := invalidity(code, releases))
    ]
    notices = [
        f"No release of {system_label(system)} is installed, so its codes were not checked for validity."
        for system in sorted({code.system for code in code_set.codes} - {each.system for each in releases})
    ]
    rows = drafter.view.index.catalog.rows(code_set.codes)
    members = np.unique(np.array([row for row in rows if row is not None], np.int32))
    missing: list[Finding] = []
    reading = None
    if len(members):
        search = _search(drafter.view, code_set, members)
        compared = compare_with_title(search, members, drafter.ranker)
        notices += compared.notices
        count = limit or max(_FEWEST_SUGGESTIONS, len(code_set.codes))
        pool, best, scores = suggest(search, members, drafter.ranker.models.completion, count)
        wanted = ~np.isin(pool.rows[best], compared.ruled_out)
        wanted &= bool(limit) | (scores >= max(_LIKELY, _NEAR_THE_BEST * scores.max(initial=0)))
        missing = _merged([*_missing(pool, members, best[wanted], scores[wanted]), *_stated(pool, compared)])
        strays = [*_contradicting(pool, compared), *_out_of_place(pool, members)]
        suspect, reading = _merged([*suspect, *strays]), compared.reading
    else:
        notices.append("No release or library set holds any of these codes, so nothing can be suggested.")

    def counted(findings: list[Finding]) -> tuple[Finding, ...]:
        return tuple(
            replace(f, records=usage.count(Code(f.system, f.code))) if usage else f for f in findings
        )

    return Audit(
        code_set.id, code_set.title, tuple(notices), counted(suspect), counted(missing[:limit]), reading
    )


def _merged(findings: Sequence[Finding]) -> list[Finding]:
    """One for each code, best first."""
    merged: dict[tuple[str, str], Finding] = {}
    for each in sorted(findings, key=lambda each: -(each.score or 0)):
        merged.setdefault((each.system, each.code), each)
    return list(merged.values())


def _stated(pool: Pool, compared: Comparison) -> Iterator[Finding]:
    reason = "The terminology says that it is what the title asks for."
    for code in pool.search.catalog.take(compared.lacking):
        yield Finding(code.system, code.code, code.display, reason, "missing", _STATED_SCORE)


def _contradicting(pool: Pool, compared: Comparison) -> Iterator[Finding]:
    codes = pool.search.catalog.take(np.array(list(compared.strays), int))
    for code, reason in zip(codes, compared.strays.values(), strict=True):
        yield Finding(code.system, code.code, code.display, reason, "out of place")


def _search(whole: View, code_set: CodeSet, members: Rows) -> Search:
    index = whole.index
    # The library's own copy of a set would only confirm whatever is wrong with it.
    shared = index.priors.holders[members].sum(axis=0)
    is_copy = (shared == len(members)) & (index.priors.size == len(members))
    view = View(index, ~is_copy, whole.searchable)
    systems = tuple(index.catalog.systems[number] for number in np.unique(index.catalog.system[members]))
    title = code_set.title[:LONGEST_TITLE] if any(map(str.isalnum, code_set.title)) else "Untitled"
    return Search(Request(title, code_set.scope[:LONGEST_SCOPE], systems), view)


def _missing(pool: Pool, members: Rows, positions: Rows, scores: Floats) -> Iterator[Finding]:
    catalog, priors, neighbours = pool.search.catalog, pool.search.priors, pool.neighbours
    rows, compared = pool.rows[positions], spread(members, _MOST_COMPARED)
    vectors, blocks = unit(catalog.vectors(compared)).T, np.array_split(rows, 1 + len(rows) // _BLOCK)
    closest = np.concatenate([(unit(catalog.vectors(block)) @ vectors).argmax(axis=1) for block in blocks])
    nearest = catalog.take(compared[closest])
    siblings = np.bincount(catalog.family[members], minlength=len(catalog.family_sizes))[catalog.family[rows]]
    under_member = catalog.ancestors[rows][:, members].sum(axis=1) > 0
    sets = neighbours.shortlist.sets
    overlap = np.pad(
        priors.holders[rows][:, sets].toarray() * neighbours.precision * neighbours.recall, ((0, 0), (0, 1))
    )
    for n, code in enumerate(catalog.take(rows)):
        facts = ["it lies under a member"] if under_member[n] else []
        if siblings[n]:
            others = catalog.family_sizes[catalog.family[rows[n]]] - 1
            facts.append(f"the set has {siblings[n]} of its {others} siblings")
        if overlap[n].max() > 0.1:
            facts.append(f'the overlapping library set "{priors.titles[sets[overlap[n].argmax()]]}" has it')
        if pool.feature("title_cover")[positions[n]] > 0.99:
            facts.append("it has the title's words")
        reason = "; ".join([*facts, f"the nearest member is {nearest[n].code} {nearest[n].display}."])
        yield Finding(
            code.system,
            code.code,
            code.display,
            reason[0].upper() + reason[1:],
            "missing",
            round(float(scores[n]), 4),
        )


def _out_of_place(pool: Pool, members: Rows) -> Sequence[Finding]:
    """Members that nothing ties to the title or to the rest of the set."""
    if len(members) < _FEWEST_TO_COMPARE:
        return []
    at = pool.rows.searchsorted(members)

    def value(name: str) -> Floats:
        return pool.feature(name)[at]

    nearest = value("anchor_cosine")
    adrift = (
        (nearest < min(0.62, float(np.median(nearest)) - 0.2))
        & (np.maximum(value("title_cosine"), value("scope_cosine")) < 0.45)
        & (value("path_title_cover") < 0.5)
        & (value("family_score") <= 0)
        & (value("held_with_precision") < 0.3)
    )
    reason = "It is unlike the title and the other members, and no library set lists it with them."
    return [
        Finding(c.system, c.code, c.display, reason, "out of place")
        for c in pool.search.catalog.take(members[adrift])
    ]
