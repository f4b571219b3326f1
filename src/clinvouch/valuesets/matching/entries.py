"""Looking a phrase up in ICD-10-CM's Alphabetic Index and its tables, where they are installed."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product
from pathlib import Path

import numpy as np

from clinvouch.terminology import systems
from clinvouch.terminology.release import Release
from clinvouch.valuesets.index import arrays
from clinvouch.valuesets.index.arrays import Rows, Strings
from clinvouch.valuesets.wording.lexicon import Terms
from clinvouch.valuesets.wording.terms import terms
from clinvouch.workspace import Workspace, built_folder, notify

INDEXES = (systems.ICD10CM_INDEX, systems.ICD10CM_CAUSE_INDEX)
TABLES = (systems.ICD10CM_DRUG_TABLE, systems.ICD10CM_NEOPLASM_TABLE)
"""An entry of these is a substance or a site, and so only a part of what its codes say."""

_FORMAT = 3
_OPTIONAL = re.compile(r"\((.*?)\)")
_MOST_WORDINGS = 12
_LONGEST_PHRASE = 8


@dataclass(frozen=True)
class Entries:
    """Each wording of each entry, as a number that stands for its terms, with a code that it leads to."""

    keys: Rows
    """Sorted."""
    codes: Strings

    def within(self, phrase: Terms) -> Iterator[tuple[Terms, list[str]]]:
        """The entries that have no term but the phrase's: their terms and their codes."""
        phrase = phrase[:_LONGEST_PHRASE]
        parts = [part for size in range(len(phrase)) for part in combinations(phrase, size + 1)]
        keys = np.array([_key(part) for part in parts], np.int64)
        starts, ends = self.keys.searchsorted(keys), self.keys.searchsorted(keys, side="right")
        for at in np.flatnonzero(starts < ends):
            yield parts[at], self.codes.take(np.arange(starts[at], ends[at]))


def open_entries(workspace: Workspace, supplement: Release) -> Entries:
    def build(folder: Path) -> None:
        notify(f"Indexing {supplement}. This is done once.")
        concepts = supplement.concepts().select(["code", "synonyms"]).to_pydict().values()
        pairs = sorted(
            {
                (_key(wording), code)
                for code, entries in zip(*concepts, strict=True)
                for entry in entries
                for wording in _wordings(entry)
            }
        )
        keys = np.array([key for key, _ in pairs], np.int64)
        arrays.save(Entries(keys, Strings.of(code for _, code in pairs)), folder)

    folder = workspace.folder("indexes", "entries") / f"{supplement.fingerprint}-{_FORMAT}"
    return arrays.load(Entries, built_folder(folder, build))


def _wordings(entry: str) -> Iterator[Terms]:
    """With each spelling of each level, and with the words of any one bracket, which may be left out."""
    levels = [_spellings(level) for level in _OPTIONAL.sub("", entry).split(";")]
    wordings = [sum(chosen, ()) for chosen in islice(product(*levels), _MOST_WORDINGS)]
    yield from filter(None, wordings)
    yield from (wordings[0] + terms(optional) for optional in _OPTIONAL.findall(entry))


def _spellings(level: str) -> list[Terms]:
    """A comma parts spellings that begin alike, as in "Failure, failed", and else turns a phrase around."""
    first, *others = (terms(part.replace("NEC", "")) for part in level.split(","))
    if first and others and all(other and other[0][:3] == first[0][:3] for other in others):
        return [first, *others]
    return [sum(others, first)]


def _key(wording: Sequence[str]) -> int:
    text = " ".join(sorted(set(wording))).encode()
    return zlib.crc32(text) << 31 ^ zlib.adler32(text)
