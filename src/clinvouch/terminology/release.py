"""One version of one code system: its concepts, their relations and their hierarchy.

Listing releases is on the path of every command, so Arrow and NumPy are imported only when data is read.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinvouch.errors import NotFoundError, WorkspaceError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import IS_A, Concept, Designation, Property, Relation
from clinvouch.terminology.systems import RXNORM, normalize_code, system_label
from clinvouch.workspace.checksums import is_intact

if TYPE_CHECKING:
    import pyarrow as pa

    from clinvouch.terminology.graph import Graph

_BROADER_DRUG = ("isa", "tradename_of")

ORDER_FILE = "Order file"
ICD9CM_DESCRIPTIONS = "Code descriptions"
NDC_DIRECTORY = "NDC Directory"
"""Values of `Release.edition`."""


@dataclass(frozen=True, kw_only=True)
class Release:
    """Immutable, and safe to share between threads. Methods accept any spelling of a code (`e119`)."""

    system: str
    version: str
    date: str
    """When it took effect, as YYYY-MM-DD, or empty. The latest release of a system is the current one."""
    fingerprint: str
    """Changes whenever the content does."""
    size: int
    source: str
    """The name of the file or folder that it came from."""
    header: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Fields of a FHIR CodeSystem other than its concepts: all of them, if it came from one."""
    storage: Path | Mapping[str, pa.Table] = field(compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        # Another process maps the files for itself, and needs none of the cached tables.
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __str__(self) -> str:
        return f"{system_label(self.system)} {self.short_version}".strip()

    def __contains__(self, code: str) -> bool:
        return self.row(code) is not None

    @property
    def short_version(self) -> str:
        """The version for people: SNOMED CT's is a long URI that ends in a date."""
        return self.version.rpartition("/version/")[2]

    @property
    def case_sensitive(self) -> bool:
        return self.header.get("caseSensitive") is not False

    @property
    def complete(self) -> bool:
        """False for part of a system, such as RxNorm's prescribable subset. Rules do not expand on it."""
        return bool(self.header.get("content", "complete") == "complete")

    @property
    def is_supplement(self) -> bool:
        """Whether it holds terms or mappings for another system's codes, rather than codes of its own."""
        return self.header.get("content") == "supplement"

    @property
    def edition(self) -> str:
        """Which of a publisher's files it was made from, where a system comes in several."""
        return str(self.header.get("title", ""))

    def is_named(self, name: str) -> bool:
        """Whether `name` is this release's version, SNOMED CT edition, date, month or fingerprint."""
        names = (self.version, *self.version.split("/version/"), self.date, self.date[:7], self.fingerprint)
        return name in names

    def check(self) -> None:
        """Raise `WorkspaceError` if its files are no longer as they were imported."""
        if isinstance(self.storage, Path) and not is_intact(self.storage):
            raise damaged(self.storage, str(self), self.source)

    def concepts(self) -> pa.Table:
        """One row a concept, ordered by code, with a column for each field of `Concept` but `system`."""
        return self._concepts

    def relations(self) -> pa.Table:
        """The columns `source`, `kind` and `target`, to be read as a sentence: E11.9 is-a E11."""
        import pyarrow as pa

        links, codes = self.links(), self._concepts["code"]
        return pa.table(
            {
                "source": codes.take(links["source"]),
                "kind": links["kind"].cast(pa.string()),
                "target": codes.take(links["target"]),
            }
        )

    def links(self) -> pa.Table:
        """`relations` with row numbers of `concepts` in place of codes, which costs nothing to load."""
        return self._links

    def row(self, code: str) -> int | None:
        """Where a code is in `concepts`."""
        codes = self._concepts["code"]
        for spelling in dict.fromkeys([normalize_code(self.system, code), code]):
            row = bisect_left(codes, spelling, key=str)
            if row < len(codes) and str(codes[row]) == spelling:
                return row
        return None if self.case_sensitive else self._rows_by_folded_code.get(code.strip().casefold())

    def rows(self, codes: Iterable[str]) -> list[int | None]:
        """`row` for many codes at once."""
        import pyarrow as pa

        codes = list(codes)
        # A pass over every code of the release pays only when it saves enough searches.
        if len(codes) * 1000 < self.size:
            return [self.row(code) for code in codes]
        import pyarrow.compute as pc

        known = self._concepts["code"]
        rows = pc.indices_nonzero(pc.is_in(known, pa.array(codes, pa.string())))
        found = dict(zip(known.take(rows).to_pylist(), rows.to_pylist(), strict=True))
        return [found[code] if code in found else self.row(code) for code in codes]

    def values(self, column: str, rows: Sequence[int]) -> list[Any]:
        """One column of `concepts` at these rows."""
        cells = self._concepts[column]
        if len(rows) < 50:
            return [cells[row].as_py() for row in rows]
        return list(cells.take(list(rows)).to_pylist())

    def property_values(self, name: str) -> pa.Table:
        """The columns `row` and `value`, for every value of one property."""
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = self._concepts["properties"].combine_chunks()
        items = cells.flatten()
        values = pa.table({"row": pc.list_parent_indices(cells), "value": items.field("value")})
        return values.filter(pc.equal(items.field("code"), name))

    def codes_at(self, rows: Sequence[int]) -> list[Code]:
        return list(map(partial(Code, self.system), self.values("code", rows), self.values("display", rows)))

    def lookup(self, code: str) -> Concept | None:
        row = self.row(code)
        return None if row is None else self.concept_at(row)

    def concept_at(self, row: int) -> Concept:
        (cells,) = self._concepts.slice(row, 1).to_pylist()
        tuples = {
            "synonyms": tuple(cells["synonyms"]),
            "excludes": tuple(cells["excludes"]),
            "designations": tuple(Designation(**item) for item in cells["designations"]),
            "properties": tuple(Property(**item) for item in cells["properties"]),
        }
        return Concept(system=self.system, **cells | tuples)

    def related(self, code: str) -> list[Relation]:
        """Every relation that starts at this code."""
        row = self._known_row(code)
        start, end = (bisect_left(self._links["source"], bound, key=int) for bound in (row, row + 1))
        links = self._links.slice(start, end - start).to_pydict()
        return list(map(Relation, links["kind"], self.values("code", links["target"])))

    def parents(self, code: str) -> list[str]:
        return self.values("code", self.upward.step(self._known_row(code)))

    def children(self, code: str) -> list[str]:
        return self.values("code", self.downward.step(self._known_row(code)))

    def ancestors(self, code: str) -> list[str]:
        """Nearest first, without the code itself."""
        return self.values("code", self.upward.reach([self._known_row(code)])[1:])

    def descendants(self, code: str) -> list[str]:
        """Nearest first, without the code itself."""
        return self.values("code", self.downward.reach([self._known_row(code)])[1:])

    def subsumes(self, ancestor: str, code: str) -> bool:
        """Whether `code` is `ancestor` or lies below it."""
        return self._known_row(ancestor) in self.upward.reach([self._known_row(code)])

    @cached_property
    def upward(self) -> Graph:
        """The hierarchy over row numbers, from children to parents."""
        return self.graph([IS_A])

    @cached_property
    def downward(self) -> Graph:
        return self.graph([IS_A], reverse=True)

    @cached_property
    def broader(self) -> Graph:
        """`upward`, or for RxNorm, which has no hierarchy: a drug to its form, a brand to its generic."""
        return self.graph(_BROADER_DRUG) if self.system == RXNORM else self.upward

    @cached_property
    def narrower(self) -> Graph:
        return self.graph(_BROADER_DRUG, reverse=True) if self.system == RXNORM else self.downward

    def graph(self, kinds: Sequence[str], *, reverse: bool = False) -> Graph:
        """The relations of these kinds over row numbers. Built anew by each call."""
        import pyarrow as pa
        import pyarrow.compute as pc

        from clinvouch.terminology.graph import Graph

        links = self._links.filter(pc.is_in(self._links["kind"], pa.array(kinds)))
        starts, ends = links["source"].to_numpy(), links["target"].to_numpy()
        return Graph(ends, starts, self.size) if reverse else Graph(starts, ends, self.size)

    def _known_row(self, code: str) -> int:
        if (row := self.row(code)) is None:
            raise NotFoundError(f"{self} has no code {code!r}. Find it with `clinvouch terminology search`.")
        return row

    @cached_property
    def _rows_by_folded_code(self) -> dict[str, int]:
        return {code.casefold(): row for row, code in enumerate(self._concepts["code"].to_pylist())}

    @cached_property
    def _concepts(self) -> pa.Table:
        return self._table("concepts")

    @cached_property
    def _links(self) -> pa.Table:
        return self._table("links")

    def _table(self, name: str) -> pa.Table:
        import pyarrow as pa

        if not isinstance(self.storage, Path):
            return self.storage[name]
        self.check()
        try:
            return pa.ipc.open_stream(pa.memory_map(str(self.storage / f"{name}.arrows"))).read_all()
        except (OSError, pa.ArrowInvalid) as error:
            raise damaged(self.storage, str(self), self.source) from error


def damaged(folder: Path, name: str = "The release", source: str = "its download") -> WorkspaceError:
    return WorkspaceError(f"{name} is damaged. Delete the folder {folder}, then import {source} again.")
