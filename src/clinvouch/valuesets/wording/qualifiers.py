"""Words that tell one kind of a condition from another: type 1 or 2, hepatitis B or C, left or right."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from clinvouch.valuesets.wording.terms import read_words, stem, terms

Qualifiers = Mapping[str, frozenset[tuple[str, ...]]]
"""For each thing that a text qualifies, the values that it gives. "Stage 3a" gives stage: ("3", "a")."""

_OPPOSITES = ("left right", "acute chronic", "benign malignant", "systolic diastolic")
_PAIR_OF = {word: pair for pair in _OPPOSITES for word in pair.split()}
_ORDINALS = {word: str(n) for n, word in enumerate(["first", "second", "third", "fourth", "fifth"], 1)}
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii"
_NUMERALS = {word: str(n) for n, word in enumerate(_ROMAN.split(), 1)}
_MARK = re.compile(r"(\d{1,2})([a-d]?)|([a-z])(\d{0,2})")
_RANGE = re.compile(r"\b(\d)[a-d]?\s*(?:[-\u2013]|to|through)\s*(?:stage\s+)?(\d)\b")
_OPEN_ENDED = re.compile(
    r"[+<>\u2264\u2265]|\b(?:above|below|than|least|up to"
    r"|(?:or|and) (?:higher|lower|greater|more|less|worse|up))\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 14)
def qualifiers(text: str) -> Qualifiers:
    """Denied words do not count, nor do the numbers of an open range, such as "stage 3 or higher"."""
    listed = _RANGE.sub(lambda ends: " ".join(map(str, range(int(ends[1]), int(ends[2]) + 1))), text)
    found: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    numbered, last_word = not _OPEN_ENDED.search(text), ""
    ordinals: list[tuple[str, ...]] = []
    for word in (word for word, denied in read_words(listed) if not denied):
        if word in _ORDINALS:
            ordinals.append((_ORDINALS[word],))
        elif mark := _MARK.fullmatch(_NUMERALS.get(word, word)):
            if last_word and numbered:
                found[last_word].add(tuple(filter(None, mark.groups())))
        else:
            last_word = stem(word)
            if ordinals and numbered:
                found[last_word].update(ordinals)
            if word in _PAIR_OF:
                found[_PAIR_OF[word]].add((word,))
            ordinals = []
    return {subject: frozenset(values) for subject, values in found.items()}


def listed_parts(name: str) -> list[tuple[str, ...]]:
    """The terms of each item of a name such as "Fracture of rib, sternum and spine", if it is a list."""
    bare = re.sub(r"\(.*?\)", "", name)
    return [terms(part) for part in re.split(",| and ", bare)] if " and " in bare else []


def agree(ours: frozenset[tuple[str, ...]], theirs: frozenset[tuple[str, ...]]) -> bool:
    """Whether two texts share a value. Stage 3a is stage 3 too."""
    return any(a[: len(b)] == b[: len(a)] for a in ours for b in theirs)
