"""The passages of a label that answer one part of a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from clinvouch.drugs.comparing.candidates import words_for
from clinvouch.drugs.comparing.restrictions import MetRestriction, restrictions_met
from clinvouch.drugs.conditions import Aspect, Condition, Match, Patient, meets
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.regimens import Regimen, find_regimens
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.text.lexicon import clinical_terms
from clinvouch.text.negation import Span
from clinvouch.text.word_frequency import zipf

_SHORTLIST = 14
_ELSEWHERE = {
    Topic.STUDIES: -0.5,
    Topic.ANIMAL_STUDIES: -0.4,
    Topic.PRODUCT: -0.3,
    Topic.ADVERSE_REACTIONS: -0.2,
}
_A_SUBJECT, _PART_OF_THE_QUESTION = 4.4, 4.95
"""A word with a Zipf frequency under these names what is proposed or asked, and an answer must have it."""


@dataclass(frozen=True, slots=True)
class Hit:
    passage: int
    score: float
    lacks: tuple[str, ...]
    """The words and circumstances of the question of which it does not speak."""
    fits: bool
    """Whether it is the sort of passage that the need asks for."""

    @property
    def answers(self) -> bool:
        return self.fits and not self.lacks


class Inquiry:
    """One part of a question, put to one label."""

    def __init__(self, text: str, part: Part, story: str, label: Label, labels: Labels) -> None:
        self.part, self.label, self.labels = part, label, labels
        self.whole = label.parser(text[part.start : part.end])
        self.asked = label.parser(text[part.asks_from : part.end])
        told = label.parser(story).patient if part.start else Patient()
        known = (
            Patient(tuple(c for c in told.conditions if c.aspect is not Aspect.OTHER)) + self.whole.patient
        )
        self._itself = [mark.condition for mark in self.whole.marks if self.whole.is_apposed(mark)]
        self.patient = Patient(tuple(c for c in known.conditions if c not in self._itself), known.denied)
        self.use = (self.whole.stems | label.parser(story).stems) & label.facts.uses

    @property
    def is_proposal(self) -> bool:
        return self.part.form is Form.PROPOSAL

    @cached_property
    def circumstances(self) -> list[Condition]:
        """The other drugs, and the groups that set the patient apart from a healthy adult."""
        own = [mark.condition for mark in self.whole.marks if not self.whole.is_denied(mark)]
        return [c for c in dict.fromkeys(own) if not _is_plain_adult(c) and c not in self._itself]

    @cached_property
    def orders(self) -> list[Regimen]:
        """The doses that are put forward. In "25 mcg of selenium", the amount is not the drug's."""
        of_a_thing = {term.start - len(" of ") for term in self.whole.terms}
        return [
            order
            for order in find_regimens(self.whole)
            if order.amount.end not in of_a_thing or not self.whole.text.startswith(" of ", order.amount.end)
        ]

    @property
    def routes(self) -> list[str]:
        return [contrast.value for contrast in self.asked.contrasts_on("route")]

    @cached_property
    def met(self) -> list[MetRestriction]:
        return restrictions_met(self.label, self.patient, self.use)

    @cached_property
    def words(self) -> dict[str, str]:
        """The terms that say what is asked about, each as it was written."""
        own, asked = self._words(self.asked), self.asked
        is_bare = not (
            any(map(self._names_a_subject, own, own.values()))
            or asked.marks
            or asked.quantities
            or asked.contrasts
        )
        return (
            own | self._words(self.whole)
            if is_bare and self.part.need not in (needs.MISSED_DOSE, needs.SIDE_EFFECTS, needs.STORAGE)
            else own
        )

    @cached_property
    def subjects(self) -> list[str]:
        """Those that an answer must have. What the drug is for is none, unless that is the question."""
        uses = frozenset() if self.part.need in (needs.USES, needs.SIDE_EFFECTS) else self.label.facts.uses
        named = [stem for stem, word in self.words.items() if self._names_a_subject(stem, word)]
        is_the_question = self.part.need is None and not (
            self.circumstances or self.asked.contrasts or self.asked.quantities
        )
        return [stem for stem in named if stem not in uses] or (named if is_the_question else [])

    @property
    def rarest(self) -> str:
        """The subject that is likeliest to be the point of the question."""
        return min(
            (self.words[stem] for stem in self.subjects), key=lambda word: zipf(word.lower()), default=""
        )

    @cached_property
    def hits(self) -> list[Hit]:
        return self.search(_SHORTLIST)

    def search(self, count: int) -> list[Hit]:
        """The nearest passages, the best first."""
        label, need = self.label, self.part.need
        terms = set(self._words(self.whole)).union(*map(words_for, self.circumstances))
        scores = label.search(terms)
        whole = sum(map(label.weight, terms)) or 1
        restricted = {met.restriction.passage for met in self.met if not met.is_worded}
        topics = need.topics if need else (Topic.DOSAGE,) if self.orders else ()
        numbers = {*scores, *restricted, *label.about(*topics)}
        rough = {n: scores.get(n, 0) / whole + self._prior(n) + 0.4 * (n in restricted) for n in numbers}
        ranked = sorted(numbers, key=lambda number: (-rough[number], number))
        shortlist = list({label.passages[n].reading: n for n in reversed(ranked[: 3 * count])}.values())
        shortlist = sorted(shortlist, key=lambda number: -rough[number])[:count]
        question, *vectors = self.labels.embedder.embed(
            [self.whole.text, *(label.passages[n].in_context[-400:] for n in shortlist)]
        )
        hits = [
            Hit(n, rough[n] + float(vector @ question), self._lacks(n), self._fits(n))
            for n, vector in zip(shortlist, vectors, strict=True)
        ]
        return sorted(hits, key=lambda hit: -hit.score + 0.3 * len(hit.lacks))

    def speaks_of(self, number: int, condition: Condition) -> bool:
        if any(met.restriction.passage == number and condition in met.grounds for met in self.met):
            return True
        if condition.aspect in (Aspect.PREGNANCY, Aspect.BREASTFEEDING):
            return bool(words_for(condition) & self.label.terms(number))
        parsed = self.label.parsed(number)
        marks = [mark for mark in parsed.marks if not parsed.means_the_drug(mark)]
        return any(
            meets(condition, mark.condition, self.label.names) > Match.UNKNOWN
            and not mark.condition.is_ordinary
            for mark in marks
        )

    def _names_a_subject(self, stem: str, word: str) -> bool:
        """A common word does if it is a clinical one, or says which test is meant: "hearing test"."""
        names_a_test = re.search(
            rf"(?i)\b{re.escape(word)} (?:test|exam|scan|level|count|supply)", self.whole.text
        )
        return (
            zipf(word.lower()) < (_A_SUBJECT if self.is_proposal else _PART_OF_THE_QUESTION)
            or stem in clinical_terms()
            or bool(names_a_test)
        )

    def _words(self, parsed: ParsedText) -> dict[str, str]:
        asking = (
            Span(*match.span())
            for need in needs.needs_of(parsed.text)
            for match in need.asked_in(parsed.text)
        )
        framing = positions([*parsed.cues, *asking, *parsed.contrasts_on("route")])
        terms = (t for t in parsed.terms if t.start not in framing and not parsed.is_denied(t))
        return {t.stem: parsed.text[t.start : t.end] for t in terms if t.stem not in listed("asking")}

    @cached_property
    def _also_needed(self) -> list[needs.Need]:
        """ "How long after stopping can she breastfeed?" is about breastfeeding, and wants a time."""
        return [need for need in needs.needs_of(self.asked.text) if need is not self.part.need][:1]

    def _prior(self, number: int) -> float:
        passage, need = self.label.passages[number], self.part.need
        is_a_use = bool(self.subjects) and set(self.subjects) <= self.label.facts.uses
        topics: Sequence[Topic] = (need or (needs.USES if is_a_use else needs.POPULATION)).topics
        place = (
            0.45 - 0.06 * topics.index(passage.topic)
            if passage.topic in topics
            else _ELSEWHERE.get(passage.topic, 0)
        )
        place += 0.25 * sum(bool(also.shown) and also.shown_in(passage.reading) for also in self._also_needed)
        return (
            place
            + 0.5 * bool(need and need.shown and need.shown_in(passage.reading))
            - 0.3 * (len(passage.reading) < 24)
        )

    def _fits(self, number: int) -> bool:
        passage, need = self.label.passages[number], self.part.need
        if need is None:
            return passage.topic not in (Topic.STUDIES, Topic.ANIMAL_STUDIES) and bool(
                self.words or self.circumstances or self.asked.contrasts
            )
        return (passage.topic in (*need.topics, Topic.OTHER) or bool(self.circumstances)) and need.shown_in(
            passage.in_context
        )

    def _is_indicated_for(self, sex: str) -> bool:
        uses = map(self.label.parsed, self.label.about(Topic.INDICATIONS))
        named = [{found.value for found in use.contrasts_on("sex")} for use in uses if not use.stance]
        return any(not sexes or sex in sexes for sexes in named)

    def _lacks(self, number: int) -> tuple[str, ...]:
        words = (self.words[stem] for stem in self.subjects if stem not in self.label.terms(number))
        circumstances = (c.text for c in self.circumstances if not self.speaks_of(number, c))
        sexes = self.asked.contrasts_on("sex") if self.part.need is needs.USES else ()
        others = (sex.value for sex in sexes if not self._is_indicated_for(sex.value))
        return tuple(dict.fromkeys([*circumstances, *words, *others]))


def _is_plain_adult(condition: Condition) -> bool:
    if condition.aspect is Aspect.AGE:
        return condition.is_ordinary or 18 <= condition.range.low <= condition.range.high < 65
    return condition.is_ordinary or (condition.aspect is Aspect.WEIGHT and condition.range.is_point)
