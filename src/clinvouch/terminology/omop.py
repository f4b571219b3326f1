"""An Athena download as OMOP sees it: concept ids, ancestry and mappings across code systems."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from clinvouch.errors import NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.expressions import AtlasItem
from clinvouch.terminology.staging import connect

_CONCEPT_COLUMNS = (
    "system, code, name, concept_id, vocabulary, domain, concept_class, standard, invalid_reason"
)
_WITH_IDS = "IN (SELECT id FROM wanted)"
_MAPS_TO = "SELECT DISTINCT source, target FROM mapping WHERE kind = 'Maps to'"


@dataclass(frozen=True, slots=True)
class OmopConcept:
    code: Code
    concept_id: int
    vocabulary: str
    domain: str
    concept_class: str
    standard: str
    """S for a standard concept, C for a classification, or empty."""
    invalid_reason: str
    """D if deleted, U if replaced, or empty."""


class CodeMapping(NamedTuple):
    source: Code
    kind: str
    """OMOP's relationship id, such as "Maps to"."""
    target: Code


@dataclass(frozen=True, slots=True)
class OmopVocabulary:
    """Each call scans a table, so ask for many concepts at once."""

    folder: Path

    def concepts(self, concept_ids: Iterable[int]) -> dict[int, OmopConcept]:
        """The concepts with these ids. An unknown id is left out."""
        query = f"SELECT {_CONCEPT_COLUMNS} FROM concept WHERE concept_id {_WITH_IDS}"
        return {concept.concept_id: concept for concept in map(_concept, self._ask(query, _ids(concept_ids)))}

    def concepts_for(self, codes: Iterable[Code]) -> dict[Code, OmopConcept]:
        """The concept of each code. An unknown code is left out."""
        query = f"""SELECT {_CONCEPT_COLUMNS} FROM concept SEMI JOIN wanted USING (system, code)
            ORDER BY invalid_reason DESC, concept_id"""
        return {concept.code: concept for concept in map(_concept, self._ask(query, _codes(codes)))}

    def mappings(self, codes: Iterable[Code]) -> list[CodeMapping]:
        """Every relation from these codes to a code of another system."""
        query = """SELECT s.system, s.code, s.name, kind, t.system, t.code, t.name
            FROM (FROM concept SEMI JOIN wanted USING (system, code)) s
            JOIN mapping ON source = s.concept_id JOIN concept t ON target = t.concept_id
            WHERE s.system <> t.system ORDER BY ALL"""
        return [
            CodeMapping(Code(*row[:3]), row[3], Code(*row[4:])) for row in self._ask(query, _codes(codes))
        ]

    def maps_to(self, sources: Iterable[int]) -> list[tuple[int, int]]:
        """Each of these concepts with each concept that its records are stored as."""
        return self._ask(f"{_MAPS_TO} AND source {_WITH_IDS} ORDER BY ALL", _ids(sources))

    def mapped_from(self, targets: Iterable[int]) -> list[tuple[int, int]]:
        """The same pairs, for every concept that maps to one of these."""
        return self._ask(f"{_MAPS_TO} AND target {_WITH_IDS} ORDER BY ALL", _ids(targets))

    def require(self, concept_ids: Iterable[int]) -> None:
        wanted = set(concept_ids)
        if absent := sorted(wanted - self.concepts(wanted).keys()):
            raise NotFoundError(
                f"The installed Athena download lacks {len(absent):,} OMOP concept(s): "
                f"{', '.join(map(str, absent[:20]))}. Import a download that has their vocabularies."
            )

    def resolve(self, items: Sequence[AtlasItem]) -> set[int]:
        """The concept ids of a concept set, as ATLAS resolves it."""
        included, excluded = (self._reach([i for i in items if i.excluded == side]) for side in (False, True))
        return included - excluded

    def descendants(self, concept_ids: Iterable[int]) -> set[int]:
        """The valid concepts at or below these."""
        query = f"""SELECT descendant FROM ancestry JOIN concept ON descendant = concept_id
            WHERE ancestor {_WITH_IDS} AND invalid_reason = ''"""
        return self._ask_ids(query, concept_ids)

    def ancestors(self, concept_ids: Iterable[int]) -> set[int]:
        return self._ask_ids(f"SELECT ancestor FROM ancestry WHERE descendant {_WITH_IDS}", concept_ids)

    def parent_child_pairs(self, parents: Iterable[int]) -> list[tuple[int, int]]:
        query = f"""SELECT ancestor, descendant FROM ancestry JOIN concept ON descendant = concept_id
            WHERE ancestor {_WITH_IDS} AND direct AND invalid_reason = '' ORDER BY ALL"""
        return self._ask(query, _ids(parents))

    @property
    def has_ancestry(self) -> bool:
        return (self.folder / "ancestry.parquet").exists()

    def _reach(self, items: Sequence[AtlasItem]) -> set[int]:
        mapped = self._with_descendants([item for item in items if item.mapped])
        return self._with_descendants(items) | {source for source, _ in self.mapped_from(mapped)}

    def _with_descendants(self, items: Sequence[AtlasItem]) -> set[int]:
        below = self.descendants(item.concept_id for item in items if item.descendants)
        return below | {item.concept_id for item in items}

    def _ask_ids(self, query: str, concept_ids: Iterable[int]) -> set[int]:
        return {concept_id for (concept_id,) in self._ask(query, _ids(concept_ids))}

    def _ask(self, query: str, wanted: pa.Table) -> list[Any]:
        if not len(wanted):
            return []
        if "ancestry" in query and not self.has_ancestry:
            raise NotFoundError(
                "Descendants need CONCEPT_ANCESTOR.csv, which the installed Athena download lacked. "
                "Import the whole download."
            )
        with connect() as sql:
            for path in self.folder.glob("*.parquet"):
                sql.read_parquet(glob.escape(str(path))).create_view(path.stem)
            sql.register("wanted", wanted)
            return sql.execute(query).fetchall()


def _concept(row: tuple[Any, ...]) -> OmopConcept:
    return OmopConcept(Code(*row[:3]), *row[3:])


def _ids(concept_ids: Iterable[int]) -> pa.Table:
    return pa.table({"id": pa.array(list(concept_ids), pa.int64())})


def _codes(codes: Iterable[Code]) -> pa.Table:
    return pa.Table.from_pylist([{"system": code.system, "code": code.code} for code in codes])
