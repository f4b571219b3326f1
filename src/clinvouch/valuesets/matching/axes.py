"""The ways in which a group of codes differ, in the terminology's own words: side, stage, encounter."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from clinvouch.valuesets.index.arrays import Rows, columns_in
from clinvouch.valuesets.index.catalog import Catalog, Standing

_WORD = re.compile(r"[^\s,;]+")
_ASIDE = re.compile(r"\s*[(\[].*?[)\]]")
_MOST_SIBLINGS = 60


@dataclass(frozen=True, eq=False)
class AxisValue:
    """One way in which codes differ from their siblings, such as "left" or "sequela"."""

    words: str
    rivals: tuple[str, ...]
    """What the siblings say in its place."""
    rows: Rows
    """The given codes that say it, or lie under one that does."""
    forks: int
    """At how many places in the hierarchy it occurs. A side recurs, and a site mostly does not."""


def axis_values(catalog: Catalog, rows: Rows) -> list[AxisValue]:
    """Each value that some of these codes have and others lack, the one with most codes first."""
    rows = np.unique(rows)
    above = catalog.ancestors[rows].tocsc()
    nodes = np.union1d(rows, np.flatnonzero(np.diff(above.indptr)))
    held: defaultdict[str, list[Rows]] = defaultdict(list)
    rivals: defaultdict[str, dict[str, None]] = defaultdict(dict)
    present, given = set(nodes.tolist()), set(rows.tolist())
    for siblings in _sibling_groups(catalog, nodes):
        differences = _differences(catalog.displays.take(siblings))
        for node, words in zip(siblings.tolist(), differences, strict=True):
            if words and node in present:
                below = rows[above.indices[above.indptr[node] : above.indptr[node + 1]]]
                held[words].append(np.append(below, [node]) if node in given else below)
                rivals[words] |= dict.fromkeys(other for other in differences if other and other != words)
    values = (
        AxisValue(words, tuple(rivals[words]), np.unique(np.concatenate(parts)), len(parts))
        for words, parts in held.items()
    )
    return sorted((v for v in values if len(v.rows) < len(rows)), key=lambda v: (-len(v.rows), v.words))


def _sibling_groups(catalog: Catalog, nodes: Rows) -> list[Rows]:
    """The children of each parent below a heading. With no hierarchy, codes alike but for the last digit."""
    parents = np.unique(catalog.parents[nodes].indices)
    groups = [columns_in(catalog.children, p) for p in parents[catalog.standing[parents] != Standing.HEADING]]
    orphans = nodes[np.diff(catalog.parents.indptr)[nodes] == 0]
    families: defaultdict[int, list[int]] = defaultdict(list)
    for row, family in zip(orphans.tolist(), catalog.family[orphans].tolist(), strict=True):
        families[family].append(row)
    return [each for each in (*groups, *map(np.array, families.values())) if 1 < len(each) <= _MOST_SIBLINGS]


def _differences(displays: Sequence[str]) -> list[str]:
    """Each display without the words at either end that it shares with most of the others."""
    worded = [_WORD.findall(_ASIDE.sub("", display).lower()) for display in displays]

    def shared(words: list[str], others: list[list[str]]) -> int:
        lengths = sorted(sum(takewhile(bool, map(str.__eq__, words, other))) for other in others)
        return lengths[len(lengths) // 2 - (len(lengths) % 2 == 0)] if lengths else 0

    differences = []
    for number, words in enumerate(worded):
        others = worded[:number] + worded[number + 1 :]
        start = shared(words, others)
        end = len(words) - shared(words[::-1], [other[::-1] for other in others])
        differences.append(" ".join(words[start:end]))
    return differences
