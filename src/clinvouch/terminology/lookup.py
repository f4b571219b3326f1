"""Finding concepts by code or by the words of their names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from clinvouch.errors import InputError
from clinvouch.terminology.concepts import Concept
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.workspace import Workspace

_MAX_WORDS = 32

_ACCENTED = [chr(point) for point in range(0xC0, 0x180)]

_Rank = tuple[bool, bool, bool, bool, int]
"""Lower is better: not that code, inactive, not that very name, found in a synonym, the name's length."""


def search_concepts(
    text: str, *, systems: Iterable[str] = (), limit: int = 20, workspace: Workspace | None = None
) -> list[Concept]:
    """In the current releases: a code and those below it, then names with words that start as `text`'s do."""
    words = re.findall(r"[^\W_]+(?:\.\d+)?", text)
    if not 0 < len(words) <= _MAX_WORDS or limit < 1:
        raise InputError(f"Search for a code or for 1 to {_MAX_WORDS} words, with a limit of at least 1.")
    terminologies = Terminologies(workspace)
    releases = [terminologies.release(system) for system in systems] or terminologies.current().values()
    hits = [(*hit, release) for release in releases for hit in _hits(release, text.strip(), words, limit)]
    best = dict.fromkeys((release, row) for _, row, release in sorted(hits, key=lambda hit: hit[:2]))
    return [release.concept_at(row) for release, row in list(best)[:limit]]


def _with_any_accents(word: str) -> str:
    """A pattern by which "sjogren" finds Sjögren, and the other way round."""

    def bare(letter: str) -> str:
        return unicodedata.normalize("NFD", letter.lower())[0]

    alike = ("".join(other for other in _ACCENTED if bare(other) == bare(letter)) for letter in word)
    return "".join(f"[{letter}{bare(letter)}{others}]" for letter, others in zip(word, alike, strict=True))


def _hits(release: Release, text: str, words: list[str], limit: int) -> Iterator[tuple[_Rank, int]]:
    if (own := release.row(text)) is not None:
        for depth, row in enumerate(release.downward.reach([own])[:limit]):
            yield (False, False, False, False, depth), row
    concepts = release.concepts()
    synonyms = {
        "row": pc.list_parent_indices(concepts["synonyms"]),
        "name": pc.list_flatten(concepts["synonyms"]),
    }
    displays = {"row": pa.arange(0, release.size), "name": concepts["display"]}
    for is_synonym, names in ((False, pa.table(displays)), (True, pa.table(synonyms))):
        for word in sorted(words, key=len, reverse=True):
            pattern = rf"(?:^|[^\pL\pN]){_with_any_accents(word)}"
            names = names.filter(pc.match_substring_regex(names["name"], pattern, ignore_case=True))
        ranked = pa.table(
            {
                "inactive": pc.invert(concepts["active"].take(names["row"])),
                "length": pc.utf8_length(names["name"]),
                "row": names["row"],
                "name": names["name"],
            }
        ).sort_by([("inactive", "ascending"), ("length", "ascending")])
        # One concept may match by several of its synonyms.
        for hit in ranked.slice(0, limit * 10).to_pylist():
            inexact = hit["name"].casefold() != text.casefold()
            yield (True, hit["inactive"], inexact, is_synonym, hit["length"]), hit["row"]
