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
from clinvouch.drugs.questions.deciding import decide
from clinvouch.drugs.questions.doses import wrong_dose
from clinvouch.drugs.questions.inquiry import Inquiry
from clinvouch.drugs.questions.matter import Matter, matter_of
from clinvouch.drugs.questions.naming import dose_spans
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.questions.permission import contraindication
from clinvouch.drugs.questions.question import Question, understand
from clinvouch.drugs.questions.quoting import warnings_for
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
    asking = Asking(question, shelf)
    claims = asking.claims()
    # Every pair of a long list has its own claim, which one reading by a model could not promise.
    if llm and asking.inquiries and question.drug_count <= 2:
        from clinvouch.drugs.questions.with_llm import ask_with

        claims = ask_with(llm, question, asking.inquiries, shelf)
    claims = [*claims, *asking.objections(claims)]
    answer = compose(text, claims, question.drugs, shelf, warnings=asking.warnings())
    ruled_out = [f'Taken as ruling something out: "{words}".' for words in question.denied]
    return replace(answer, notices=(*ruled_out, *answer.notices))


class Asking:
    """Puts each part of a question to each document that bears on it."""

    def __init__(self, question: Question, shelf: Shelf) -> None:
        self._question, self._shelf = question, shelf
        self.inquiries: list[Inquiry] = []
        self._matters: list[Matter] = []

    def claims(self) -> list[Claim]:
        return [
            replace(claim, asked=self._question.asked(part))
            for part in self._question.parts
            for claim in self._claims(part)
        ]

    def objections(self, claims: Sequence[Claim]) -> Iterator[Claim]:
        """Conflicts that `claims` miss. The patient is the same for every drug, and in every part."""
        question = self._question
        story_end = question.parts[0].asks_from
        whole = Part(0, story_end, len(question.text), Form.FACT, None)
        # What is only asked about, as in "How is the liver monitored?", is not a fact about the patient.
        story = replace(whole, end=story_end)
        drugs: dict[str, tuple[Mention, Part]] = {}
        for part in question.parts:
            own = question.drugs_of(part)
            if len(own) > 1 or (part.start and part.form is Form.PROPOSAL):
                drugs |= {drug.name: (drug, whole) for drug in own}
            elif story_end and (part.form is not Form.PROPOSAL or part.intent is Intent.MISSED_DOSE):
                drugs = {drug.name: (drug, story) for drug in own} | drugs
        shown = [claim.evidence[0] for claim in claims if claim.status is Status.CONFLICTING]
        for drug, told in drugs.values():
            claim = self._objection(told, drug)
            if claim and claim.evidence and not any(_overlap(claim.evidence[0], quote) for quote in shown):
                yield replace(claim, intent=claim.intent or Intent.CONTRAINDICATION, asked=question.text)

    def warnings(self) -> list[Evidence]:
        """From every label that has been read so far."""
        return [passage.evidence() for matter in self._matters for passage in warnings_for(matter)]

    def _claims(self, part: Part) -> Iterator[Claim]:
        asked = self._question.asked(part)
        match self._question.drugs_of(part):
            case []:
                yield replace(no_label_claim(asked, []), intent=part.intent)
            case [drug]:
                yield self._about(drug, None, part)
            case [subject, other]:
                yield self._pair(subject, other, part)
            case drugs:
                for first, second in combinations(sorted(drugs, key=lambda drug: drug.start), 2):
                    yield _in_brief(self._pair(first, second, _only_the_pair(Form.PROPOSAL)))
                asks_more = part.intent is not Intent.INTERACTION and _ASKS_MORE.search(asked)
                if asks_more or part.intent in _ABOUT_THE_PATIENT:
                    yield from (self._about(drug, None, part) for drug in drugs)

    def _pair(self, subject: Mention, other: Mention, part: Part) -> Claim:
        """Both labels are read, and the stricter decides."""
        if part.intent in (None, Intent.INDICATION, Intent.SPECIAL_POPULATION) or (
            part.intent is Intent.DOSAGE and part.form is not Form.OPEN
        ):
            part = replace(part, intent=Intent.INTERACTION)
        own, theirs = (
            self._about(subject, other, part),
            self._about(other, subject, _only_the_pair(part.form)),
        )
        if (own.status, theirs.status) == (
            Status.OMITTED,
            Status.CERTIFIED,
        ) and part.intent is not Intent.INTERACTION:
            reason = f"{own.reason} The label of {other.written} speaks of the pair."
            theirs = replace(theirs, status=Status.LIMITED, reason=reason)
        first, second = sorted(
            (own, theirs), key=lambda claim: (-_STRICTNESS.index(claim.status), not claim.checked)
        )
        if not first.checked:
            first = no_label_claim(f"{subject.written} can be used with {other.written}.", [subject, other])
        elif first.status is Status.OMITTED and not second.checked:
            stranger = other if subject.labels else subject
            unread = f"{stranger.written} has no stored label, so a warning on its ingredients may be missed."
            first = replace(first, reason=f"{first.reason} {unread}")
        more = () if second.status is Status.OMITTED else second.evidence[:2]
        return replace(first, evidence=(*first.evidence, *more), intent=part.intent)

    def _about(self, drug: Mention, other: Mention | None, part: Part) -> Claim:
        def claim_of(reading: Reading) -> Claim:
            matter = self._matter(part, drug, other, reading)
            self.inquiries.append(Inquiry(matter, decide(matter), drug, self._shelf))
            return self.inquiries[-1].claim()

        asked = self._question.asked(part)
        by_label = [(label, claim_of(self._shelf.reading(label))) for label in drug.labels]
        labelled = (
            across_products(by_label)
            if by_label
            else replace(no_label_claim(asked, [drug]), intent=part.intent)
        )
        others = list(map(claim_of, other_readings(drug, re.findall(r"\w+", asked), self._shelf)))
        if others and labelled.status is Status.CERTIFIED and (dissent := self._dissent(others, drug)):
            return disagreement(labelled, dissent)
        return with_other_sources(labelled, others)

    def _objection(self, whole: Part, drug: Mention) -> Claim | None:
        """Whatever is asked: a contraindication that the patient meets, or a wrong dose beside the name."""
        dosed = any(dose_spans(drug, self._question.text))
        for matter in [self._matter(whole, drug, None, self._shelf.reading(label)) for label in drug.labels]:
            if finding := contraindication(matter) or (wrong_dose(matter) if dosed else None):
                return Inquiry(matter, finding, drug, self._shelf).claim()
        return None

    def _matter(self, part: Part, drug: Mention, other: Mention | None, reading: Reading) -> Matter:
        self._matters.append(matter_of(self._question, part, drug, other, reading, self._shelf))
        return self._matters[-1]

    def _dissent(self, others: Sequence[Claim], drug: Mention) -> list[Claim]:
        """The answers of other sources that the label contradicts."""
        verifier = Verifier(self._shelf, current_bound(self._shelf.workspace).threshold)
        label = self._shelf.reading(drug.labels[0])

        def contradicted(quote: str) -> bool:
            sentences = (quote[start:end] for start, end in sentence_spans(quote))
            statements = (Statement(sentence, sentence, (), (drug,)) for sentence in sentences)
            return any(verifier.against(one, label).status is Status.CONFLICTING for one in statements)

        return [
            claim
            for claim in others
            if claim.status is not Status.OMITTED and contradicted(claim.evidence[0].quote)
        ]


def _only_the_pair(form: Form) -> Part:
    """A part with no words, which asks only about the use of two drugs together."""
    return Part(0, 0, 0, form, Intent.INTERACTION)


def _in_brief(claim: Claim) -> Claim:
    """A long list has many pairs, so each keeps only the first quote of each label."""
    firsts: dict[str, Evidence] = {}
    for quote in () if claim.status is Status.OMITTED else claim.evidence:
        firsts.setdefault(quote.document, quote)
    return replace(claim, evidence=tuple(firsts.values()))


def _overlap(first: Evidence, second: Evidence) -> bool:
    return first.document == second.document and first.start < second.end and second.start < first.end
