"""Turning a selection into candidates that say why they are there."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.valuesets.index.arrays import Rows
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.view import nearest_holders
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.selection import Selection

_STANDINGS = [standing.label for standing in Standing]
_FOUND_BY = {
    "similar-set": "In a loosely similar set",
    "wording": "Shares words with the title",
    "meaning": "Somewhat near the title in meaning",
    "analogy": "Like what the idea holds in another system or set",
    "scope": "Somewhat like the scope",
    "hierarchy": "Near a match in the hierarchy",
    "graph": "Near a match in the hierarchy or drug graph",
    "drug-graph": "Related to a matching drug",
    "co-membership": "Listed with the best matches in other sets",
    "second-hop": "Resembles the best matches",
    "named": "Under a code of that name",
    "member": "A member of the set",
    "cited": "Cited by the request",
    "llm-search": "Found by a search that the model proposed",
}


def candidates(selection: Selection) -> Iterator[Candidate]:
    pool, order = selection.pool, selection.order
    catalog, rows = pool.search.catalog, pool.rows[order]
    sources = sources_of(pool, rows)
    findings, ruled_out = _findings(selection), selection.ruled_out.tolist()
    for code, row, at, probability, included, listed, found_by, standing, group, held_by in zip(
        catalog.take(rows),
        rows.tolist(),
        order.tolist(),
        selection.probabilities[order].astype(float).round(4).tolist(),
        selection.included[order].tolist(),
        selection.listed[order].tolist(),
        sources,
        catalog.standing[rows].tolist(),
        groups_of(catalog, rows),
        nearest_holders(pool.search.view, rows, selection.probabilities[order]),
        strict=True,
    ):
        reason = "; ".join(findings[at]) or _FOUND_BY[found_by[0]]
        reason = f"{reason[0].upper()}{reason[1:]}."
        if remark := selection.remarks.get(row):
            reason = f"{remark} {reason}"
        status = Status.INCLUDED if included else Status.REVIEW if listed else Status.LEFT_OUT
        yield Candidate(
            code.system,
            code.code,
            code.display,
            probability,
            included,
            status,
            found_by,
            reason,
            _STANDINGS[standing],
            group,
            ruled_out=ruled_out[at],
            held_by=held_by,
        )


def groups_of(catalog: Catalog, rows: Rows) -> list[Code | None]:
    groups = catalog.groups(rows)
    distinct = np.unique(groups[groups >= 0])
    codes = dict(zip(distinct.tolist(), catalog.take(distinct), strict=True))
    return [codes.get(group) for group in groups.tolist()]


def sources_of(pool: Pool, rows: Rows) -> list[tuple[str, ...]]:
    names = list(pool.routes)
    flags = sum(np.isin(rows, pool.routes[name]) << bit for bit, name in enumerate(names))

    @cache
    def named(bits: int) -> tuple[str, ...]:
        return tuple(name for bit, name in enumerate(names) if bits >> bit & 1)

    return [named(bits) for bits in np.broadcast_to(flags, rows.shape).tolist()]


def _findings(selection: Selection) -> list[list[str]]:
    """By candidate, the facts that a reviewer can check, weightiest first."""
    pool = selection.pool
    value = pool.feature
    in_display, in_name = value("display_title_cover") > 0.99, value("title_cover") > 0.99
    in_path = value("path_title_cover") > 0.99
    worded = in_name | in_path
    in_part = ~worded & (value("part_cover") > 0.99)
    facts = {
        "the request excludes it": selection.is_excluded,
        **selection.reasons,
        "the request cites it": np.isin(pool.rows, pool.routes.get("cited", ())),
        "its name has the title's words": in_display,
        "a synonym or inclusion term has the title's words": in_name & ~in_display,
        "it lies under a code with the title's words": in_path & ~in_name,
        "its name has a part of the title": in_part,
        "it matches an inclusion in the scope": value("inclusion_extra") > 3,
        "near the title in meaning": ~worded & ~in_part & (value("title_cosine") > 0.65),
        "but its name denies a word of the title": ~in_display & (value("title_denied") > 0.3),
    }
    findings: list[list[str]] = [[] for _ in pool.rows]
    for fact, holds in facts.items():
        for at in np.flatnonzero(holds).tolist():
            findings[at].append(fact)

    neighbours, priors = pool.neighbours, pool.search.priors
    match = neighbours.precision * neighbours.recall
    similar = [n for n in np.argsort(-match) if neighbours.precision[n] > 0.1 or match[n] > 0.02]
    if similar:
        sets = neighbours.shortlist.sets[similar]
        titles, holds = priors.titles.take(sets), priors.holders[pool.rows][:, sets].toarray() > 0
        for at, (best, count) in enumerate(
            zip(holds.argmax(axis=1).tolist(), holds.sum(axis=1).tolist(), strict=True)
        ):
            if count:
                more = f" and {count - 1} more" if count > 1 else ""
                findings[at].append(f'in the library set "{titles[best]}"{more}')
    return findings
