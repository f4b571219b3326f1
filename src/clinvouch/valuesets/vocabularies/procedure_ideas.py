"""What one phrase of a request for procedures means: procedures by name, or an operation on a site."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clinvouch.text.tokens import stem
from clinvouch.valuesets.vocabularies.procedure_words import (
    NamedProcedure,
    content_words,
    named_procedures,
    operation_of,
    sites_of,
    stems_of,
    title_filter,
    usual_wording,
    without_shorthand,
    word_list,
)

_REASON = re.compile(r"\b(?:for|due to|in patients)\b.*")
_BYPASS = "1"
_VEINS = frozenset({"vein", "veins", "venous"})


@dataclass(frozen=True, slots=True)
class ProcedureIdea:
    text: str
    named: tuple[NamedProcedure, ...] = ()
    """Where several have codes in common, those are meant: "major amputation below the knee"."""
    operations: str = ""
    """If it has no name: the third characters of its ICD-10-PCS codes."""
    sites: tuple[str, ...] = ()
    """Body parts that its operation's own word names, any of which belongs."""
    words: tuple[str, ...] = ()
    """The rest, which name a body part or narrow the codes."""
    denied: tuple["ProcedureIdea", ...] = ()
    """What follows "without"."""


def read_procedure_idea(phrase: str) -> ProcedureIdea:
    wanted, *denied = (_read(content_words(part)) for part in usual_wording(phrase).split(" without "))
    return replace(wanted, denied=tuple(denied))


def is_procedure_name(title: str) -> bool:
    idea = read_procedure_idea(title)
    is_nothing_else = bool(idea.named) and all(map(title_filter, idea.words))
    return is_nothing_else or bool(_names_among(content_words(without_shorthand(title))))


def may_be_diagnosis(title: str) -> bool:
    """As "kidney transplant status" and "cataract" may, though each has the name of a procedure."""
    words = content_words(_REASON.sub("", usual_wording(title)))
    stems, names = frozenset(map(stem, words)), _names_among(words)
    named = frozenset().union(*(each.stems for each in names))
    if any(state <= stems and not (len(state) == 1 and state <= named) for state in word_list("states")):
        return True
    says_surgery = any(word <= stems for word in word_list("surgery"))
    return (
        bool(names) and not says_surgery and all(each.stems in word_list("also_diagnoses") for each in names)
    )


def _read(words: Sequence[str]) -> ProcedureIdea:
    """The fullest names among these words, or else an operation."""
    text, names = " ".join(words), _names_among(words)
    named = frozenset().union(*(each.stems for each in names))
    rest = [word for word in words if stem(word) not in named]
    undoing = [word for word in rest if stems_of(word) in word_list("undoing")]
    if names and not undoing:
        return ProcedureIdea(text, names, words=_unfilled(rest))
    for word in () if names else [*undoing, *words]:
        if operation := operation_of(word):
            return _operation(words, word, *operation)
    return ProcedureIdea(text, words=_unfilled(words))


def _names_among(words: Sequence[str]) -> tuple[NamedProcedure, ...]:
    """The fullest. Of two with the same stems, such as defibrillator and defibrillation, the one written."""
    stems, text = set(map(stem, words)), " ".join(words)
    found = [each for each in named_procedures() if each.stems <= stems]
    by_stems: dict[frozenset[str], NamedProcedure] = {}
    for each in sorted(found, key=lambda each: each.name not in text):
        by_stems.setdefault(each.stems, each)
    return tuple(each for own, each in by_stems.items() if not any(own < other for other in by_stems))


def _operation(words: Sequence[str], own: str, operations: str, roots: list[str]) -> ProcedureIdea:
    others = [word for word in words if word != own and (word == "artery" or _unfilled([word]))]
    if stems_of(own) in word_list("vascular") and _VEINS.isdisjoint(others) and "artery" not in others:
        others.append("artery")
    if own.endswith("ostomy") and len(roots) > 1:
        # A gastrojejunostomy is a bypass of the stomach, and only ends at the jejunum.
        operations, roots, others = _BYPASS, roots[:1], [*others, *roots[1:]]
    sites = tuple(site for root in roots for site in sites_of(root))
    return ProcedureIdea(" ".join(words), (), operations, sites, tuple(others))


def _unfilled(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if frozenset([stem(word)]) not in word_list("filler"))
