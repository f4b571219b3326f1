"""A second reading of what the rules found, by a logistic model over the best passages.

It settles what cue phrases leave unsure: whether a passage that has the question's words answers it, whether
a proposal goes against an instruction, and whether a prohibition nearby is about this case. It never
certifies what the rules did not.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from clinvouch.drugs.questions.concerns import Role
from clinvouch.drugs.questions.findings import Finding
from clinvouch.drugs.questions.groups import applies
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
_LEAVES_ROOM = re.compile(r"(?i)weigh(?:s|ed)?\b|justif|clearly needed|caution|should be considered")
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
            for status in (finding.status, self._rival())
        }

    def outcome(self) -> tuple[Finding, Scores]:
        found, rival = self.choices
        chance = dict(zip(self.choices, chances(self.choices.values(), weights()["statuses"]), strict=True))
        finding = self._revised(rival) if chance[rival] > chance[found] else self._finding
        if finding is None:
            return self._finding, Scores.of(found)
        scored = (Status.CERTIFIED, Status.CONFLICTING, Status.LIMITED)
        return finding, Scores(*(chance.get(status, 0.0) for status in scored))

    def _rival(self) -> Status:
        """The status that the model may put in place of the one that the rules found."""
        if self._finding.status is Status.CONFLICTING:
            return Status.LIMITED
        return Status.CONFLICTING if self._matter.form is Form.PROPOSAL else Status.OMITTED

    def _revised(self, status: Status) -> Finding | None:
        """None if no passage bears the model out."""
        if status is Status.CONFLICTING:
            numbers = self._contradicting()
            return Finding(status, "The label goes against this.", numbers) if numbers else None
        if status is Status.OMITTED:
            return Finding(status, "The label names this, but does not seem to answer it.")
        # A prohibition stands if it is the very passage that answers. If not, it is still shown first.
        if self._ranking[0].hit.number in self._finding.passages:
            return None
        return Finding(status, "The label advises against this in some cases.", self._finding.passages)

    def _contradicting(self) -> list[int]:
        """The passages that speak of this very case, and deny it without leaving room for judgement."""
        matter, reading = self._matter, self._matter.reading
        inferred = zip(self._ranking, self._inferences, strict=False)
        return [
            number
            for number in (one.hit.number for one, inference in inferred if inference.contradiction > 0.5)
            if (number in matter.taking(*Stance) or reading.own_words(number).terms & matter.whole.terms)
            and applies("", matter.whole, reading.own_words(number)) is not False
            and not _LEAVES_ROOM.search(reading.passages[number].reading)
        ]

    def _of_question(self) -> Iterator[tuple[str, float]]:
        matter, form = self._matter, self._matter.form.name.lower()
        lacking = frozenset(term for term in matter.asked.terms if not matter.reading.has(term))
        silent = [concern for concern in matter.concerns if not concern.stances]
        yield form, 1
        yield f"{form}_{matter.intent or 'any'}", 0.5
        yield f"found_{self._finding.status.name.lower()}", 1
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
    """The story stays as it is, and "Can I take it?" becomes "Patients can take it"."""
    story, asked = matter.whole.text.removesuffix(matter.asked.text), matter.asked.text.strip(" ?")
    for pattern, replacement in _TO_STATEMENT:
        asked = re.sub(pattern, replacement, asked, flags=re.IGNORECASE)
    return f"{story}{asked}.".strip()
