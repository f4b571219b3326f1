"""Words, their stems, and the small words that carry no subject of their own."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from Stemmer import Stemmer

_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+(?:['\u2019][^\W\d_]{1,2}\b)?|[,;:.!?()\[\]\n]")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_UNSTEMMED = word_set(
    """colonization continuous continuously generalized influenzae occupational personality pneumoniae several
    sterilization systemic underlying"""
)
"""A stemmer would take these for other words: a bacterium for its disease, or "several" for "severe"."""
PREPOSITIONS = word_set(
    """about above across after against along among around as at before below beside between beyond by despite
    during for from in into of off on onto out over per since than through throughout to toward towards under
    until up upon via with within without"""
)
CONJUNCTIONS = word_set(
    """although because but except however if once so that though unless when whenever where whereas whether
    which while who whom whose"""
)
MODALS = word_set("can cannot could may might must ought shall should will would")
AUXILIARIES = word_set("am are be been being did do does had has have having is was were")
PRONOUNS = word_set(
    """anybody anyone anything everyone he her hers him his i it its itself me my nobody our she somebody
    someone something their them themselves these they this those us we you your yours yourself"""
)
FUNCTION_WORDS = (
    PREPOSITIONS
    | CONJUNCTIONS
    | MODALS
    | AUXILIARIES
    | PRONOUNS
    | word_set(
        """a again all already also an and another any both each eg either else etc even ever every here how
        ie just many more most much neither never no non none nor not now only or other others own same some
        still such the then there too very what why yet"""
    )
)
ARTICLES = word_set("a an the your my his her their")
"""A phrase is the same with or without these: "slows the heart rate"."""
_CONTRACTED = {"can't": "can", "won't": "will", "shan't": "shall"}


class Token(NamedTuple):
    text: str
    """In lower case. A contraction is its first word and, for "n't", a token "not"."""
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        return self.text[0].isalnum()


def tokenize(text: str) -> list[Token]:
    """Words, numbers and the punctuation that divides a sentence.

    >>> [token.text for token in tokenize("Don't take 2.5 mg.")]
    ['do', 'not', 'take', '2.5', 'mg', '.']
    """
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        word, span = match[0].lower().replace("\u2019", "'"), match.span()
        if "'" not in word and word != "cannot":
            tokens.append(Token(word, *span))
        elif word == "cannot":
            tokens += [Token("can", *span), Token("not", *span)]
        elif word.endswith("n't") and len(word) > 3:
            tokens += [Token(_CONTRACTED.get(word, word[:-3]), *span), Token("not", *span)]
        else:
            tokens.append(Token(word.partition("'")[0], *span))
    return tokens


def split_words(text: str) -> list[str]:
    """The texts of `tokenize(text)`, several times sooner."""
    lower = text.lower()
    if "'" in lower or "cannot" in lower or not text.isascii():
        return [token.text for token in tokenize(text)]
    return _TOKEN.findall(lower)


def without_articles(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.text not in ARTICLES]


@lru_cache(maxsize=1 << 18)
def stem(word: str) -> str:
    """The stem of a lower-case word, the same for its British and American spellings."""
    if word in _UNSTEMMED:
        return word
    american = re.sub(r"[ao]e(?=..)", "e", re.sub(r"(?<=...)our(?=s?$)", "or", word))
    if american.endswith("itis"):
        # A stemmer would take hepatitis for "hepatic", and sinusitis for "sinus".
        return american
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    return str(Stemmer("english", 0).stemWord(american))
