"""What a dataset's codes mean: their words, and their place in a hierarchy."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from clinvouch.errors import InputError, NotFoundError
from clinvouch.patients.codes import BIRTH, DEATH, UNKNOWN, matches, parts_of, unit_in
from clinvouch.patients.parquet import read_parquet
from clinvouch.terminology import RXNORM, Code, Release, Terminologies, system_label
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes
from clinvouch.workspace import Workspace

Origin = Literal["your table", "metadata", "terminology", "parent code", "own words", "none"]

_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])")
_NOT_WORDS = {"ICD", UNKNOWN}
_STATUS = re.compile(r"START|STOP|END")
_LISTS = ("parent_codes", "concept_codes", "ancestor_codes")
_WITHIN_A_DRUG = (
    "isa",
    "tradename_of",
    "has_ingredient",
    "has_precise_ingredient",
    "consists_of",
    "contains",
)
_FIXED = {BIRTH: "Birth", DEATH: "Death"}


@dataclass(frozen=True, slots=True)
class Term:
    kind: str
    """The type of event, such as `LAB`. Empty for a code of one part."""
    description: str
    meaning: str
    """What is embedded: the description without words that many codes share. Empty if it says nothing."""
    origin: Origin


@dataclass(frozen=True, slots=True)
class Sources:
    """Where descriptions come from, besides the dataset. A model must always be given the same."""

    table: Path | None
    digest: str
    """Of the table's descriptions, however they are saved."""
    systems: tuple[str, ...]
    """The installed terminologies."""


class Glossary:
    """Tries a user's table, the metadata, installed terminologies, parents, then the code itself.

    With `systems`, it uses those terminologies and no others.
    """

    def __init__(
        self, metadata: Path, table: Path | None, workspace: Workspace, systems: tuple[str, ...] | None = None
    ) -> None:
        self._metadata, self._table, self._workspace, self._systems = metadata, table, workspace, systems
        self._terms: dict[str, Term] = {}
        self._releases: dict[str, Release | None] = {}
        self._others: dict[Sources, Glossary] = {}

    @cached_property
    def sources(self) -> Sources:
        digest = hashlib.sha256(repr(sorted(self._users_descriptions.items())).encode()).hexdigest()[:16]
        return Sources(self._table, digest, tuple(sorted(Terminologies(self._workspace).current())))

    def as_trained(self, sources: Sources) -> "Glossary":
        """The words for this dataset's codes from a model's own sources."""
        same_table = self.sources.digest == sources.digest
        if same_table and self.sources.systems == sources.systems:
            return self
        if sources not in self._others:
            table = self._table if same_table else sources.table
            other = Glossary(self._metadata, table, self._workspace, sources.systems)
            if (table and not table.is_file()) or other.sources.digest != sources.digest:
                raise InputError(
                    f"The model was trained with the descriptions in {table}, which has since moved or "
                    "changed. Name the same table with --descriptions, or train again."
                )
            self._others[sources] = other
        return self._others[sources]

    @property
    def files(self) -> list[Path]:
        return [path for path in (self._metadata, self._table) if path and path.is_file()]

    def term(self, code: str) -> Term:
        if code not in self._terms:
            self._terms[code] = self._describe(code)
        return self._terms[code]

    def standard_codes(self, code: str) -> set[Code]:
        """The terminology codes that a MEDS code spells out or names as its parents."""
        return standard_codes(code, self._parents(code))

    def names(self, code: str, *, ancestors: bool) -> set[str]:
        """A code, its standard concepts and, if asked, all that the metadata puts above it."""
        names = {code, *self._parents(code), *self._listed(code, "concept_codes")}
        waiting = list(names) if ancestors else []
        while waiting:
            new = set(self._parents(waiting.pop())) - names
            names |= new
            waiting += new
        return names.union(self._listed(code, "ancestor_codes")) if ancestors else names

    def is_a(self, code: str, patterns: Sequence[str]) -> bool:
        return any(matches(name, patterns) for name in self.names(code, ancestors=True))

    def below(self, code: Code) -> list[Code]:
        """A code and its descendants in the installed terminology. An ingredient's are its products."""
        release = Terminologies(self._workspace).find(code.system)
        if release is None or (row := release.row(code.code)) is None:
            return [code]
        graph = release.graph(_WITHIN_A_DRUG, reverse=True) if code.system == RXNORM else release.downward
        return release.codes_at(graph.reach([row]))

    def _describe(self, code: str) -> Term:
        first, *rest = parts_of(code)
        kind = first.replace("_", " ") if rest else ""
        description, origin = self._look_up(code)
        if description:
            # PROCEDURE//START//225792 and PROCEDURE//END//225792 share one description.
            kind = " ".join([kind, *(part for part in rest if _STATUS.fullmatch(part))])
            return Term(kind, description, description.lower(), origin)
        parts = [part for part in (rest[:-1] if unit_in(code) else rest or [first]) if part != UNKNOWN]
        description = _FIXED.get(code) or ", ".join(" ".join(part.split()) for part in parts)
        words = [p for p in parts if _WORD.search(p) and p not in _NOT_WORDS and not _STATUS.fullmatch(p)]
        if not words:
            return Term(kind, description, "", "none")
        # A drug is the same drug whether it was started, given or held. An admission is more than its type.
        meaning = words[0] if first == "MEDICATION" else _FIXED.get(code) or " ".join([kind, *words])
        return Term(kind, description, meaning.replace("_", " ").strip().lower(), "own words")

    def _look_up(self, code: str) -> tuple[str, Origin]:
        if text := self._users_descriptions.get(code):
            return text, "your table"
        if text := self._description(code):
            return text, "metadata"
        if text := self._display(code):
            return text, "terminology"
        for parent in self._parents(code):
            if (
                text := self._users_descriptions.get(parent)
                or self._description(parent)
                or self._display(parent)
            ):
                return text, "parent code"
        return "", "none"

    def _description(self, code: str) -> str:
        return " ".join((self._rows.get(code, {}).get("description") or "").split())

    def _parents(self, code: str) -> Sequence[str]:
        return self._listed(code, "parent_codes")

    def _listed(self, code: str, column: str) -> Sequence[str]:
        return [name for name in self._rows.get(code, {}).get(column) or () if name]

    def _display(self, code: str) -> str:
        if not (parsed := parse_meds_code(code)):
            return ""
        if parsed.system not in self._releases:
            self._releases[parsed.system] = self._release(parsed.system)
        release = self._releases[parsed.system]
        concept = release.lookup(parsed.code) if release else None
        return concept.display if concept else ""

    def _release(self, system: str) -> Release | None:
        if self._systems is not None and system not in self._systems:
            return None
        if (release := Terminologies(self._workspace).find(system)) is None and self._systems:
            raise NotFoundError(
                f"The model was trained with {system_label(system)} installed, which describes some of these "
                "codes. Install it with `clinvouch terminology import`, or train again."
            )
        return release

    @cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        return _read_codes(self._metadata) if self._metadata.is_file() else {}

    @cached_property
    def _users_descriptions(self) -> dict[str, str]:
        if self._table is None:
            return {}
        if self._table.suffix.lower() == ".parquet":
            pairs = [(code, row.get("description") or "") for code, row in _read_codes(self._table).items()]
        else:
            from clinvouch.files.tables import read_records

            columns = {"code": ["meds code"], "description": ["display", "label", "name", "concept name"]}
            pairs = [(row["code"], row["description"]) for row in read_records(self._table, columns, columns)]
        return {code: " ".join(text.split()) for code, text in pairs if text}


def _read_codes(path: Path) -> dict[str, dict[str, Any]]:
    rows = read_parquet(path, ["code", "description", *_LISTS])
    for row in rows:
        cells = [row.get("code", 0), row.get("description")]
        for names in (row.get(column) or [] for column in _LISTS):
            cells += names if isinstance(names, list) else [0]
        if not all(isinstance(cell, str | None) for cell in cells):
            raise InputError(f"{path} needs text in code and description, and any parent_codes as lists.")
    return {row["code"]: row for row in rows if row["code"]}
