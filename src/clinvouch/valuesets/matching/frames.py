"""Codes that are about a condition and do not give it to the patient: a history of it, a screening for it."""

import fnmatch
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clinvouch.search.vectors import unit
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Rows, columns_in, ratio, top
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.matching.names import CodeNames
from clinvouch.valuesets.wording.lexicon import Terms, equivalents
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import Frame, frames, idle_terms

_MOST_CLASSES = 12
_CLASS = "Conditions classifiable to"
_SPAN = re.compile(r"([A-Z]\d[\dA-Z](?:\.\d+)?)(?:-([A-Z]\d[\dA-Z](?:\.\d+)?))?")


@dataclass(frozen=True, eq=False)
class Framing:
    """That an idea wants a history of a condition, or a screening for it, and not the condition."""

    frame: Frame
    words: Terms
    """The idea's terms that say so."""
    classes: Rows
    fits: Floats
    """The frame's codes for classes that may hold the condition, and how well each fits."""


def framing(names: CodeNames, subject: str) -> Framing | None:
    said = set(terms(subject))
    for frame in frames():
        for words in (each for each in map(terms, frame.only) if said.issuperset(each)):
            idle = {*words, *frame.asked_by, *terms(" ".join(frame.names))}
            topic = " ".join(word for word in subject.split() if not idle.intersection(terms(word)))
            return Framing(frame, words, *_class_codes(names, frame, _condition(names, topic)))
    return None


@lru_cache(maxsize=12)
def framed_rows(names: CodeNames, frame: Frame) -> Rows:
    """The codes whose displays open as the frame's do."""
    rows = np.flatnonzero(np.all([names.rows_with([each]) for each in _common_terms(frame)], axis=0))
    opening = re.compile("|".join(fnmatch.translate(f"{name}*") for name in frame.names), re.IGNORECASE)
    return np.asarray(rows[np.array([*map(opening.match, names.catalog.displays.take(rows))], bool)])


def _condition(names: CodeNames, topic: str) -> Rows:
    """The ICD-10-CM codes that have it as their name, or else in their display. One word must be a clause."""
    rows, found = names.named(topic), names.find(topic)
    if not len(rows) and found.terms:
        rows = names.with_clause(found)
    if not len(rows) and len(found.terms) > 1:
        rows = names.displaying(found)
    rows = np.setdiff1d(rows, np.concatenate([framed_rows(names, each) for each in frames()]))
    return np.intersect1d(rows, names.catalog.rows_starting(ICD10CM, ""))


def _class_codes(names: CodeNames, frame: Frame, condition: Rows) -> tuple[Rows, Floats]:
    """A frame's codes, and how well each names a class that holds a condition's codes.

    There is no code for a screening for glaucoma, but there is one for its chapter: eye disorders.
    """
    catalog = names.catalog
    rows = _citing(names, frame, catalog.codes[int(condition[0])]) if len(condition) else NO_ROWS
    rows = rows[catalog.standing[rows] == Standing.VALID]
    if not len(rows):
        return NO_ROWS, np.zeros(0, np.float32)
    path = np.append(columns_in(catalog.ancestors, condition[0]), [condition[0]])
    said = {other for each in terms(", ".join(catalog.displays.take(path))) for other in equivalents(each)}
    idle = {*terms(" ".join(frame.names)), *idle_terms()}
    weights, is_said = catalog.idf.copy(), np.zeros(len(catalog.idf), np.float32)
    weights[catalog.term_numbers(idle)], is_said[catalog.term_numbers(said)] = 0, 1
    used = catalog.display_terms(rows)
    nearness = unit(catalog.vectors(rows)) @ unit(catalog.vectors(path)).mean(axis=0)
    fits = ratio(used @ (weights * is_said), used @ weights) + nearness
    best = np.sort(top(fits, _MOST_CLASSES))
    return rows[best], fits[best]


def _citing(names: CodeNames, frame: Frame, code: str) -> Rows:
    """Those under the frame's code that has the shortest note to say that it covers this one, or else all."""
    rows = framed_rows(names, frame)
    rows = np.intersect1d(rows, names.catalog.rows_starting(ICD10CM, ""))
    under = [
        np.append(columns_in(names.catalog.descendants, row), [row])
        for row, spans in _classes(names).items()
        if row in rows and any(first <= code and code[: len(last)] <= last for first, last in spans)
    ]
    return np.sort(min(under, key=len, default=rows))


@lru_cache(maxsize=3)
def _classes(names: CodeNames) -> dict[int, list[tuple[str, str]]]:
    """By row, the spans of codes that a note such as "Conditions classifiable to C15-C26" cites."""
    classes = {}
    for release in (each for each in names.releases if each.system == ICD10CM):
        for row in names.catalog.rows_starting(ICD10CM, "Z8").tolist():
            concept = release.lookup(names.catalog.codes[row])
            for note in (each for each in (concept.synonyms if concept else ()) if each.startswith(_CLASS)):
                classes[row] = [(first, last or first) for first, last in _SPAN.findall(note)]
    return classes


def _common_terms(frame: Frame) -> set[str]:
    return set.intersection(*(set(terms(name)) for name in frame.names))
