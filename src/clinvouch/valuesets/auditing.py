"""Checking a finished set: what it probably lacks, and what should not be in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clinvouch.search.vectors import unit
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.concepts import REPLACED_BY
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.drafting import Drafter
from clinvouch.valuesets.index.arrays import Floats, Rows, spread
from clinvouch.valuesets.ranking.completion import suggest
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import LONGEST_SCOPE, LONGEST_TITLE, Request
from clinvouch.valuesets.usage import Usage
from clinvouch.workspace import Workspace

_FEWEST_SUGGESTIONS = 50
_FEWEST_TO_COMPARE = 4
_MOST_COMPARED = 3000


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


@dataclass(frozen=True, slots=True)
class Audit:
    id: str
    title: str
    notices: tuple[str, ...]
    suspect: tuple[Finding, ...]
    missing: tuple[Finding, ...]
    """Best first."""


def audit(
    code_set: CodeSet,
    *,
    limit: int | None = None,
    usage: Usage | None = None,
    workspace: Workspace | None = None,
) -> Audit:
    """Suggest up to `limit` missing codes: by default 50, or as many as the set has if that is more."""
    if not code_set.codes:
        return Audit(code_set.id, code_set.title, ("The set has no codes to audit.",), (), ())
    drafter, installed = Drafter.open(workspace=workspace), Terminologies(workspace).current()
    index = drafter.view.index
    suspect = [finding for code in code_set.codes if (finding := _check(code, installed.get(code.system)))]
    notices = [
        f"No release of {system_label(system)} is installed, so its codes were not checked for validity."
        for system in sorted({code.system for code in code_set.codes} - installed.keys())
    ]
    members = np.unique(
        np.array([row for row in index.catalog.rows(code_set.codes) if row is not None], np.int32)
    )
    missing: list[Finding] = []
    if len(members):
        search = _search(drafter.view, code_set, members)
        count = limit or max(_FEWEST_SUGGESTIONS, len(code_set.codes))
        pool, best, scores = suggest(search, members, drafter.ranker.models.completion, count)
        missing += _missing(pool, members, best, scores)
        suspect += _out_of_place(pool, members)
    else:
        notices.append("No release or library set holds any of these codes, so nothing can be suggested.")

    def counted(findings: list[Finding]) -> tuple[Finding, ...]:
        return tuple(
            replace(f, records=usage.count(Code(f.system, f.code))) if usage else f for f in findings
        )

    return Audit(code_set.id, code_set.title, tuple(notices), counted(suspect), counted(missing))


def _search(whole: View, code_set: CodeSet, members: Rows) -> Search:
    index = whole.index
    # The library's own copy of a set would only confirm whatever is wrong with it.
    shared = index.priors.holders[members].sum(axis=0)
    is_copy = (shared == len(members)) & (index.priors.size == len(members))
    view = View(index, ~is_copy, whole.searchable)
    systems = tuple(index.catalog.systems[number] for number in np.unique(index.catalog.system[members]))
    title = code_set.title[:LONGEST_TITLE] if any(map(str.isalnum, code_set.title)) else "Untitled"
    return Search(Request(title, code_set.scope[:LONGEST_SCOPE], systems), view)


def _check(code: Code, release: Release | None) -> Finding | None:
    if release is None:
        return None
    concept = release.lookup(code.code)
    if concept is None or concept.is_heading:
        problem, reason = "invalid", f"{release} has no such code. It is mistyped, or from another release."
        return Finding(code.system, code.code, code.display, reason, problem) if release.complete else None
    if not concept.active:
        successors = ", ".join(link.target for link in release.related(code.code) if link.kind == REPLACED_BY)
        replaced = f", and replaced by {successors}" if successors else ""
        problem, reason = "retired", f"Retired in {release}{replaced}."
    elif not concept.billable:
        children = release.children(code.code)
        examples = ", ".join(children[:3]) + (f" and {len(children) - 3} more" if len(children) > 3 else "")
        instead = f": records use {examples}" if children else ""
        problem, reason = "not billable", f"Not billable in {release}{instead}."
    else:
        return None
    return Finding(code.system, code.code, concept.display, reason, problem)


def _missing(pool: Pool, members: Rows, positions: Rows, scores: Floats) -> Iterator[Finding]:
    catalog, priors, neighbours = pool.search.catalog, pool.search.priors, pool.neighbours
    rows, compared = pool.rows[positions], spread(members, _MOST_COMPARED)
    nearest = catalog.take(
        compared[(unit(catalog.vectors(rows)) @ unit(catalog.vectors(compared)).T).argmax(axis=1)]
    )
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
