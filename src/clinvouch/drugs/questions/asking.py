"""Answering a question from the labels of the drugs that it names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

from clinvouch.drugs.answers import across_products, check_text, compose, no_label_claim
from clinvouch.drugs.language.sentences import sentence_spans
from clinvouch.drugs.mentions import Mention
from clinvouch.drugs.other_sources import disagreement, other_readings, with_other_sources
from clinvouch.drugs.questions.inquiry import Inquiry
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.questions.question import Question, understand
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Answer, Claim, Evidence, Intent, Status
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.bounding import current_bound
from clinvouch.drugs.statements.claims import Statement
from clinvouch.drugs.statements.verifying import Verifier

if TYPE_CHECKING:
    from clinvouch.llm import Session

LONGEST_QUESTION = 4000
_ABOUT_THE_PATIENT = (Intent.PREGNANCY, Intent.LACTATION, Intent.SPECIAL_POPULATION)
_ASKS_MORE = re.compile(r"(?i)\b(?:doses?|dosage|monitor|missed|contraindications|used for)\b")
_STRICTNESS = [Status.OMITTED, Status.CERTIFIED, Status.LIMITED, Status.CONFLICTING]


def answer_question(text: str, shelf: Shelf, llm: "Session | None" = None) -> Answer:
    text = check_text(text, "question", LONGEST_QUESTION)
    question = understand(text, shelf)
    asking, drugs, parts = _Asking(question, shelf), question.drugs, question.parts
    claims = [claim for part in parts for claim in asking.claims(part)]
    # Every pair of a long list has its own claim, which one reading by a model could not promise.
    if llm and asking.inquiries and question.drug_count <= 2:
        from clinvouch.drugs.llm_reading import Exhibit
        from clinvouch.drugs.questions.with_llm import ask_with

        ranked = [
            [Exhibit(p, one.reading) for p in passages]
            for one in asking.inquiries
            for passages in one.rankings()
        ]
        claims = ask_with(llm, text, drugs, ranked, shelf)
    claims = [*claims, *asking.objections(parts, claims)]
    warnings = [quote for inquiry in (*asking.inquiries, *asking.screenings) for quote in inquiry.warnings()]
    return compose(text, claims, drugs, shelf, warnings=warnings)


def _one_from_each(evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """The first quote of each document."""
    return tuple(
        next(q for q in evidence if q.document == id) for id in dict.fromkeys(q.document for q in evidence)
    )


class _Asking:
    """Puts each part of a question to each document that bears on it."""

    def __init__(self, question: Question, shelf: Shelf) -> None:
        self._question, self._text, self._mentions, self._shelf = (
            question,
            question.text,
            question.drugs,
            shelf,
        )
        self.inquiries: list[Inquiry] = []
        self.screenings: list[Inquiry] = []

    def claims(self, part: Part) -> Iterator[Claim]:
        asked = self._text[part.start : part.end].strip()
        match self._drugs_of(part):
            case []:
                yield replace(no_label_claim(asked, []), intent=part.intent, asked=asked)
            case [drug]:
                yield replace(self._about(drug, None, part), asked=asked)
            case [subject, other]:
                yield replace(self._pair(subject, other, part), asked=asked)
            case drugs:
                bare = Part(part.end, part.end, part.end, Form.PROPOSAL, Intent.INTERACTION)
                for first, second in combinations(sorted(drugs, key=lambda drug: drug.start), 2):
                    claim = self._pair(first, second, bare)
                    yield replace(
                        claim,
                        evidence=() if claim.status is Status.OMITTED else _one_from_each(claim.evidence),
                        asked=asked,
                    )
                if part.intent in _ABOUT_THE_PATIENT or (
                    part.intent is not Intent.INTERACTION and _ASKS_MORE.search(asked)
                ):
                    yield from (replace(self._about(drug, None, part), asked=asked) for drug in drugs)

    def objections(self, parts: Sequence[Part], claims: Sequence[Claim]) -> Iterator[Claim]:
        """Conflicts that `claims` miss. The patient is the same for every drug, and in every part."""
        drugs = {
            drug.name: drug
            for part in parts
            if len(own := self._drugs_of(part)) > 1 or (part.start and part.form is Form.PROPOSAL)
            for drug in own
        }
        whole = Part(0, parts[0].asks_from, len(self._text), Form.FACT, None)
        shown = {quote for claim in claims if claim.status is Status.CONFLICTING for quote in claim.evidence}
        for drug in drugs.values():
            screenings = [
                Inquiry(self._question, whole, drug, None, self._shelf.reading(label), self._shelf)
                for label in drug.labels
            ]
            self.screenings += screenings
            claim = next(filter(None, (screening.objection() for screening in screenings)), None)
            if claim and claim.evidence[0] not in shown:
                yield replace(claim, intent=claim.intent or Intent.CONTRAINDICATION, asked=self._text)

    def _drugs_of(self, part: Part) -> list[Mention]:
        """The drugs that a part is about, its subject first."""
        own = [drug for drug in self._mentions if part.start <= drug.start < part.end]
        # In "What is the dose, and does it interact with warfarin?" the second part has the first's subject.
        leans_back = not own or re.search(r"(?i)\b(?:it|its|with|this)\b", self._text[part.start : part.end])
        earlier = [drug for drug in self._mentions if drug.start < part.start and leans_back]
        named = [*sorted(earlier, key=self._is_companion)[:1], *own] or self._mentions[:1]
        # Of two names for one drug, the one that fits fewer labels is the more exact.
        distinct = {drug.name: drug for drug in sorted(named, key=lambda drug: -len(drug.labels))}
        return sorted(
            distinct.values(),
            key=lambda d: (self._is_companion(d), part.start <= d.start < part.asks_from, d.start),
        )

    def _is_companion(self, drug: Mention) -> bool:
        return bool(
            re.search(
                r"(?i)\b(?:with|on|takes|taking|to)(?: (?:my|his|her|their))? $", self._text[: drug.start]
            )
        )

    def _pair(self, subject: Mention, other: Mention, part: Part) -> Claim:
        """Both labels are read, and the stricter decides."""
        if part.intent in (None, Intent.INDICATION, Intent.SPECIAL_POPULATION) or (
            part.intent is Intent.DOSAGE and part.form is not Form.OPEN
        ):
            part = replace(part, intent=Intent.INTERACTION)
        own = self._about(subject, other, part)
        theirs = self._about(
            other, subject, Part(part.end, part.end, part.end, part.form, Intent.INTERACTION)
        )
        if (
            theirs.status is Status.CERTIFIED
            and own.status is Status.OMITTED
            and part.intent is not Intent.INTERACTION
        ):
            theirs = replace(
                theirs,
                status=Status.LIMITED,
                reason=f"{own.reason} The label of {other.written} speaks of the pair.",
            )
        first, second = sorted(
            (own, theirs), key=lambda claim: (-_STRICTNESS.index(claim.status), not claim.checked)
        )
        if not first.checked:
            first = no_label_claim(f"{subject.written} can be used with {other.written}.", [subject, other])
        more = () if second.status is Status.OMITTED else second.evidence[:2]
        return replace(first, evidence=(*first.evidence, *more), intent=part.intent)

    def _about(self, drug: Mention, other: Mention | None, part: Part) -> Claim:
        def inquire(reading: Reading) -> Claim:
            self.inquiries.append(Inquiry(self._question, part, drug, other, reading, self._shelf))
            return self.inquiries[-1].claim()

        asked = self._text[part.start : part.end].strip()
        by_label = [(label, inquire(self._shelf.reading(label))) for label in drug.labels]
        labelled = (
            across_products(by_label)
            if by_label
            else replace(no_label_claim(asked, [drug]), intent=part.intent)
        )
        others = [
            inquire(reading) for reading in other_readings(drug, re.findall(r"\w+", asked), self._shelf)
        ]
        if others and labelled.status is Status.CERTIFIED and (dissent := self._dissent(others, drug)):
            return disagreement(labelled, dissent)
        return with_other_sources(labelled, others)

    def _dissent(self, others: Sequence[Claim], drug: Mention) -> list[Claim]:
        """The answers of other sources that the label contradicts."""
        verifier = Verifier(self._shelf, current_bound(self._shelf.workspace).threshold)

        def contradicted(quote: str) -> bool:
            sentences = (quote[start:end] for start, end in sentence_spans(quote))
            statements = [Statement(sentence, sentence, (), (drug,)) for sentence in sentences]
            reading = self._shelf.reading(drug.labels[0])
            return any(
                verifier.against(statement, reading).status is Status.CONFLICTING for statement in statements
            )

        return [
            claim
            for claim in others
            if claim.status is not Status.OMITTED and contradicted(claim.evidence[0].quote)
        ]
