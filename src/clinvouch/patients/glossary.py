"""Words for codes, from the best source that has any."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.patients.codes import BIRTH, DEATH, UNKNOWN, parts_of, unit_in
from clinvouch.terminology import Code, Release, Terminologies
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes
from clinvouch.workspace import Workspace

Origin = Literal["your table", "metadata", "terminology", "parent code", "own words", "none"]

_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])")
_NOT_WORDS = {"ICD", UNKNOWN}
_STATUS = re.compile(r"START|STOP|END")
_FIXED = {BIRTH: "Birth", DEATH: "Death"}


@dataclass(frozen=True, slots=True)
class Term:
    kind: str
    """The type of event, such as `LAB`. Empty for a code of one part."""
    description: str
    meaning: str
    """What is embedded: the description without words that many codes share. Empty if it says nothing."""
    origin: Origin


class Glossary:
    """Tries a user's table, the metadata, installed terminologies, parents, then the code itself."""

    def __init__(self, metadata: Path, table: Path | None, workspace: Workspace) -> None:
        self._metadata, self._table, self._workspace = metadata, table, workspace
        self._terms: dict[str, Term] = {}
        self._releases: dict[str, Release | None] = {}

    @property
    def files(self) -> list[Path]:
        return [path for path in (self._metadata, self._table) if path and path.is_file()]

    def terms(self, codes: Iterable[str]) -> Mapping[str, Term]:
        """A mapping that holds at least `codes`."""
        for code in codes:
            if code not in self._terms:
                self._terms[code] = self._term(code)
        return self._terms

    def standard_codes(self, code: str) -> set[Code]:
        """The terminology codes that a MEDS code spells out or names as its parents."""
        return standard_codes(code, self._parents(code))

    def _term(self, code: str) -> Term:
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
        return [parent for parent in self._rows.get(code, {}).get("parent_codes") or () if parent]

    def _display(self, code: str) -> str:
        if not (parsed := parse_meds_code(code)):
            return ""
        if parsed.system not in self._releases:
            self._releases[parsed.system] = Terminologies(self._workspace).find(parsed.system)
        release = self._releases[parsed.system]
        concept = release.lookup(parsed.code) if release else None
        return concept.display if concept else ""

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
    try:
        with pq.ParquetFile(path) as file:
            return {
                row["code"]: row for row in file.read(["code", "description", "parent_codes"]).to_pylist()
            }
    except (pa.ArrowInvalid, KeyError):
        raise InputError(f"{path} must be a Parquet file with the columns code and description.") from None
