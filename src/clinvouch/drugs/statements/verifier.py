"""Judging one statement: each of its parts, against each document that bears on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from clinvouch.drugs.answers import across_products, no_label_reason
from clinvouch.drugs.comparing.findings import Context, Finding
from clinvouch.drugs.comparing.proof import compare, prove
from clinvouch.drugs.conditions import Aspect, Patient
from clinvouch.drugs.documents import SERIOUS
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.other_sources import other_labels, with_other_sources
from clinvouch.drugs.parsing.parsed import ParsedText, Parser
from clinvouch.drugs.results import Claim, Evidence, Scores, Status
from clinvouch.drugs.statements.context import Assertion, Statement
from clinvouch.drugs.statements.parts import parts_of
from clinvouch.text.lexicon import term_set

_WORST_FIRST = (Status.CONFLICTING, Status.LIMITED, Status.OMITTED, Status.CERTIFIED)
_BEARING = 0.6
"""The share of a claim's words that a boxed warning or contraindication must have, to be shown with it."""
Prover = Callable[[ParsedText, Context, Label], Finding]


class Verifier:
    """Judges statements against the `given` passages or, with none, the stored documents."""

    def __init__(
        self, labels: Labels, threshold: float, given: Label | None = None, prover: Prover | None = None
    ) -> None:
        self.labels, self.threshold, self.given = labels, threshold, given
        self._prove = prover or (
            lambda claim, context, label: prove(claim, context, label, labels.nli, threshold)
        )

    def with_prover(self, prover: Prover) -> "Verifier":
        return Verifier(self.labels, self.threshold, self.given, prover)

    def claim(self, statement: Statement) -> Claim:
        """Certified only if every part of the statement is. Else the worst part gives the status."""
        located = partial(Claim, statement.text, start=statement.start, end=statement.end)
        found = [pair for assertion in statement.assertions for pair in self._findings(assertion)]
        if not found:
            return located(Status.OMITTED, "This says nothing that can be checked.", checked=False)
        found.sort(key=lambda pair: (_WORST_FIRST.index(pair[1].status), pair[1].scores.support))
        part, worst = found[0]
        alike = [finding for _, finding in found if finding.status is worst.status]
        evidence = tuple(dict.fromkeys(quote for finding in alike for quote in finding.evidence))
        reason = (
            f'On "{part.strip(". ")}": {worst.reason}'
            if found[1:] and worst.status is not Status.CERTIFIED
            else worst.reason
        )
        return located(worst.status, reason, evidence, worst.scores, checked=any(f.checked for _, f in found))

    def parts(self, statement: Statement) -> Iterator[tuple[ParsedText, Context, Label]]:
        """Each part of a statement, with its context, for the plainest label of its drug."""
        for assertion in statement.assertions:
            for label in (label for subject in assertion.subjects for label in self.sources(subject)[:1]):
                context = _context(assertion.about, assertion.topic, label)
                yield from ((part, context, label) for part in parts_of(assertion.text, label.parser))

    def sources(self, subject: DrugMention | None) -> list[Label]:
        return [self.given] if self.given else self.labels.of(subject) if subject else []

    def warnings(self, assertion: Assertion) -> Iterator[Evidence]:
        for label in (label for subject in assertion.subjects for label in self.labels.of(subject)[:1]):
            wanted = set(filter(label.has, label.parser(assertion.text).stems))
            scores, whole = label.search(wanted), sum(map(label.weight, wanted))
            bearing = (n for n in label.about(*SERIOUS) if n in scores and scores[n] >= _BEARING * whole)
            yield from (label.passages[number].evidence() for number in bearing)

    def _findings(self, assertion: Assertion) -> Iterator[tuple[str, Finding]]:
        for subject in (None,) if self.given else assertion.subjects or (None,):
            sources = self.sources(subject)
            parser = (
                sources[0].parser
                if sources
                else Parser(self.labels.names, frozenset(subject.ingredients if subject else ()))
            )
            for part in parts_of(assertion.text, parser):
                yield part.text, self._finding(part.text, assertion, subject, sources)

    def _finding(
        self, part: str, assertion: Assertion, subject: DrugMention | None, sources: Sequence[Label]
    ) -> Finding:
        finding = Finding(Status.OMITTED, no_label_reason([subject] if subject else []), checked=False)
        if sources:
            finding = across_products(sources, lambda label: self._against(part, assertion, label))
        if self.given or subject is None:
            return finding
        # Of two drugs' labels, either may speak of the pair, and the stricter decides.
        for label in (
            label for drug in assertion.others if drug.written in part for label in self.labels.of(drug)[:1]
        ):
            text = part if subject.written in part else f"{subject.written}: {part}"
            ruling = (
                compare(label.parser(text), Context(), label).ruling if label.parser(text).stance else None
            )
            if (
                ruling
                and ruling.status is Status.CONFLICTING
                and finding.status is not Status.CONFLICTING
                and not label.parser(text).quantities
            ):
                finding = ruling
            elif (
                finding.status is Status.OMITTED
                and subject.written in part
                and not label.parser(text).quantities
            ):
                theirs = self._prove(label.parser(text), Context(), label)
                finding = theirs if theirs.status is not Status.OMITTED else finding
        others = other_labels(subject, part, self.labels)
        return with_other_sources(finding, [self._against(part, assertion, label) for label in others])

    def _names_no_other(self, finding: Finding, drug: DrugMention) -> bool:
        """A given passage may call the drug by another of its names, or only "it"."""
        found = self.labels.names.find(" ".join(quote.quote for quote in finding.evidence), unknown=True)
        is_same = (each.ingredients == drug.ingredients and not (each.salt and drug.salt) for each in found)
        return self.given is not None and drug.known and (any(is_same) or not found)

    def _against(self, part: str, assertion: Assertion, label: Label) -> Finding:
        claim = label.parser(part)
        context = _context(assertion.about, assertion.topic, label)
        finding = self._prove(claim, context, label)
        if (
            assertion.earlier
            and finding.status is not Status.OMITTED
            and (claim.quantities or claim.schedules)
            and not claim.marks
        ):
            carried = self._prove(
                claim, _context((*assertion.about, assertion.earlier), assertion.topic, label), label
            )
            if finding.status is Status.CERTIFIED and carried.status in (Status.CONFLICTING, Status.LIMITED):
                if carried.status is Status.CONFLICTING and not _names_patients(assertion.earlier, label):
                    return carried
                doubt = f'It may be said of the case before it ("{assertion.earlier.strip(",")}").'
                return _withheld(finding, f"{doubt} {carried.reason}")
            finding = carried if carried.status is Status.CERTIFIED else finding
        if finding.status is not Status.CERTIFIED:
            return finding
        if assertion.rival:
            return _withheld(
                finding, f"It is not clear whether this is about {assertion.rival}. Name the drug."
            )
        named = (*assertion.others, *(assertion.subjects if self.given else ()))
        quoted = term_set(" ".join(f"{quote.context} {quote.quote}" for quote in finding.evidence))
        for drug in (
            drug
            for drug in named
            if (self.given and drug in assertion.subjects) or (not drug.known and drug.written in part)
        ):
            if not (
                term_set(f"{drug.name} {drug.salt}") <= quoted
                or term_set(drug.written) <= quoted
                or self._names_no_other(finding, drug)
            ):
                return _withheld(finding, f"The passage does not name {drug.written}.")
        return finding


def _context(about: Sequence[str], topic: str, label: Label) -> Context:
    """The nearest words that name a use have the last word on it."""
    patient, use = Patient(), label.parser(topic).stems & label.facts.uses
    for parsed in map(label.parser, about):
        use = parsed.stems & label.facts.uses or use
        if not (parsed.stance and parsed.stance.forbids):
            patient += parsed.patient
    return Context(patient, use)


def _names_patients(text: str, label: Label) -> bool:
    return any(condition.aspect is not Aspect.OTHER for condition in label.parser(text).patient.conditions)


def _withheld(finding: Finding, reason: str) -> Finding:
    return replace(finding, status=Status.OMITTED, reason=reason, scores=Scores())
