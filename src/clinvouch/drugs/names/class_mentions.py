"""Finding the classes of drugs that a text names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from clinvouch.drugs.names.enzymes import find_enzyme_classes, is_enzyme_class
from clinvouch.drugs.names.words import Word, split_words
from clinvouch.terminology.drug_classes import drug_classes
from clinvouch.terminology.drug_names import NEEDS_ITS_SALT, name_words
from clinvouch.text.tokens import word_set

_DRUG_NOUNS = word_set(
    "agent analgesic antibiotic class drug medication medicine preparation product therapy therapie"
)
_NOT_THE_DRUGS = word_set(
    """action activity dependence effect laxative level overdose propertie reaction receptor resistance
    response symptom syndrome toxicity withdrawal"""
)
"""After one of these, as in "anticholinergic effects", the wording describes something else."""
_QT_TAIL = word_set("interval")


@dataclass(frozen=True, slots=True)
class ClassMention:
    written: str
    start: int
    end: int
    classes: tuple[str, ...]
    """A drug is meant if it is in any of them."""


def find_classes(text: str) -> list[ClassMention]:
    """In order, with no two overlapping.

    >>> [mention.classes for mention in find_classes("Avoid NSAIDs and strong CYP3A4 inhibitors.")]
    [('NSAID',), ('strong CYP3A inhibitor',)]
    """
    spans = sorted([*find_enzyme_classes(text), *_named_classes(text)], key=lambda span: (span[0], -span[1]))
    mentions: list[ClassMention] = []
    for start, end, classes in spans:
        if not mentions or start >= mentions[-1].end:
            mentions.append(ClassMention(text[start:end], start, end, classes))
    return mentions


def _named_classes(text: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    words = split_words(text.replace("β", "b").replace("\u03b1", "a"))
    keys = [_singular(word.text) for word in words]
    wordings = _wordings()
    for at, key in enumerate(keys):
        for wording, name in wordings.get(key, ()):
            end = at + len(wording)
            if tuple(keys[at:end]) == wording and _names_drugs(text, words, keys, at, end):
                if end < len(keys) and keys[end] in _DRUG_NOUNS | _QT_TAIL and _adjoins(text, words, end):
                    end += 1
                first = (
                    at - 1 if at and wording[0] in ("that", "known") and keys[at - 1] in _DRUG_NOUNS else at
                )
                yield words[first].start, words[end - 1].end, (name,)
                break


def _names_drugs(text: str, words: Sequence[Word], keys: Sequence[str], first: int, end: int) -> bool:
    before = keys[first - 1] if first and _adjoins(text, words, first) else ""
    after = keys[end] if end < len(keys) and _adjoins(text, words, end) else ""
    is_salt = keys[first] == "nitrate" and (before in NEEDS_ITS_SALT or before.endswith("azole"))
    is_plural = words[end - 1].text.endswith("s")
    return not is_salt and before != "non" and (is_plural or after not in _NOT_THE_DRUGS)


def _adjoins(text: str, words: Sequence[Word], at: int) -> bool:
    return text[words[at - 1].end : words[at].start] in (" ", "-")


def _singular(word: str) -> str:
    word = {"b": "beta"}.get(word, word)
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


@cache
def _wordings() -> dict[str, list[tuple[tuple[str, ...], str]]]:
    """By first word, the longest first."""
    table = defaultdict(list)
    for each in drug_classes().values():
        if not is_enzyme_class(each.name):
            for wording in (each.name, *each.wordings):
                words = tuple(map(_singular, name_words(wording)))
                table[words[0]].append((words, each.name))
    return {word: sorted(found, key=lambda pair: -len(pair[0])) for word, found in table.items()}
