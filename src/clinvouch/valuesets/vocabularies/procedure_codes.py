"""The codes that an idea means, by the axes of ICD-10-PCS or the titles of ICD-9-CM's procedures."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from clinvouch.terminology.codes import Code
from clinvouch.terminology.periods import CodeHistory
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import ICD10PCS, is_icd9_procedure
from clinvouch.text.tokens import stem
from clinvouch.valuesets.vocabularies.procedure_ideas import ProcedureIdea, read_procedure_idea
from clinvouch.valuesets.vocabularies.procedure_words import (
    NamedProcedure,
    sites_of,
    stems_of,
    title_filter,
    usual_wording,
    word_list,
)

_CODE_LENGTH = 7
_SURGICAL, _DIAGNOSTIC = "0", "X"
_BIOPSY = "BD9"


@dataclass(slots=True)
class Found:
    kept: list[Code]
    is_one_thing: bool = True
    """False if it names procedures that have no code in common."""
    ruled_out: dict[Code, str] = field(default_factory=dict)
    """With the word that rules each out."""
    no_effect: list[str] = field(default_factory=list)

    def keep(self, codes: list[Code], word: str) -> None:
        self.ruled_out |= dict.fromkeys(set(self.kept).difference(codes), word)
        self.kept = codes


@lru_cache(maxsize=4)
def procedure_codes(release: Release, history: CodeHistory | None) -> "ProcedureCodes":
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


class ProcedureCodes(ABC):
    def find(self, idea: ProcedureIdea) -> Found:
        """A further word narrows the codes to those that say it, if any does."""
        if idea.named:
            found, words = self._by_names(idea.named), idea.words
        else:
            codes, words = self._by_words(idea)
            found = Found(codes)
        for word in words if found.kept else ():
            if saying := _saying(word, found.kept):
                found.keep(saying, word)
            else:
                found.no_effect.append(word)
        for denial in idea.denied:
            denied = set(self.described_by(denial, found.kept, [idea]))
            found.keep([code for code in found.kept if code not in denied], f"without {denial.text}")
        return found

    def described_by(
        self, exclusion: ProcedureIdea, codes: Sequence[Code], ideas: Iterable[ProcedureIdea]
    ) -> list[Code]:
        """Those of `codes` that are of another procedure, of a kind of the `ideas`, or have its words."""
        other = self.find(exclusion).kept
        for name in () if other else (name for idea in ideas for name in idea.named):
            # What "hysterectomy, not vaginal" excludes is in the index as "vaginal hysterectomy".
            kind = read_procedure_idea(f"{exclusion.text} {name.name}")
            if name not in kind.named and not kind.words:
                other = [*other, *self.find(kind).kept]
        if other:
            return sorted(set(codes).intersection(other))
        words = exclusion.text.split() if exclusion.operations else exclusion.words
        for word in words:
            codes = _saying(word, codes)
        return list(codes) if words else []

    def _by_names(self, names: Sequence[NamedProcedure]) -> Found:
        first, *others = (set(self._indexed(name)) for name in names)
        is_one_thing = True
        for codes in others:
            is_one_thing &= bool(first & codes)
            first = first & codes or first | codes
        return Found(sorted(first), is_one_thing)

    @abstractmethod
    def _indexed(self, name: NamedProcedure) -> list[Code]: ...

    @abstractmethod
    def _by_words(self, idea: ProcedureIdea) -> tuple[list[Code], tuple[str, ...]]:
        """The codes of a procedure that the index lacks, and the words that are still to be applied."""


class PcsCodes(ProcedureCodes):
    def __init__(self, titles: dict[str, str]) -> None:
        self._titles, self._codes = titles, sorted(titles)

    def _indexed(self, name: NamedProcedure) -> list[Code]:
        return self._matching(name.pcs)

    def _by_words(self, idea: ProcedureIdea) -> tuple[list[Code], tuple[str, ...]]:
        if not idea.operations:
            return [], idea.words
        parts, rest = self._body_parts(idea)
        ending = f"..{_DIAGNOSTIC}" if idea.operations == _BIOPSY else ""
        codes = self._matching(f"{_SURGICAL}{part[0]}[{idea.operations}]{part[1]}{ending}" for part in parts)
        return codes, rest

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


class Icd9Procedures(ProcedureCodes):
    def __init__(self, release: Release) -> None:
        self._codes = [
            Code(release.system, code, title)
            for code, title in _usable(release).items()
            if is_icd9_procedure(code)
        ]

    def _indexed(self, name: NamedProcedure) -> list[Code]:
        return [each for each in self._codes if each.code.startswith(name.icd9)]

    def _by_words(self, idea: ProcedureIdea) -> tuple[list[Code], tuple[str, ...]]:
        """Its titles are in clinical words, so a procedure is found by its own, unless they only qualify."""
        if all(map(title_filter, idea.text.split())):
            return [], idea.words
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
        return codes, tuple(word for word in idea.words if word not in words)

    @cached_property
    def _stems(self) -> list[frozenset[str]]:
        return [
            stems_of(usual_wording(re.split(r"\bwithout\b|\bexcept\b", each.display)[0]))
            for each in self._codes
        ]


def _saying(word: str, codes: Sequence[Code]) -> list[Code]:
    if qualifier := title_filter(word):
        return [code for code in codes if qualifier.allows(code.display)]
    meanings = [stems_of(each) for each in (word, *sites_of(word))]
    return [code for code in codes if any(stems <= _title_stems(code.display) for stems in meanings)]


@lru_cache(maxsize=1 << 14)
def _title_stems(title: str) -> frozenset[str]:
    return stems_of(usual_wording(title))


def _is_biopsy(code: str) -> bool:
    return code.startswith(_SURGICAL) and code.endswith(_DIAGNOSTIC) and code[2] in _BIOPSY
