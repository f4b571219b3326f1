"""Text to terms. A term is a word's stem, marked if the text denies it: "without coma" gives "¬coma"."""

import re
import unicodedata

from clinvouch.text.negation import denied_in_name
from clinvouch.text.tokens import split_words, word_set
from clinvouch.text.tokens import stem as stem

DENIED = "¬"

_ARTICLE = re.compile(r"(?:^A|(?<![\w-])a)\s(?=[A-Za-z])|['\u2019]s\b|\(s\)")
"""The letter of "hepatitis A" stays."""
_PRE = re.compile(r"\bpre[- ]")
"""Joined to its word, since pre-eclampsia is not eclampsia."""
_NOT_TERMS = frozenset(",;:.!?()[]\n") | word_set(
    """an and are as at be but by due except excluding for from has have in into is it its no non not of on or
    that the their them these this those to was were when where which who with without"""
)


def read_words(text: str) -> list[tuple[str, bool]]:
    """Each content word in lower case, and whether the text denies it."""
    plain = unicodedata.normalize("NFKD", _ARTICLE.sub(" ", text)).encode("ascii", "ignore").decode()
    words = split_words(_PRE.sub("pre", plain.lower().replace("other than", "except")))
    denied = denied_in_name(words)
    return [(word, place in denied) for place, word in enumerate(words) if word not in _NOT_TERMS]


def term(word: str, denied: bool) -> str:
    return DENIED + stem(word) if denied else stem(word)


def terms(text: str) -> tuple[str, ...]:
    """The distinct terms of `text`, in order."""
    return tuple(dict.fromkeys(term(*word) for word in read_words(text)))


def opposite(of: str) -> str:
    return of.removeprefix(DENIED) if of.startswith(DENIED) else DENIED + of
