"""The runs of specific words in a question: a condition, a test, a food."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from clinvouch.drugs.language.drug_names import FORMS
from clinvouch.drugs.language.terms import lexicon_terms, stem, term_set, worded_terms
from clinvouch.drugs.reading import SUBJECT
from clinvouch.drugs.shelf import Shelf
from clinvouch.search.embedder import Embedder, Vectors

_COMMON_RANK = 1200
_LEAST_CLINICAL = -0.02
# The words of asking, which name no circumstance.
_ASKING = term_set(
    """drink milligram ok okay fine alright safe safely acceptable appropriate allowed usable suitable
    advisable proceed ahead correct right dose drug start stop continue keep stay switch add
    prescribe recommend advice instruction guidance label labeling fda list indicated
    contraindicated precaution warning interact interaction interfere affect effect adjust monitor
    need periodic maximum minimum daily day week month year hour minute time tonight tomorrow
    yesterday today morning night weekend ago mg mcg ml min kg yo twice three four five six seven
    eight nine ten half first second third next last usual typical standard normal full miss double
    restart titrate titration load loading maintenance duration schedule target aim range
    therapeutic level lab blood test draw drawn treatment prevent help cure effective condition
    disease disorder problem issue reason risk harm concern data study reported linked shown mom dad
    mother father husband wife son daughter partner sister brother women men adult traveler lady guy
    recipient increase decrease before after concomitant history known prior past newly diagnosed
    develop currently recently bad mild moderate severe impairment function age old want wondering
    tell please plan push bump happen happens mean feel accident mistake bothering altogether
    instead anymore remember pill shot injection infusion taking absolute considered supposed
    chronic acute avoid wait type kind try option possible frequently amount"""
) | {stem(word) for word in (*FORMS, SUBJECT)}
_NEVER_TALK = term_set("cost price pay insurance generic maker color travel")
"""Everyday words for things that a label may well be silent on."""
_CLINICAL = """disease syndrome infection cancer diabetes arthritis rash pain nausea anxiety heart lung
    brain skin bone thyroid hormone enzyme vitamin potassium antibiotic vaccine herbal biopsy x-ray
    surgery juice coffee exercise driving sunlight hearing hair sleep obesity injury"""
_CONVERSATIONAL = """suggest finish option leave caused running appointment combo hurt getting tell think
    maybe really better good thing put bring anyway earlier possible okay go help work call come give find
    true wrong lots start want today usual"""
_directions: dict[str, Vectors] = {}


@dataclass(frozen=True, slots=True)
class Phrase:
    worded: tuple[tuple[str, str], ...]
    """Each term, with the word that gave it."""

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(term for term, _ in self.worded)

    @property
    def words(self) -> str:
        return " ".join(dict.fromkeys(word for _, word in self.worded))


def phrases_in(text: str, ignored: frozenset[str], shelf: Shelf) -> Iterator[Phrase]:
    """Each run of adjacent content words, unless it is one very common word."""
    for run in _runs(text, ignored | _ASKING):
        term, word = run[0]
        if (
            run[1:]
            or term in lexicon_terms() | _NEVER_TALK
            or (shelf.nli.word_rank(word.lower()) or math.inf) > _COMMON_RANK
        ):
            yield Phrase(tuple(run))


def clinical_core(phrase: Phrase, text: str, shelf: Shelf) -> Phrase:
    """A phrase without the words of talk at its edges: "layer benzoyl peroxide" without "layer".

    It is empty if all of it is talk. What follows a preposition is never just talk: "on a trip", "for
    community acquired pneumonia".
    """
    if phrase.terms & _NEVER_TALK:
        return phrase
    words = [word for _, word in phrase.worded]
    leanings = shelf.embedder.embed([word.lower() for word in words]) @ _towards_clinical(shelf.embedder)
    kept = [
        at
        for at, word in enumerate(words)
        if leanings[at] >= _LEAST_CLINICAL or not word.islower() or shelf.nli.word_rank(word) is None
    ]
    placed = re.search(
        rf"(?i)\b(?:with|for|in|on|during|after|before) (?:an? |the |my )?{words[0]}(?<!ing)\b", text
    )
    if not kept:
        return phrase if placed else Phrase(())
    return Phrase(phrase.worded[0 if placed else kept[0] : kept[-1] + 1])


def _runs(text: str, ignored: frozenset[str]) -> Iterator[list[tuple[str, str]]]:
    run: list[tuple[str, str]] = []
    for term, word in worded_terms(text):
        if run and (term in ignored or not _adjacent(run[-1][1], word, text)):
            yield run
            run = []
        if len(word) > 1 and term not in ignored and not re.fullmatch(r"\d+(?:yo|[MF]|x|h|mg|mcg)", word):
            run.append((term, word))
    if run:
        yield run


def _adjacent(first: str, second: str, text: str) -> bool:
    return first == second or bool(re.search(rf"\b{first}(?:'s)?[- ]{second}\b", text))


def _towards_clinical(embedder: Embedder) -> Vectors:
    """The direction in which the words of medicine lie, seen from those of everyday talk."""
    if embedder.fingerprint not in _directions:
        clinical, conversational = (embedder.embed(words.split()) for words in (_CLINICAL, _CONVERSATIONAL))
        _directions[embedder.fingerprint] = clinical.mean(0) - conversational.mean(0)
    return _directions[embedder.fingerprint]
