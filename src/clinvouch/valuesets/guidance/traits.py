"""What codes have in common, and a question can name: a branch, a kind, a qualifier or a wording.

A trait is a short text, such as `under:ICD-10-CM:I50` or `says:initial encounter`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from clinvouch.terminology import systems
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.release import Release
from clinvouch.valuesets.guidance.rules import FUNCTION_WORDS
from clinvouch.valuesets.index.arrays import Mask, Rows, columns_in, matrix_of
from clinvouch.valuesets.index.kinds import bare_name, kind_of

FindRelease = Callable[[str], Release | None]

_BY_PREFIX = (systems.ICD10CM, systems.ICD10, systems.ICD9CM, systems.ICD10PCS, systems.CPT, systems.HCPCS)
_CLAUSE_ENDS = re.compile(r"[,()\[\]/]")
_MOST_ANCESTORS, _LONGEST_QUALIFIER = 12, 60


class Sort(IntEnum):
    """Where several traits pick the same codes, the earliest sort makes the clearest question."""

    CODE = 0
    BRANCH = 1
    CATEGORY = 2
    BLOCK = 3
    CHAPTER = 4
    KIND = 5
    SYSTEM = 6
    QUALIFIER = 7
    PHRASE = 8
    WORD = 9


class Traits:
    """Which codes (rows) have which traits (columns)."""

    def __init__(
        self, codes: Sequence[Code], find_release: FindRelease, earlier: "Traits | None" = None
    ) -> None:
        """With `earlier`, its codes come first."""
        self.codes: list[Code] = [*(earlier.codes if earlier else ()), *codes]
        self.columns: dict[str, int] = dict(earlier.columns) if earlier else {}
        self._sorts: list[Sort] = list(earlier._sorts) if earlier else []
        self.names: dict[str, str] = dict(earlier.names) if earlier else {}
        """The display of each branch that a release names."""

        rows: list[list[int]] = [[] for _ in codes]
        by_system = defaultdict(list)
        for row, code in enumerate(codes):
            by_system[code.system].append(row)
        for system, some in by_system.items():
            found = self._of_system([codes[row] for row in some], find_release(system))
            for row, columns in zip(some, found, strict=True):
                rows[row] = columns

        matrix = matrix_of(rows, len(self.columns))
        if earlier:
            old = earlier.matrix
            matrix = vstack(
                [csr_array((old.data, old.indices, old.indptr), (old.shape[0], len(self.columns))), matrix]
            )
        self.matrix: csr_array = matrix.tocsr()
        self.sorts = np.array(self._sorts, np.int8)
        first = self.matrix.indices[self.matrix.indptr[:-1]]
        self.families: Rows = np.where(self.sorts[first] < Sort.KIND, first, -1 - np.arange(len(first)))
        """By code, a number that it shares with the other codes of its nearest branch."""

    @cached_property
    def by_trait(self) -> csr_array:
        """`matrix` transposed."""
        return csr_array(self.matrix.T, dtype=bool)

    def sort_of(self, trait: str) -> Sort:
        return self._sorts[self.columns[trait]] if trait in self.columns else Sort.CODE

    def held(self, trait: str) -> Mask:
        """By code."""
        held = np.zeros(len(self.codes), bool)
        if trait in self.columns:
            held[columns_in(self.by_trait, self.columns[trait])] = True
        return held

    def _number(self, trait: str, sort: Sort) -> int:
        if trait not in self.columns:
            self.columns[trait] = len(self.columns)
            self._sorts.append(sort)
        return self.columns[trait]

    def _of_system(self, codes: Sequence[Code], release: Release | None) -> Iterator[list[int]]:
        system = codes[0].system
        label = systems.system_label(system)

        @cache
        def of_clause(clause: str) -> list[int]:
            return [self._number(f"says:{words}", sort) for words, sort in _wordings(clause)]

        @cache
        def of_qualifier(words: str) -> list[int]:
            is_short = 0 < len(words) <= _LONGEST_QUALIFIER
            return [self._number(f"qualified:{words}", Sort.QUALIFIER)] if is_short else []

        @cache
        def of_kind(kind: str) -> list[int]:
            parts = kind.split() if system == systems.RXNORM else [kind] * bool(kind)
            kinds = [self._number(f"kind:{label}:{part}", Sort.KIND) for part in parts]
            return [self._number(f"system:{label}", Sort.SYSTEM), *kinds]

        for code, branches in zip(codes, self._branches(codes, release), strict=True):
            columns = [*branches, *of_kind(kind_of(system, code.display, billable=True, stated=""))]
            name = bare_name(system, code.display).lower()
            for clause in _CLAUSE_ENDS.split(name):
                columns += of_clause(clause)
            # Terminologies put a side, a stage or a trimester after a comma.
            for qualifier in name.split(", ")[1:]:
                columns += of_qualifier(qualifier)
            yield list(dict.fromkeys(columns))

    def _branches(self, codes: Sequence[Code], release: Release | None) -> Iterator[list[int]]:
        """Nearest first. Without a release, a classification tells its branches by how its codes begin."""
        system = codes[0].system
        label = systems.system_label(system)

        def by_prefix(code: str) -> list[int]:
            ends = [end for end in range(max(len(code) - 1, 3), 1, -1) if code[end - 1 : end] != "."]
            sorts = {2: Sort.BLOCK, 3: Sort.CATEGORY}
            return [self._number(f"under:{label}:{code[:end]}", sorts.get(end, Sort.BRANCH)) for end in ends]

        rows = release.rows(code.code for code in codes) if release else [None] * len(codes)
        lineages = self._lineages(release, [row for row in rows if row is not None]) if release else {}
        for code, row in zip(codes, rows, strict=True):
            if row is not None and lineages[row]:
                yield lineages[row]
            else:
                yield by_prefix(code.code) if system in _BY_PREFIX else []

    def _lineages(self, release: Release, rows: Sequence[int]) -> dict[int, list[int]]:
        """By row of the release, the columns of the nearest branches that hold it. A leaf is no branch."""
        up, down = release.broader, release.narrower
        starts = {
            row: (row,) if kind == "category" or down.step(row) else tuple(up.step(row))
            for row, kind in zip(rows, release.values("kind", rows), strict=True)
        }
        lineages = {start: up.reach(start)[:_MOST_ANCESTORS] for start in set(starts.values())}
        nodes = sorted({node for lineage in lineages.values() for node in lineage})
        kinds, codes, displays = (release.values(name, nodes) for name in ("kind", "code", "display"))
        headings = {node for node, kind in zip(nodes, kinds, strict=True) if kind in HEADING_KINDS}
        label, columns = systems.system_label(release.system), {}
        for node, kind, code, display in zip(nodes, kinds, codes, displays, strict=True):
            is_category = not headings.isdisjoint(up.step(node))
            sort = Sort[kind.upper()] if node in headings else Sort.CATEGORY if is_category else Sort.BRANCH
            self.names[trait := f"under:{label}:{code}"] = display
            columns[node] = self._number(trait, sort)
        numbered = {start: [columns[node] for node in lineage] for start, lineage in lineages.items()}
        return {row: numbered[start] for row, start in starts.items()}


@lru_cache(maxsize=50_000)
def _wordings(clause: str) -> list[tuple[str, Sort]]:
    """The words of a clause that mean something alone, and the pairs of them that stand side by side."""
    words = re.findall(r"[^\W_]+(?:[.'-][^\W_]+)*", clause)
    singles = [word for word in words if word not in FUNCTION_WORDS and word != "with"]
    pairs = [f"{a} {b}" for a, b in pairwise(words) if a not in FUNCTION_WORDS and b in singles]
    return [*((word, Sort.WORD) for word in singles), *((pair, Sort.PHRASE) for pair in pairs)]
