"""The lists of words in `data/words.txt`."""

from functools import cache

from clinvouch.drugs.names import DrugMention
from clinvouch.text.lexicon import data_lines, term_set


@cache
def listed(name: str) -> frozenset[str]:
    """The terms of the list called `name`, and of those whose names begin with it."""
    lines = (line.partition(": ") for line in data_lines("words.txt", "clinvouch.drugs"))
    words = [word for own, _, words in lines if f"{own} ".startswith(f"{name} ") for word in words.split()]
    return frozenset(term for word in words for term in term_set(word))


def is_food(drug: DrugMention) -> bool:
    """Alcohol and grapefruit meet restrictions as drugs do, but have no label and are no text's subject."""
    return bool(term_set(drug.name) & listed("taken like a drug"))
