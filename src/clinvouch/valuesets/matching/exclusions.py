"""The codes that an exclusion names, in words or by citing them."""

from collections.abc import Sequence

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.index.arrays import NO_ROWS, Mask, Rows
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.matching.names import CodeNames
from clinvouch.valuesets.matching.qualifiers import has_denied, on_scale, states
from clinvouch.valuesets.wording.citations import Citation
from clinvouch.valuesets.wording.parsed import Idea
from clinvouch.valuesets.wording.terms import terms


def stated_by(names: CodeNames, exclusion: Idea, idea: Idea, rows: Rows) -> Mask:
    """Whether each code of `idea` states what sets the exclusion apart from it."""
    found = names.find_beside(exclusion.subject, idea.subject)
    needed = found.telling_of(set(terms(exclusion.subject)) - set(terms(idea.subject)))
    if not (needed or exclusion.ranges or exclusion.denied):
        return np.zeros(len(rows), bool)
    holds = states(names, found, needed, rows) if needed else np.ones(len(rows), bool)
    for denied in exclusion.denied:
        affirming = has_denied(names, denied, idea.subject, rows)
        # No name says "prescribable", so a name's silence does not make a drug "non-prescribable".
        holds &= ~affirming & bool(needed or affirming.any())
    for _, scale in exclusion.ranges:
        holds &= on_scale(names, scale, rows, holds)[0]
    return holds


def cited_rows(catalog: Catalog, citation: Citation, systems: Sequence[str]) -> Rows:
    """The codes at and under a citation, in these systems or else in any."""
    spans = [NO_ROWS]
    for system in systems or catalog.systems:
        first, last = (_row(catalog, system, code) for code in citation)
        if first is not None and last is not None:
            spans.append(np.arange(first, last + 1))
    rows = np.concatenate(spans)
    rows = rows[catalog.standing[rows] != Standing.HEADING]
    return np.asarray(np.union1d(rows, catalog.descendants[rows].indices))


def _row(catalog: Catalog, system: str, text: str) -> int | None:
    """A final x is a wildcard, unless the code really has one."""
    rows = catalog.rows(Code(system, normalize_code(system, each)) for each in (text, text.rstrip("xX.")))
    return next((row for row in rows if row is not None), None)
