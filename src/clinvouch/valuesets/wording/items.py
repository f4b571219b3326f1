"""From a stretch of a request to the whole phrases that it lists."""

import re
from itertools import dropwhile

from clinvouch.text.tokens import FUNCTION_WORDS
from clinvouch.valuesets.wording.coordination import Vocabulary
from clinvouch.valuesets.wording.framing import framed
from clinvouch.valuesets.wording.ranges import spelled_out_list
from clinvouch.valuesets.wording.terms import terms

LONGEST_ITEM = 8
"""In terms. A longer stretch of a scope describes the set, and names no one thing."""

_WITHOUT = re.compile(r"(.*?\w) without ((?:(?! with | in | due to ).)+)(.*)")
_THE_REST = re.compile(r"^other (?!specified|and |or )")
"""After the first item of a list, "other dementias" makes it all of them."""
_DENIALS = ("no", "not", "non", "without")


def items_of(text: str, vocabulary: Vocabulary, *, is_list: bool = False) -> list[str]:
    """Each with the words that it shares with the others. With `is_list`, every comma parts two items."""
    if denial := _WITHOUT.fullmatch(text):
        present, absent, rest = denial.groups()
        if (" or " in present and "," not in text) if is_list else " or " in absent:
            absent = " without ".join(items_of(absent, vocabulary, is_list=True))
            return [f"{each} without {absent}{rest}" for each in items_of(present, vocabulary)]
    frame = framed(text)
    phrases = spelled_out_list(frame.topic, vocabulary, is_list=is_list)
    items = [each for each in map(trimmed, phrases) if terms(each) and each not in FUNCTION_WORDS]
    if len(items) == 1:
        return [f"{frame.opening}{items[0]}{frame.closing}"]
    items[1:] = [each if is_list else _THE_REST.sub("", each) for each in items[1:]]
    return [frame.around(each) for each in items]


def trimmed(phrase: str, stems: frozenset[str] = frozenset()) -> str:
    """Without small words, or words with these stems, at either end. A final letter is a type."""

    def is_small(word: str) -> bool:
        return not re.search(r"[\d<>≤≥]", word) and word not in _DENIALS and stems.issuperset(terms(word))

    words = list(dropwhile(is_small, phrase.split()))
    while words and is_small(words[-1]) and not re.fullmatch(r"[a-zA-Z]\W*", words[-1]):
        words.pop()
    return " ".join(words).strip(" .")
