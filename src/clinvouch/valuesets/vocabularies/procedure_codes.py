"""The codes that an idea means, by the axes of ICD-10-PCS or the titles of ICD-9-CM's procedures."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from clinvouch.terminology.codes import Code
from clinvouch.terminology.periods import CodeHistory
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import ICD10PCS, is_icd9_procedure
from clinvouch.text.tokens import stem
from clinvouch.valuesets.vocabularies.procedure_request import ProcedureIdea
from clinvouch.valuesets.vocabularies.procedure_words import sites_of, stems_of, usual_wording, word_list

_CODE_LENGTH = 7
_SURGICAL, _DIAGNOSTIC = "0", "X"
_BIOPSY = "BD9"


@dataclass(frozen=True, slots=True)
class Found:
    codes: list[Code]
    words: tuple[str, ...]
    """Those of the idea that are still to be applied."""


@lru_cache(maxsize=4)
def procedure_codes(release: Release, history: CodeHistory | None) -> "PcsCodes | Icd9Procedures":
    if release.system != ICD10PCS:
        return Icd9Procedures(release)
    return PcsCodes(
        _usable(release) | {code.code: code.display for code in (history.retired if history else ())}
    )


def _usable(release: Release) -> dict[str, str]:
    concepts = release.concepts().select(["code", "display", "active", "billable"]).to_pydict()
    return {
        code: title
        for code, title, active, billable in zip(*concepts.values(), strict=True)
        if active and billable
    }


class PcsCodes:
    def __init__(self, titles: dict[str, str]) -> None:
        self._titles, self._codes = titles, sorted(titles)

    def find(self, idea: ProcedureIdea) -> Found:
        if idea.named:
            return Found(self._matching(idea.named.pcs), idea.words)
        if not idea.operations:
            return Found([], idea.words)
        parts, rest = self._body_parts(idea)
        ending = f"..{_DIAGNOSTIC}" if idea.operations == _BIOPSY else ""
        codes = self._matching(f"{_SURGICAL}{part[0]}[{idea.operations}]{part[1]}{ending}" for part in parts)
        return Found(codes, rest)

    def _matching(self, patterns: Iterable[str]) -> list[Code]:
        found = set()
        for pattern in patterns:
            start = re.split(r"[.\[]", pattern)[0]
            codes = self._codes[bisect_left(self._codes, start) : bisect_left(self._codes, f"{start}~")]
            spells_all = len(re.sub(r"\[.*?\]", ".", pattern)) == _CODE_LENGTH
            found |= {
                code
                for code in filter(re.compile(pattern).match, codes)
                if spells_all or not _is_biopsy(code)
            }
        return [Code(ICD10PCS, code, self._titles[code]) for code in sorted(found)]

    def _body_parts(self, idea: ProcedureIdea) -> tuple[list[str], tuple[str, ...]]:
        """The parts that have the most of the idea's words, and the words that they lack."""
        parts = {
            part: names
            for part, (names, operations) in self._parts.items()
            if operations & set(idea.operations)
        }
        if idea.sites:
            parts = {
                part: names
                for part, names in parts.items()
                if any(stems_of(site) <= names for site in idea.sites)
            }
        meanings = {
            word: [stems_of(site) for site in (word, *sites_of(word))]
            for word in idea.words
            if word not in ("left", "right", "bilateral")
        }
        said = {
            part: {word for word, each in meanings.items() if any(stems <= names for stems in each)}
            for part, names in parts.items()
        }
        most = max(map(len, said.values()), default=0)
        best = [part for part in parts if len(said[part]) == most] if most or idea.sites else []
        asked = stems_of(" ".join([*idea.sites, *idea.words]))
        plain = [
            part for part in best if not any(tissue <= parts[part] - asked for tissue in word_list("tissues"))
        ]
        used = set().union(*(said[part] for part in best))
        return plain or best, tuple(word for word in idea.words if word not in used)

    @cached_property
    def _parts(self) -> dict[str, tuple[frozenset[str], set[str]]]:
        """By second and fourth character: the stems that name a body part, and the operations done on it.

        A part has one name throughout its body system, so that is what all its titles share.
        """
        shared: dict[str, set[str]] = {}
        operations = defaultdict(set)
        for code in self._codes[: bisect_left(self._codes, "1")]:
            part, words = code[1] + code[3], self._titles[code].replace(",", "").split()[1:]
            shared[part] = shared[part].intersection(words) if part in shared else set(words)
            operations[part].add(code[2])
        return {
            part: (stems_of(usual_wording(" ".join(words))) - stems_of("open approach"), operations[part])
            for part, words in shared.items()
        }


class Icd9Procedures:
    def __init__(self, release: Release) -> None:
        self._codes = [
            Code(release.system, code, title)
            for code, title in _usable(release).items()
            if is_icd9_procedure(code)
        ]

    def find(self, idea: ProcedureIdea) -> Found:
        """Its titles are in clinical words, so a procedure outside the index is found by its own."""
        if idea.named:
            return Found([each for each in self._codes if each.code.startswith(idea.named.icd9)], idea.words)
        words = idea.text.split()
        wanted = [
            [stems_of(each) for each in (word, *sites_of(word))]
            for word in words
            if frozenset([stem(word)]) not in word_list("filler")
        ]
        codes = [
            each
            for each, stems in zip(self._codes, self._stems, strict=True)
            if wanted and all(any(option <= stems for option in options) for options in wanted)
        ]
        return Found(codes, tuple(word for word in idea.words if word not in words))

    @cached_property
    def _stems(self) -> list[frozenset[str]]:
        return [
            stems_of(usual_wording(re.split(r"\bwithout\b|\bexcept\b", each.display)[0]))
            for each in self._codes
        ]


def _is_biopsy(code: str) -> bool:
    return code.startswith(_SURGICAL) and code.endswith(_DIAGNOSTIC) and code[2] in _BIOPSY
