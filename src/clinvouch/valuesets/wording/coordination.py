"""Spelling out a list whose items share words: "colon or rectal cancer" is colon cancer or rectal cancer.

Grammar alone cannot tell that from "asthma or chronic bronchitis", so the terminology is asked which readings
it knows.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from clinvouch.text.tokens import PREPOSITIONS
from clinvouch.valuesets.wording import lexicon
from clinvouch.valuesets.wording.drugs import is_drug, with_classes
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import idle_terms

_PAUSE = re.compile(r"[,;:()\[\]]|\s[-\u2013\u2014]+\s")
_CONJUNCTION = re.compile(r"\b(?:and ?/ ?or|n?or|and|plus|versus|vs|as well as)\b|[/&]|\s\+\s", re.IGNORECASE)
_OR = re.compile(r"\bor\b", re.IGNORECASE)
_LINKS = PREPOSITIONS | {"due", "following", "complicating", "requiring"}
_ADJECTIVE = re.compile(
    r"[\w-]{3,}(?:ic|ive|al|ous|ed|ary|ar|(?<!m)ent|ory|able|[nt]ant|ete)|acute|left|right|upper|lower|open",
    re.IGNORECASE,
)
_DISEASE = re.compile(r"\w{3,}(?:oma|itis|emia|pathy|osis|iasis|rrhea|algia|plegia)s?", re.IGNORECASE)
_MOST_ITEMS = 40
_LONGEST_SHARED = 8

Words = Sequence[str]


class Vocabulary(Protocol):
    """What the installed terminologies can say about a phrase."""

    def uses(self, phrase: str) -> bool:
        """Whether one code says all of it."""

    def is_name(self, phrase: str) -> bool:
        """Whether it is a name of some code, with nothing more."""

    def is_clause(self, phrase: str) -> bool:
        """Whether it is a name, or a whole clause of one: "... with diabetic neuropathy"."""

    def is_head(self, word: str) -> bool:
        """Whether names use it for the thing that they name, as "fracture", and not for its site or kind."""


def alternatives(text: str, vocabulary: Vocabulary, *, is_list: bool = False) -> list[str]:
    """Each thing that `text` lists, in full. With `is_list`, every comma parts two items."""
    segments = [segment for segment in _PAUSE.split(text) if terms(segment)][:_MOST_ITEMS]
    if _is_one_thing(text, vocabulary):
        return [" ".join(" ".join(segments).split())]
    done: list[str] = []
    items: list[str] = []
    is_spelled_out = False
    for number, segment in enumerate(segments):
        more = [segment] if _is_one_thing(segment, vocabulary) else _CONJUNCTION.split(segment)
        is_last_item = not terms(more[0])
        more = [" ".join(item.split()).strip("-") for item in more if terms(item)][:_MOST_ITEMS]
        list_goes_on = any(map(_CONJUNCTION.search, segments[number:]))
        if not more:
            continue
        if (
            items
            and not is_list
            and not is_last_item
            and _modifies(items[-1], more, list_goes_on, vocabulary)
        ):
            heads = items if is_spelled_out else _shared(items, vocabulary)
            items, is_spelled_out = _modified(heads, _shared(more, vocabulary), vocabulary), True
        elif is_spelled_out or (len(items) > 1 and not list_goes_on and not is_list):
            done += items if is_spelled_out else _shared(items, vocabulary)
            items, is_spelled_out = more, False
        else:
            items += more
    done += items if is_spelled_out else _shared(items, vocabulary)
    return list(dict.fromkeys(done))[:_MOST_ITEMS]


def stands_alone(phrase: str, vocabulary: Vocabulary) -> bool:
    """Whether a phrase names a whole thing. "Diabetic" has the stem of one, but waits for its noun."""
    is_name = vocabulary.is_name(phrase) and not is_adjective(phrase)
    return is_name or bool(_DISEASE.fullmatch(phrase.strip()))


def is_adjective(word: str) -> bool:
    return bool(_ADJECTIVE.fullmatch(word.strip()))


def _is_noun(phrase: str, vocabulary: Vocabulary) -> bool:
    """Whether it is one word that some name has as a clause by itself, as "sequela" is."""
    return phrase.isalpha() and not is_adjective(phrase) and vocabulary.is_clause(phrase)


def _is_one_thing(text: str, vocabulary: Vocabulary) -> bool:
    """As "hand, foot and mouth disease" is, or a drug of two ingredients."""
    if _OR.search(text) or not _CONJUNCTION.search(text):
        return False
    if "/" in text:
        return " / " in text and vocabulary.uses(text)
    first = _CONJUNCTION.split(text)[0]
    return "and" in text.split() and not stands_alone(first, vocabulary) and vocabulary.is_clause(text)


def _modifies(head: str, items: Sequence[str], list_goes_on: bool, vocabulary: Vocabulary) -> bool:
    """Whether what follows a comma describes what came before, as in "pancreatitis, acute or chronic"."""
    item = items[0]
    are_adjectives = all(map(is_adjective, items)) and (len(items) > 1 or not list_goes_on)
    if are_adjectives or item.split()[0].lower() in _LINKS:
        return True
    if stands_alone(_shared(items, vocabulary)[0], vocabulary):
        return not stands_alone(head, vocabulary) and not list_goes_on and vocabulary.uses(f"{head} {item}")
    if not list_goes_on:
        return not _is_noun(item, vocabulary) or vocabulary.uses(f"{head} {item}")
    if _link_at(head.split()) and item.replace(" ", "").isalpha() and not is_adjective(item.split()[-1]):
        # "Fracture of hip, pelvis or spine" goes on listing sites.
        return False
    # In "liver, bile duct or gallbladder cancer", the first item is still waiting for its noun.
    is_whole = stands_alone(head, vocabulary) or len(terms(head)) > 1
    return is_whole and vocabulary.uses(f"{head} {item}")


def _modified(heads: Sequence[str], modifiers: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """A modifier that suits only some of the heads leaves the others as they are."""
    suited = [head for head in heads if any(vocabulary.uses(f"{head} {each}") for each in modifiers)] or heads
    return [f"{head} {each}".strip() for head in heads for each in (modifiers if head in suited else [""])][
        :_MOST_ITEMS
    ]


def _shared(items: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Each item with the words that it takes from the start of the first or the end of the last."""
    if len(items) < 2:
        return list(items)
    listed = [item.split() for item in items]
    first, last = listed[0], listed[-1]
    endings = [_ending(words, last, vocabulary) for words in listed[:-1]]
    whole = [[*first, *endings[0]]]
    for words, ending in zip(listed[1:], [*endings[1:], []], strict=True):
        own = len(words) - len(endings[0]) * (words is last)
        shared_end = endings[0] if first is listed[0] else []
        whole.append([*_beginning(first, shared_end, [*words, *ending], own, vocabulary), *words, *ending])
        if _link_at(words):
            first = whole[-1]
    return [" ".join(words) for words in whole]


def _ending(item: Words, last: Words, vocabulary: Vocabulary) -> Words:
    """What an item takes from the end of the last one. Items of a list tend to be equally long."""
    text = " ".join(item)
    if stands_alone(text, vocabulary) or is_complete(item, vocabulary):
        return _ending_of_whole(item, last, vocabulary)
    own = len(item) - (_link_at(item) + 1 if _link_at(item) else 0)
    starts = sorted(range(1, len(last)), key=lambda at: (_parts_a_name(last, at), abs(at - own), at))
    starts = starts[:_LONGEST_SHARED]
    for start in starts:
        if vocabulary.uses(" ".join([text, *last[start:]])) and not _describes_name(last, start, vocabulary):
            return last[start:]
    is_unfinished = is_adjective(item[-1]) and not vocabulary.is_clause(text)
    is_unfinished = is_unfinished or _goes_by_analogy(item, last, vocabulary)
    return last[starts[0] :] if starts and is_unfinished else []


def _describes_name(words: Words, at: int, vocabulary: Vocabulary) -> bool:
    """Whether the last word, at `at`, is a kind of the disease before it, as in "thalassemia minor"."""
    return (
        at == len(words) - 1 and bool(_DISEASE.fullmatch(words[at - 1])) and not vocabulary.is_head(words[at])
    )


def _ending_of_whole(item: Words, last: Words, vocabulary: Vocabulary) -> Words:
    """An item that needs no noun may still share a site, or itself describe one: "alcohol or drug abuse"."""
    if link := _link_at(last):
        takes_phrase = not _link_at(item) and vocabulary.uses(" ".join([*item, *last[link:]]))
        return last[link:] if takes_phrase else []
    start = last.index(item[-1]) + 1 if item[-1] in last else len(item)
    own, ending = last[:start], last[start:]
    if (
        idle_terms().issuperset(terms(" ".join(ending)))
        or is_adjective(own[-1])
        or _parts_a_name(last, start)
    ):
        return []
    is_alike = item[-1] in own or not _DISEASE.fullmatch(item[-1])
    return ending if is_alike and vocabulary.is_clause(" ".join([*item, *ending])) else []


def is_complete(item: Words, vocabulary: Vocabulary) -> bool:
    """Whether it has words to describe a noun, and the noun: "scalp laceration"."""
    head = item[-1]
    return (
        len(item) > 1
        and not is_adjective(head)
        and (stands_alone(head, vocabulary) or vocabulary.is_head(head))
    )


def _parts_a_name(words: Words, at: int) -> bool:
    """As a cut would between "bile" and "duct"."""
    pair = terms(" ".join(words[at - 1 : at + 1]))
    return len(pair) > 1 and not is_adjective(words[at - 1]) and lexicon.has_phrase(pair)


def _beginning(first: Words, first_ending: Words, item: Words, own: int, vocabulary: Vocabulary) -> Words:
    """What an item takes from the start of the first one. `own` counts the words that set it apart."""
    text = " ".join(item)
    alone = stands_alone(text, vocabulary)
    if own >= len(first) and not _link_at(first) and is_complete(item[:own], vocabulary):
        return []
    for length in _beginning_lengths(first, item, own):
        shared, rest = first[:length], " ".join([*first[length:], *first_ending])
        phrase = " ".join([*shared, text])
        if not alone:
            is_whole = shared[-1].lower() not in _LINKS and _is_noun(text, vocabulary)
            fits = vocabulary.is_clause(phrase) if is_whole else vocabulary.uses(phrase)
        elif shared[-1].lower() in _LINKS:
            # Items are alike: "history of stroke or TIA" lists histories, "fracture of hip or gout" does not.
            is_alike = shared[-1].lower() != "of" or stands_alone(rest, vocabulary)
            fits = is_alike and vocabulary.uses(phrase)
        else:
            # In "heart failure or asthma", the first item has no word to spare.
            is_alike = stands_alone(rest, vocabulary) or idle_terms().issuperset(terms(text))
            fits = is_alike and (vocabulary.is_clause(phrase) or vocabulary.is_name(" ".join([*first, text])))
        fits = fits or (is_drug(" ".join(shared)) and any(map(vocabulary.is_clause, with_classes(phrase))))
        if fits and terms(rest) != terms(text):
            return shared
    is_object = _link_at(first) and len(item) == 1 and not vocabulary.is_clause(text)
    if not alone and (is_object or _goes_by_analogy(item, first, vocabulary)):
        return first[: next(_beginning_lengths(first, item, own), 0)]
    return []


def _goes_by_analogy(item: Words, other: Words, vocabulary: Vocabulary) -> bool:
    """Where no code says the other item either, the terminology is silent, and a lone word is a fragment."""
    if len(item) > 1 or vocabulary.is_clause(item[0]) or not vocabulary.uses(item[0]):
        return False
    return not vocabulary.uses(" ".join(other))


def _beginning_lengths(first: Words, item: Words, own: int) -> Iterator[int]:
    link = _link_at(first)
    if link and item[0].lower() in _LINKS:
        yield link
    elif not _link_at(item[:own]):
        lengths = sorted(range(1, len(first)), key=lambda length: abs(len(first) - length - own))
        fresh = (length for length in lengths if not set(terms(first[length - 1])) & set(terms(item[0])))
        yield from [length for length in fresh if not link or length > link][:_LONGEST_SHARED]


def _link_at(words: Words) -> int:
    """Where the first preposition stands after the opening word; 0 if there is none."""
    return next((at for at, word in enumerate(words) if at and word.lower() in _LINKS), 0)
