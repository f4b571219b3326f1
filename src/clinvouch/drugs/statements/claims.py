"""A claim, and the same claim in the words of one document."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clinvouch.drugs.language.classes import stem_classes
from clinvouch.drugs.language.terms import WORD, lexicon_terms, term_set
from clinvouch.drugs.mentions import Mention, is_everyday
from clinvouch.drugs.reading import SUBJECT, Reading, Wording
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.checks import Name

PRONOUN = re.compile(r"(?i)^(?:it|they)\b|\b(?:this|the) (?:drug|medicine|medication)\b|(?<=take )it\b")
_RARE_RANK = 30_000
_CAPITALISED_RARE_RANK = 12_000
_PREFIX = re.compile(r"^(?:un|non|over|under|out|left|back)(?=\w{4})")
_ENDING = re.compile(r"(?:s|es|ed|d|ing|ly|y)$")


@dataclass(frozen=True, slots=True)
class Statement:
    """One claim as it was written, and the drugs that it is about."""

    text: str
    meaning: str
    """The claim with what it takes from its neighbours: a condition, headings, a list's lead-in.
    Empty if the text claims nothing."""
    drugs: tuple[Mention, ...]
    """Those named in `meaning`."""
    subjects: tuple[Mention, ...]
    """The drugs whose labels to read: those named, and the one that the text was last about."""
    rival: str = ""
    """For a claim that takes its subject from earlier text: another name that it may be about."""
    groups: frozenset[str] = frozenset()
    """The patients of whom earlier text spoke, if the claim names none."""


def opening(text: str, drugs: Sequence[Mention]) -> str:
    """What stands before the second drug of `text`, with `_` for the first."""
    return f"{text[: drugs[0].start]}_{text[drugs[0].end : drugs[1].start]}"


def in_words_of(
    reading: Reading, text: str, drugs: Sequence[Mention], shelf: Shelf
) -> tuple[Wording, tuple[Name, ...]]:
    """`text` as `reading` would word it, and the names in it that a supporting passage must have."""
    names: list[Name] = []
    for drug in reversed(drugs):
        spelled, rest = drug.name.replace("+", " and "), text[drug.end :]
        if reading.is_about(drug.name):
            spelled = SUBJECT
            rest = re.sub(r"^-[a-z]{4}\b", "", rest) if drug.name.endswith("mab") else rest
        else:
            names.append(Name(spelled, frozenset(drug_classes(drug, shelf))))
        text = text[: drug.start] + spelled + rest
    named = {name.written for name in names}

    def generic_alone(pair: re.Match[str]) -> str:
        # A brand that is not stored, with its generic name beside it, adds nothing to check.
        unknown = _is_foreign(pair[1], reading, shelf, suspect=not is_everyday(pair[1], shelf.nli.word_rank))
        return pair[2] if unknown and pair[1].lower() not in named else pair[0]

    text = re.sub(rf"\b([A-Z][a-z]+) \(({SUBJECT}|[a-z/ ]+)\)", generic_alone, text)
    unnamed = reading.document.product is not None and SUBJECT not in text
    wording = reading.word(PRONOUN.sub(SUBJECT, text) if unnamed else text)
    # In a sentence that does not name the drug, any strange capital may be its real subject.
    names += [
        Name(word)
        for word in WORD.findall(wording.text)
        if word not in named and _is_foreign(word, reading, shelf, suspect=unnamed and word[0].isupper())
    ]
    return wording, tuple(names)


def drug_classes(drug: Mention, shelf: Shelf) -> set[str]:
    return {
        found
        for part in {drug.name, *drug.name.split("+")}
        for found in shelf.store.classes(part) | stem_classes(part)
    }


def _is_foreign(word: str, reading: Reading, shelf: Shelf, *, suspect: bool) -> bool:
    """Whether a word is both rare in English and absent from the document, as an unknown drug's name is."""
    found = term_set(word)
    if word == SUBJECT or len(word) < 4 or found <= lexicon_terms() or all(map(reading.has, found)):
        return False
    ranks = (shelf.nli.word_rank(form) or _RARE_RANK for form in {*_roots(word.lower()), *found})
    return suspect or min(ranks) >= (_CAPITALISED_RARE_RANK if word[0].isupper() else _RARE_RANK)


def _roots(word: str) -> Iterator[str]:
    """The word, and those from which English may have made it: "unexplained" is no drug's name."""
    for form in (word, _PREFIX.sub("", word)):
        yield form
        if len(root := _ENDING.sub("", form)) > 3:
            yield from (root, f"{root}e")
