"""One part of a question, put to one document."""

from functools import cached_property

from clinvouch.drugs.language.classes import classes_in
from clinvouch.drugs.mentions import Mention
from clinvouch.drugs.questions.concerns import Role
from clinvouch.drugs.questions.findings import Finding
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.quoting import quotes_for
from clinvouch.drugs.questions.ranking import Ranked, rank
from clinvouch.drugs.questions.weighing import Weighing
from clinvouch.drugs.results import Claim, Intent, Scores, Status
from clinvouch.drugs.shelf import Shelf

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
    """Rules make a finding, passages are ranked in its light, and a learned model weighs the two."""

    def __init__(self, matter: Matter, finding: Finding, drug: Mention, shelf: Shelf) -> None:
        self.matter, self._finding, self._drug, self._shelf = matter, finding, drug, shelf

    @cached_property
    def ranking(self) -> list[Ranked]:
        return rank(self.matter, self._finding, self._shelf.embedder)

    @cached_property
    def weighing(self) -> Weighing | None:
        """None where the rules have the last word."""
        if self._finding.firm or self._finding.status is Status.OMITTED or not self.matter.asked.text:
            return None
        return Weighing(self.matter, self._finding, self.ranking, self._shelf.nli)

    def claim(self) -> Claim:
        matter, finding = self.matter, self._finding
        if not matter.reading.is_about(self._drug.name):
            return Claim(
                _statement(matter, finding, self._drug), Status.OMITTED, "The evidence is about another drug."
            )
        finding, scores = self.weighing.outcome() if self.weighing else (finding, Scores.of(finding.status))
        # What comes nearest to a drug that is not mentioned is its look-alike.
        quotes = [] if self._lacks_drug else quotes_for(matter, finding, self.ranking)
        return Claim(
            _statement(matter, finding, self._drug),
            finding.status,
            finding.reason,
            tuple(quote.evidence() for quote in quotes),
            scores,
            matter.intent or (Intent.SPECIAL_POPULATION if matter.of_role(Role.GROUP) else None),
        )

    @property
    def _lacks_drug(self) -> bool:
        unnamed = any(not concern.stances for concern in self.matter.of_role(Role.DRUG))
        return unnamed and self._finding.status is Status.OMITTED


def _statement(matter: Matter, finding: Finding, drug: Mention) -> str:
    placed = "".join(
        f" {preposition} {' and '.join(concern.words for concern in concerns)}"
        for preposition, role in (("with", Role.DRUG), ("in", Role.GROUP))
        if (concerns := matter.of_role(role))
    )
    details = ", ".join(
        concern.words
        for concern in matter.of_role(Role.CONDITION)
        if (concern.central or concern.stances) and not classes_in(concern.words)
    )
    if matter.form is Form.PROPOSAL or finding.status is Status.CONFLICTING:
        opening = f"{drug.written} can be used{placed or ' as proposed'}"
    else:
        repeats = matter.intent in (Intent.PREGNANCY, Intent.LACTATION)
        opening = _TEMPLATES[matter.intent].format(drug.written) + ("" if repeats else placed)
    return f"{opening} ({details})." if details else f"{opening}."
