"""Drugs in a request for diagnoses, which name few drugs and many classes."""

from collections.abc import Iterator
from functools import cache

from clinvouch.terminology.drug_classes import classes_of, drug_classes
from clinvouch.terminology.drug_names import common_names
from clinvouch.valuesets.wording.words import listed


def is_drug(word: str) -> bool:
    """Whether a word in lower case is an ingredient, a brand or a class."""
    return (
        word in _ingredients() or word in _class_words() or bool(classes_of(word))
    ) and word not in listed("kinds", "no_drug")


def broader_names(word: str) -> Iterator[str]:
    """What else a code may call a drug: its ingredient, then its classes, the narrowest first."""
    ingredient = _ingredients().get(word, word)
    if ingredient != word:
        yield ingredient
    classes = (drug_classes()[name] for name in sorted(classes_of(ingredient)))
    for each in sorted(classes, key=lambda each: len(each.members)):
        yield from (wording.lower() for wording in (each.name, *each.wordings[:1]))


@cache
def _ingredients() -> dict[str, str]:
    """By each name that is not also an everyday word, a drug's first ingredient."""
    names = (name for name in common_names() if not name.doubtful and not name.written.isupper())
    return {name.written.lower(): name.drug.ingredients[0] for name in names}


@cache
def _class_words() -> frozenset[str]:
    return frozenset(name.lower() for name in drug_classes())


def with_classes(text: str) -> list[str]:
    """The text with each broader name of a drug in that drug's place."""
    return [
        text.replace(word, name) for word in text.split() if is_drug(word) for name in broader_names(word)
    ]
