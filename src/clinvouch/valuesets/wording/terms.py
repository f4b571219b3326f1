"""Text to terms. A term is a word's stem, marked if the text denies it: "without coma" gives "¬coma"."""

import re
import unicodedata
from collections.abc import Iterator

from clinvouch.text.tokens import stem as stem

DENIED = "¬"

_TOKEN = re.compile(r"[a-z0-9]+(?:\.\d+)?|[,;:()]")
_ARTICLE = re.compile(r"(?:^A|(?<![\w-])a)\s(?=[A-Za-z])|['\u2019]s\b|\(s\)")
_PRE = re.compile(r"\bpre[- ]")
"""Joined to its word, since pre-eclampsia is not eclampsia."""
_SMALL_WORDS = (
    "an and are as at be by due for from has have in into is it its of on or that the their them these this "
    "those to was were when where which who with"
)
_GLUE = frozenset(_SMALL_WORDS.split())
_DENIALS = frozenset({"without", "not", "no", "except", "excluding"})
_DENIAL_ENDS = frozenset({*",;:", "with", "but"})


def read_words(text: str) -> Iterator[tuple[str, bool]]:
    """Each content word in lower case, and whether the text denies it."""
    plain = unicodedata.normalize("NFKD", _ARTICLE.sub(" ", text)).encode("ascii", "ignore").decode()
    denying, denied, previous, outside = False, 0, "", False
    for token in _TOKEN.findall(_PRE.sub("pre", plain.lower().replace("other than", "except"))):
        if token == "(":
            outside = denying
        elif token == ")":
            denying = outside
        elif token in _DENIALS:
            denying, denied = True, 0
        elif _ends_denial(token, previous, denied):
            denying = False
        elif token not in _GLUE and token != "non":
            yield token, denying or previous == "non"
            denied += 1
        previous = token


def _ends_denial(token: str, previous: str, denied: int) -> bool:
    """It goes on in "without loss of vision" and "not resulting in stroke", not "without foreign body of"."""
    if token == "of":
        return denied > 1
    if token in ("in", "due"):
        return previous not in ("not", "resulting")
    return token in _DENIAL_ENDS


def term(word: str, denied: bool) -> str:
    return DENIED + stem(word) if denied else stem(word)


def terms(text: str) -> tuple[str, ...]:
    """The distinct terms of `text`, in order."""
    return tuple(dict.fromkeys(term(*word) for word in read_words(text)))


def opposite(of: str) -> str:
    return of.removeprefix(DENIED) if of.startswith(DENIED) else DENIED + of
