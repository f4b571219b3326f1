"""One part of a question, put to one document."""

import re
from collections.abc import Collection
from dataclasses import replace

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language.classes import classes_in
from clinvouch.drugs.mentions import Mention
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.questions.concerns import (
    Concern,
    Role,
    drug_concern,
    group_concerns,
    phrase_concerns,
)
from clinvouch.drugs.questions.deciding import contraindication, decide
from clinvouch.drugs.questions.findings import Finding, answering
from clinvouch.drugs.questions.misuse import excess
from clinvouch.drugs.questions.naming import dose_spans
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.questions.question import Question
from clinvouch.drugs.questions.quoting import HOME_TOPIC, best_quotes, ranked, whole_list
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Claim, Evidence, Intent, Scores, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import drug_classes, in_words_of

_NEAR = 0.4
_TEMPLATES = {
    Intent.INDICATION: "The label says what {} is for",
    Intent.DOSAGE: "The label says how to dose {}",
    Intent.CONTRAINDICATION: "The label says who must not take {}",
    Intent.INTERACTION: "The label describes interactions of {}",
    Intent.PREGNANCY: "The label describes the risks of {} to a pregnancy",
    Intent.LACTATION: "The label says what is known of {} and breastfeeding",
    Intent.MONITORING: "The label says what to monitor with {}",
    Intent.MISSED_DOSE: "The label says what to do about a missed dose of {}",
    Intent.SPECIAL_POPULATION: "The label gives guidance on {}",
    None: "The label answers this about {}",
}


class Inquiry:
    def __init__(
        self,
        question: Question,
        part: Part,
        drug: Mention,
        other: Mention | None,
        reading: Reading,
        shelf: Shelf,
    ) -> None:
        """An empty `part` asks only about the use of `drug` with `other`."""
        self._has_dose = False
        text, mentions = question.stated, question.drugs
        for mention in mentions:
            for start, end in dose_spans(mention, text):
                if mention.name == drug.name:
                    self._has_dose = True
                else:  # Another drug's dose must not be held against this label's limits.
                    text = text[:start] + " " * (end - start) + text[end:]
        self._text, self._part, self._drug, self._mentions = text, part, drug, mentions
        self.reading, self._shelf = reading, shelf
        self._question = self._wording(part.start, part.end)
        self._concerns: list[Concern] = []
        if other:
            self._concerns.append(
                drug_concern(other.name, drug_classes(other, shelf), reading, self._question)
            )
            self._question = Wording(self._question.text or f"Concomitant use with {other.name}")
        asked, story = (
            self._without_drugs(part.asks_from, part.end),
            self._without_drugs(part.start, part.asks_from),
        )
        self._concerns += [
            *group_concerns(self._question, reading),
            *phrase_concerns(asked, story, reading, shelf),
        ]
        self._finding = decide(
            part, self._question, self._wording(part.asks_from, part.end), self._concerns, reading
        )

    def claim(self) -> Claim:
        return self._claim(self._finding)

    def objection(self) -> Claim | None:
        """Whatever is asked: a contraindication that the patient meets, or too high a dose."""
        finding = contraindication(self._question, self._concerns, self.reading)
        if finding is None and self._has_dose:
            finding = excess(self._question, self._concerns, self.reading)
        return self._claim(finding) if finding else None

    def _claim(self, finding: Finding) -> Claim:
        if not self.reading.is_about(self._drug.name):
            return Claim(self._statement(finding), Status.OMITTED, "The evidence is about another drug.")
        if not finding.passages:
            # The rules miss some wordings, so the reader gets to see what came nearest.
            quotes = best_quotes([], self._nearest(), self.reading)
        elif self._part.intent in (Intent.CONTRAINDICATION, Intent.INDICATION) and self._is_whole_section(
            finding.passages
        ):
            quotes = whole_list(answering(self._part.intent, self.reading), self.reading)
        else:
            related = {
                n for concern in self._concerns if concern.central for n in concern.stances
            }.difference(finding.passages)
            quotes = best_quotes(
                self._ranked(finding.passages), [*self._nearest(), *self._ranked(related)[:1]], self.reading
            )
            if self._part.intent is Intent.DOSAGE and finding.status is Status.CERTIFIED:
                # A label gives the usual dose before the exceptions.
                quotes.sort(key=lambda quote: (quote.topic is not Topic.DOSAGE, quote.start))
        grouped = any(concern.role is Role.GROUP for concern in self._concerns)
        intent = self._part.intent or (Intent.SPECIAL_POPULATION if grouped else None)
        evidence = tuple(quote.evidence() for quote in quotes)
        return Claim(
            self._statement(finding), finding.status, finding.reason, evidence, self._scores(finding), intent
        )

    def rankings(self) -> list[list[Passage]]:
        """For a language model: what decided the rules' answer, all that is near, and the section asked."""
        intent, passages = self._part.intent, self.reading.passages
        home = [n for n, passage in enumerate(passages) if intent and passage.topic is HOME_TOPIC[intent]]
        serious = [
            n
            for n, passage in enumerate(passages)
            if passage.topic is Topic.CONTRAINDICATIONS and self._part.form is Form.PROPOSAL
        ]
        touching = {number for concern in self._concerns for number in concern.stances}
        return [
            self._ranked(self._finding.passages),
            self._ranked(None),
            self._ranked(touching),
            self._ranked(home),
            self._ranked(serious)[:4],
        ]

    def warnings(self) -> list[Evidence]:
        """A boxed warning's opening, always; its rest and contraindications, where they bear on this."""
        passages = self.reading.passages
        bearing = {n for concern in self._concerns for n in concern.stances if passages[n].topic in SERIOUS}
        if self._part.intent in (Intent.MONITORING, Intent.PREGNANCY, Intent.LACTATION):
            bearing |= {n for n in answering(self._part.intent, self.reading) if passages[n].topic in SERIOUS}
        boxed = [n for n, passage in enumerate(passages) if passage.topic is Topic.BOXED_WARNING]
        broad = not self._concerns and (
            self._part.form is Form.PROPOSAL or self._part.intent is Intent.CONTRAINDICATION
        )
        return [
            quote.evidence()
            for quote in whole_list({*(boxed if broad else boxed[:1]), *bearing}, self.reading)
        ]

    def _is_whole_section(self, numbers: Collection[int]) -> bool:
        return not self._concerns or all(
            self.reading.passages[number].topic is Topic.INDICATIONS for number in numbers
        )

    def _nearest(self) -> list[Passage]:
        if any(concern.role is Role.DRUG and not concern.stances for concern in self._concerns):
            return []  # What comes nearest to a drug that is not mentioned is its look-alike.
        return ranked(self._question, self._part.intent, None, self.reading, self._shelf.embedder, _NEAR)[:2]

    def _ranked(self, among: Collection[int] | None) -> list[Passage]:
        if among is not None and not among:
            return []
        return ranked(self._question, self._part.intent, among, self.reading, self._shelf.embedder)

    def _statement(self, finding: Finding) -> str:
        placed = "".join(f" {c.words}" for c in self._concerns if c.role is not Role.CONDITION)
        details = ", ".join(
            c.words
            for c in self._concerns
            if c.role is Role.CONDITION and (c.central or c.stances) and not classes_in(c.words)
        )
        if self._part.form is Form.PROPOSAL or finding.status is Status.CONFLICTING:
            opening = f"{self._drug.written} can be used{placed or ' as proposed'}"
        else:
            repeats = self._part.intent in (Intent.PREGNANCY, Intent.LACTATION)
            opening = _TEMPLATES[self._part.intent].format(self._drug.written) + ("" if repeats else placed)
        return f"{opening} ({details})." if details else f"{opening}."

    def _scores(self, finding: Finding) -> Scores:
        """For each stance, the largest share of the question's words in a passage that takes it."""

        def best(numbers: Collection[int]) -> float:
            return max(
                (self.reading.coverage(self._question.terms, self.reading.terms_of(n)) for n in numbers),
                default=0.0,
            )

        def taking(stance: Stance) -> list[int]:
            return [
                number
                for concern in self._concerns
                for number, own in concern.stances.items()
                if own is stance
            ]

        # The passages that decided the status count for at least a half.
        decided, weight = Scores.of(finding.status), 0.5 + best(finding.passages) / 2
        return Scores(
            max(decided.support * weight, best(taking(Stance.PERMITS)) / 2),
            max(decided.conflict * weight, best(taking(Stance.FORBIDS)) / 2),
            max(decided.limitation * weight, best(taking(Stance.RESTRICTS)) / 2),
        )

    def _wording(self, start: int, end: int) -> Wording:
        inside = [
            replace(m, start=m.start - start, end=m.end - start)
            for m in self._mentions
            if start <= m.start and m.end <= end
        ]
        return in_words_of(self.reading, self._text[start:end], inside, self._shelf)[0]

    def _without_drugs(self, start: int, end: int) -> Wording:
        text = self._text
        for drug in self._mentions:
            text = text[: drug.start] + "," * (drug.end - drug.start) + text[drug.end :]
        return self.reading.word(re.sub(",+", ",", text[start:end]))
