"""A second reading of what the rules found, by a logistic model over the best passages.

It settles what cue phrases leave unsure. It cannot lift a firm conflict, certify a proposal, or find an
answer about something that the label never names.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from clinvouch.drugs.questions.concerns import Role
from clinvouch.drugs.questions.findings import Finding, guidance_of, nothing_on
from clinvouch.drugs.questions.learned import Features, chances, weights
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.ranking import Ranked
from clinvouch.drugs.questions.stances import Stance, stance_on
from clinvouch.drugs.results import Intent, Scores, Status
from clinvouch.search.nli import NliModel

_PASSAGES_INFERRED, _LONGEST_PREMISE = 2, 420
_PASSAGES_READ = 8
_OF_PASSAGES = """similarity coverage asked_coverage concerns_touched answers_intent at_home instructs no_data
    forbids_concern restricts_concern permits_concern in_contraindications in_indications narrows_use"""
_REASONS = {
    Status.CERTIFIED: "The label answers this.",
    Status.LIMITED: "The label sets conditions or gives cautions.",
    Status.CONFLICTING: "The label goes against this.",
    Status.OMITTED: nothing_on([]),
}
# The inference model was trained on statements, and not on questions.
_TO_STATEMENT = [
    (r",? (?:is that )?(?:right|ok|okay|correct|alright|fine)$", ""),
    (r"^(?:is it )?(?:ok|okay|fine|safe|alright|good) to", "It is fine to"),
    (r"^(?:can|could|may|should) (?:i|we|he|she|they|you) ", "Patients can "),
    (
        r"^(?:can|could|may|should) (.*?) (?=(?:be|take|use|get|have|receive|start|stay|keep|go|continue)\b)",
        r"\1 can ",
    ),
    (r"^is (.*?) (?=(?:ok|okay|fine|safe|alright|possible|an option|appropriate|allowed)\b)", r"\1 is "),
]


class Weighing:
    def __init__(self, matter: Matter, finding: Finding, ranking: Sequence[Ranked], nli: NliModel) -> None:
        self._matter, self._finding, self._ranking = matter, finding, ranking[:_PASSAGES_READ]
        inferred = ranking[:_PASSAGES_INFERRED] if matter.form is Form.PROPOSAL else []
        pairs = [(one.hit.premise.text[-_LONGEST_PREMISE:], _as_statement(matter)) for one in inferred]
        self._inferences = nli.infer(pairs)
        features = dict(chain(self._of_question(), self._of_passages(), self._of_inferences()))
        self.choices: dict[Status, Features] = {
            status: {f"{status.name.lower()}: {name}": float(value) for name, value in features.items()}
            for status in self._open_to()
        }

    def _open_to(self) -> list[Status]:
        """The statuses that the model may choose among."""
        matter, found = self._matter, self._finding.status
        if found is Status.CONFLICTING:
            others = [Status.LIMITED]
        elif matter.form is Form.PROPOSAL:
            others = [] if found is Status.OMITTED else [Status.LIMITED, Status.CONFLICTING]
        elif found is Status.CERTIFIED:
            others = [Status.OMITTED]
        else:
            best = self._ranking[0].hit.number
            names_all = all(best in concern.stances for concern in matter.concerns if concern.central)
            # A use that is named outside the indications is still no approved one.
            strict = matter.intent in (Intent.INDICATION, Intent.MISSED_DOSE)
            others = (
                [Status.CERTIFIED] if names_all and best in guidance_of(matter.reading) and not strict else []
            )
        return list(dict.fromkeys([found, *others]))

    def outcome(self) -> tuple[Finding, Scores]:
        chance = dict(zip(self.choices, chances(self.choices.values(), weights()["statuses"]), strict=True))
        status = max(chance, key=chance.__getitem__)
        scores = Scores(
            *(chance.get(own, 0.0) for own in (Status.CERTIFIED, Status.CONFLICTING, Status.LIMITED))
        )
        if status is self._finding.status:
            return self._finding, scores
        return Finding(status, _REASONS[status], self._deciding(status)), scores

    def _deciding(self, status: Status) -> set[int]:
        if status is Status.OMITTED:
            return set()
        if self._finding.status is Status.CONFLICTING:
            return set(self._finding.passages)  # The reader must still see the prohibition.
        against = (
            one for one, own in zip(self._ranking, self._inferences, strict=False) if own.contradiction > 0.5
        )
        best = next(against, self._ranking[0]) if status is Status.CONFLICTING else self._ranking[0]
        return {best.hit.number}

    def _of_question(self) -> Iterator[tuple[str, float]]:
        matter, form = self._matter, self._matter.form.name.lower()
        lacking = frozenset(term for term in matter.asked.terms if not matter.reading.has(term))
        silent = [concern for concern in matter.concerns if not concern.stances]
        yield form, 1
        yield f"{form}_{matter.intent or 'any'}", 0.5
        yield f"{form}_found_{self._finding.status.name.lower()}", 1
        yield f"{form}_with_amount", bool(matter.whole.quantities)
        yield "story", matter.has_story
        yield "words_lacking", 2 * matter.reading.coverage(matter.asked.terms, lacking)
        yield "no_concern", not matter.concerns
        yield "another_drug", bool(matter.of_role(Role.DRUG))
        yield "silent_on_question", any(concern.central for concern in silent)
        yield "silent_on_story", any(not concern.central for concern in silent)

    def _of_passages(self) -> Iterator[tuple[str, float]]:
        """Each passage counts by its chance of being the one that answers."""
        for stance in Stance:
            share = sum(one.chance for one in self._ranking if self._stance(one) is stance)
            yield f"{self._matter.form.name.lower()}_{stance.name.lower()}", 2 * share
        for name in _OF_PASSAGES.split():
            yield name, sum(one.chance * one.features.get(name, 0) for one in self._ranking)

    def _of_inferences(self) -> Iterator[tuple[str, float]]:
        if not self._inferences:
            return
        against = [inference.contradiction for inference in self._inferences]
        # To the inference model, any caution contradicts "it is safe in pregnancy".
        cautions = (
            self._matter.intent in (Intent.PREGNANCY, Intent.LACTATION)
            and self._stance(self._ranking[0]) is not Stance.FORBIDS
            and not self._matter.whole.quantities
        )
        yield "best_contradicts", 2 * against[0]
        yield "all_contradict", 2 * min(against)
        yield "caution_contradicts" if cautions else "any_contradicts", 2 * max(against)
        yield "entailed", 2 * max(inference.entailment for inference in self._inferences)

    def _stance(self, one: Ranked) -> Stance:
        return stance_on("", self._matter.reading, one.hit.number)


def _as_statement(matter: Matter) -> str:
    """ "I had a stroke. Can I take it?" becomes "I had a stroke. Patients can take it." """
    story, asked = matter.whole.text.removesuffix(matter.asked.text), matter.asked.text.strip(" ?")
    for pattern, replacement in _TO_STATEMENT:
        asked = re.sub(pattern, replacement, asked, flags=re.IGNORECASE)
    return f"{story}{asked}.".strip()
