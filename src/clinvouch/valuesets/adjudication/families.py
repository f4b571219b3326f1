"""Folding many codes into few lines. A line is one code, or a family that can be taken whole or opened."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clinvouch.search.vectors import unit
from clinvouch.terminology import systems
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.adjudication.pages import one_line
from clinvouch.valuesets.index.arrays import Floats, Rows
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.kinds import bare_name

_COSINES = (0.93, 0.87, 0.8, 0.73)
"""By level: how near in meaning the members of a family are, where codes have no meaningful prefix."""
_PREFIXES = (7, 6, 5, 3)
"""By level: how many characters the codes of a family share."""
COARSEST = len(_COSINES)

_BY_PREFIX = {systems.ICD10CM, systems.ICD10, systems.ICD9CM, systems.ICD10PCS}
_OPAQUE_CODES = {systems.SNOMED, systems.RXNORM, systems.LOINC}
_EXAMPLES = 3
_BRAND_OR_AMOUNT = re.compile(r"\[.*?\]|(?<!\S)[\d.]+ [A-Z%][A-Z/]*(?!\S)")
_LOINC_PIECES = {"LP": "part", "LA": "answer", "LG": "group", "LL": "answer list"}


@dataclass(frozen=True, eq=False)
class Line:
    rows: Rows
    """Likeliest first."""
    level: int


def fold(catalog: Catalog, rows: Rows, most: int, coarsest: int = COARSEST) -> list[Line]:
    """The finest grouping into at most `most` lines, or else the coarsest allowed, in the order of `rows`."""
    lines = [Line(rows[n : n + 1], 0) for n in range(len(rows))]
    for level in range(1, coarsest + 1):
        if len(lines) <= most:
            break
        families = defaultdict(list)
        for row, key in zip(rows.tolist(), _family_keys(catalog, rows, level), strict=True):
            families[key].append(row)
        lines = [Line(np.array(members), level) for members in families.values()]
    return lines


def _family_keys(catalog: Catalog, rows: Rows, level: int) -> Iterator[tuple[object, ...]]:
    """Kinds stay apart, since a set often takes only generic drugs, or only initial encounters."""
    codes = catalog.take(rows)
    by_meaning = np.array([code.system not in {*_BY_PREFIX, systems.RXNORM} for code in codes], bool)
    leaders = np.zeros(len(rows), int)
    for kind in np.unique(catalog.kind[rows[by_meaning]]):
        of_kind = catalog.kind[rows] == kind
        leaders[of_kind] = _leaders(unit(catalog.vectors(rows[of_kind])), _COSINES[level - 1])
    for code, kind, leader in zip(codes, catalog.kind[rows], leaders, strict=True):
        if code.system == systems.RXNORM:
            yield kind, _drug_family(code.display, level)
        else:
            yield kind, code.code[: _PREFIXES[level - 1]] if code.system in _BY_PREFIX else leader


def _drug_family(display: str, level: int) -> tuple[str, ...]:
    """A family has the same ingredients, and at the finer levels the same dose form too."""
    words = _BRAND_OR_AMOUNT.sub("", display).split()
    # RxNorm writes ingredients in lower case, and dose forms in capitals.
    ingredients = [word for word in words if word[0].islower()]
    return tuple(ingredients if ingredients and level > 2 else words)


def _leaders(vectors: Floats, least: float) -> Rows:
    """For each vector, the first one that it is near enough to."""
    leaders, free = np.empty(len(vectors), int), np.arange(len(vectors))
    while len(free):
        near = vectors[free] @ vectors[free[0]] >= least
        near[0] = True
        leaders[free[near]] = free[0]
        free = free[~near]
    return leaders


def describe(catalog: Catalog, line: Line, percent: int, *, name_system: bool) -> str:
    first, *_ = examples = catalog.take(_varied(catalog, line.rows))
    system = f"{systems.system_label(first.system)} " if name_system else ""
    system += _term_type(catalog, line.rows[0], first)
    if len(line.rows) == 1:
        code = "" if first.system in _OPAQUE_CODES else f"{first.code} "
        display = first.display.removesuffix(" (disorder)")
        return one_line(f"{percent}% {system}{code}{display}")
    prefix = f" {first.code[: _PREFIXES[line.level - 1]]}*" if first.system in _BY_PREFIX else ""
    names = [first.display, *(bare_name(code.system, code.display) for code in examples[1:])]
    return one_line(f"{percent}% FAMILY of {len(line.rows)} {system}{prefix}: {' | '.join(names)}")


def _term_type(catalog: Catalog, row: int, code: Code) -> str:
    """What a name does not show: a brand looks like an ingredient, and a part of LOINC like a test."""
    if code.system == systems.RXNORM:
        return f"({catalog.kind_labels[catalog.kind[row]].removeprefix(systems.RXNORM).strip()}) "
    piece = _LOINC_PIECES.get(code.code[:2]) if code.system == systems.LOINC else None
    return f"({piece}) " if piece else ""


def _varied(catalog: Catalog, rows: Rows) -> Rows:
    """The likeliest member, then those least like the ones shown, so that a mixed family looks mixed."""
    if len(rows) <= 2:
        return rows
    vectors, shown = unit(catalog.vectors(rows)), [0]
    while len(shown) < _EXAMPLES:
        likeness = (vectors @ vectors[shown].T).max(axis=1)
        likeness[shown] = 2
        shown.append(int(likeness.argmin()))
    return np.asarray(rows[shown])
