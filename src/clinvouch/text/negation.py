"""What a text says is not so: "no history of asthma", "I am not pregnant", "rash: not observed".

A prohibition denies nothing: "do not take it with warfarin" does not say that warfarin is absent.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from clinvouch.text.tokens import (
    AUXILIARIES,
    CONJUNCTIONS,
    MODALS,
    PREPOSITIONS,
    PRONOUNS,
    Token,
    tokenize,
    word_set,
)

_OF_A_NOUN = word_set("no without denies denied neither")
_OF_A_VERB = word_set("not never")
_TWO_WORDS = {("negative", "for"), ("free", "of"), ("absence", "of"), ("other", "than"), ("rather", "than")}
_HEDGES = word_set("sure certain know yet only just anymore longer more less clear idea")
"""Just after a negation, these rule nothing out: "not sure", "not yet", "no more than"."""
_FINDINGS = word_set("observed reported seen found detected present noted identified")
_ABSENT = word_set("absent none negative denied")
_WITHIN_A_NOUN = word_set("of to")
_SUBJECTS = word_set("i he she we they you it")
_PARTICIPLES = word_set("taking using getting having being giving starting stopping receiving swallowing")
_ANY_CUE = _OF_A_NOUN | _OF_A_VERB | _ABSENT | {"non", "ruled", *(second for _, second in _TWO_WORDS)}
_PUNCTUATION = frozenset(".;:!?()[]\n")
_LONGEST_SCOPE = 40
_IN_A_NAME = word_set("without not no except excluding")
_ANY_CUE_IN_A_NAME = _IN_A_NAME | {"non"}


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, position: int) -> bool:
        return self.start <= position < self.end


def denied_spans(text: str, tokens: Sequence[Token] | None = None) -> list[Span]:
    """The scope of each denial, without the word that denies.

    >>> text = "No asthma or gout, but pregnant"
    >>> [text[start:end] for start, end in denied_spans(text)]
    ['asthma or gout']
    """
    tokens = tokenize(text) if tokens is None else tokens
    words = [token.text for token in tokens]
    return [Span(tokens[first].start, tokens[end - 1].end) for first, end in _scopes(words) if first < end]


def denied_in_name(words: Sequence[str]) -> set[int]:
    """The places of the words that a code's name denies.

    A name is not a sentence. "Absence of limb" denies nothing, "except" does, and an aside changes nothing.
    """
    denied: set[int] = set()
    if _ANY_CUE_IN_A_NAME.isdisjoint(words):
        return denied
    denying = outside = False
    length = 0
    for at, (before, word) in enumerate(pairwise(["", *words])):
        if word == "(":
            outside = denying
        elif word == ")":
            denying = outside
        elif word in _IN_A_NAME:
            denying, length = True, 0
        elif _ends_in_name(before, word, length) and not (denying and _is_in_list(words[at:])):
            denying = False
        elif denying or before == "non":
            denied.add(at)
            length += word not in ("and", "or", "of", "the")
    return denied


def _ends_in_name(before: str, word: str, length: int) -> bool:
    """It goes on in "without loss of vision" and "not resulting in stroke", not "without foreign body of"."""
    if word in ("of", "on"):
        return length > 1
    if word in ("in", "due"):
        return before not in ("not", "resulting")
    return word in (",", ";", ":", "with", "but")


def _is_in_list(rest: Sequence[str]) -> bool:
    """Whether a comma only parts items, as in "without agitation, psychosis, and anxiety"."""
    clause = list(takewhile(lambda word: word not in ("with", "without"), rest))
    return rest[0] == "," and not {(",", "and"), (",", "or")}.isdisjoint(pairwise(clause))


def is_prohibition(words: Sequence[str], at: int) -> bool:
    """Whether the "not" or "never" at `at` gives an order, as in "should not" and "Do not"."""
    before = words[at - 1] if at else "."
    if before in MODALS:
        return before not in ("will", "would", "may", "might", "could")
    if before == "do":
        subject = words[at - 2] if at > 1 else "."
        opens_clause = not subject[0].isalnum() or subject in CONJUNCTIONS or subject in ("and", "please")
        return (opens_clause and subject not in ("who", "that", "which")) or _is_capped(words, at)
    return words[at] == "never" and (not before[0].isalnum() or before in ("and", "but", "so"))


def _is_capped(words: Sequence[str], at: int) -> bool:
    """A heading runs into "Do not exceed" with no stop between them."""
    return words[at - 2] not in _SUBJECTS and words[at + 1 : at + 2] in (["exceed"], ["use"], ["administer"])


def _scopes(words: list[str]) -> Iterator[tuple[int, int]]:
    for at, word in enumerate(words):
        if word not in _ANY_CUE:
            continue
        after = words[at + 1] if at + 1 < len(words) else "."
        before = words[at - 1] if at else "."
        if _denies_backward(words, at):
            yield _clause_start(words, at), at
        elif after in _HEDGES or (after == "any" and words[at + 2 : at + 3] == ["more"]):
            continue
        elif word == "non":
            yield at + 1, min(at + 2, len(words))
        elif (word in _OF_A_NOUN and (before, word) != ("or", "without")) or (before, word) in _TWO_WORDS:
            end = _noun_end(words, at + 1)
            # "No evidence that it helps" denies the clause too.
            yield at + 1, _clause_end(words, end + 1) if words[end : end + 1] == ["that"] else end
        elif word in _OF_A_VERB and not is_prohibition(words, at) and before != "or":
            end = _clause_end(words, at + 1)
            if words[end - 1] not in ("anymore", "more", "yet") and after not in ("think", "believe"):
                yield at + 1, end


def _denies_backward(words: list[str], at: int) -> bool:
    """ "Rash: absent", "Liver injury was not observed"."""
    before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else "."
    if before != ":" and before not in AUXILIARIES:
        return False
    if words[at] in _ABSENT or (words[at], before) == ("no", ":"):
        return after in _FINDINGS or not after[0].isalnum()
    return (words[at] == "not" and after in _FINDINGS) or (words[at], after) == ("ruled", "out")


def _clause_start(words: list[str], at: int) -> int:
    first = at - 1
    while first > max(0, at - _LONGEST_SCOPE) and words[first - 1] not in _PUNCTUATION | CONJUNCTIONS | {","}:
        first -= 1
    return first


def _noun_end(words: list[str], first: int) -> int:
    """A noun phrase, or a list of them, ends where a verb or another phrase begins."""
    for at in range(first, min(len(words), first + _LONGEST_SCOPE)):
        word = words[at]
        opens_phrase = word in PREPOSITIONS and word not in _WITHIN_A_NOUN
        is_verb = word in AUXILIARIES or word in MODALS or (word in _PARTICIPLES and at > first)
        if opens_phrase or is_verb or _ends_clause(words, at) or (word == "and" and words[first - 1] == "no"):
            return at
    return min(len(words), first + _LONGEST_SCOPE)


def _clause_end(words: list[str], first: int) -> int:
    last = min(len(words), first + _LONGEST_SCOPE)
    ends = (at for at in range(first, last) if _ends_clause(words, at) or words[at] in ("and", "with"))
    return next(ends, last)


def _ends_clause(words: list[str], at: int) -> bool:
    if words[at] == ",":
        return not _list_goes_on(words, at)
    return words[at] in _PUNCTUATION or words[at] in CONJUNCTIONS or words[at] in _SUBJECTS - {"it"}


def _list_goes_on(words: list[str], comma: int) -> bool:
    """ "No asthma, gout or diabetes" denies three things, and "No asthma, pregnant" one."""
    for word in words[comma + 1 : comma + 12]:
        if word in ("or", "nor"):
            return True
        if word in _PUNCTUATION or word in PRONOUNS or word in AUXILIARIES or word in MODALS:
            return False
        if word in CONJUNCTIONS or word in PREPOSITIONS or word in _OF_A_NOUN or word in _PARTICIPLES:
            return False
    return False
