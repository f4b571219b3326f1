"""The methods and controls that an evaluation compares with. None is used to answer a user."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.evaluation.cases import Case
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.parsing.stances import Stance, find_cues
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.questions.parts import parts_of
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.results import Action, Claim, Intent, Scores, Status, action_for
from clinvouch.drugs.store import Entry
from clinvouch.text.lexicon import term_set

_SUPPORT, _CONFLICT, _LIMITATION = 0.35, 0.55, 0.30
_NEAREST = 5
_CAUTIOUS = (Intent.PREGNANCY, Intent.LACTATION, Intent.SPECIAL_POPULATION)
_NEEDS_INSTRUCTION = (Intent.DOSAGE, Intent.MISSED_DOSE, Intent.MONITORING)
_INSTRUCTION = term_set("dose monitor miss recommend")


@dataclass(frozen=True, slots=True)
class Guess:
    action: Action
    confidence: float = 0.0
    quotes: tuple[str, ...] = ()
    leaning: str | None = None


def cues_and_thresholds(case: Case, labels: Labels) -> Guess:
    """The published pipeline: word overlap, cue phrases, and a selector that knows the intent.

    The paper leaves its selector's constants out, so this one takes the fixed thresholds.
    """
    scored = _cue_scores(case, labels)
    need = parts_of(case.request.text)[0].need if case.job == "ask" else None
    intent = need.intent if need else Intent.SPECIAL_POPULATION if case.job == "ask" else None
    if intent in _NEEDS_INSTRUCTION:
        scored = [(passage, scores) for passage, scores in scored if term_set(passage.reading) & _INSTRUCTION]
    guess = _thresholded(scored)
    return (
        replace(guess, action=Action.PARTIAL)
        if intent in _CAUTIOUS and guess.action is Action.FULL
        else guess
    )


def fixed_thresholds(case: Case, labels: Labels) -> Guess:
    return _thresholded(_cue_scores(case, labels))


def answer_or_abstain(case: Case, labels: Labels) -> Guess:
    guess = fixed_thresholds(case, labels)
    return replace(guess, action=Action.FULL if guess.confidence >= _SUPPORT else Action.ABSTAIN)


def plain_nli(case: Case, labels: Labels) -> Guess:
    """The nearest sentences, then the inference model's own verdict, with no checks and no learned scores."""
    text, label = case.request.text, _label(case, labels)
    scores = label.search(term_set(text)) if label else {}
    nearest = sorted(scores, key=lambda number: -scores[number])[:_NEAREST]
    passages = [label.passages[number] for number in nearest] if label else []
    inferences = labels.nli.infer([(passage.reading, text) for passage in passages])
    support, conflict = (
        max((getattr(i, name) for i in inferences), default=0.0) for name in ("entailment", "contradiction")
    )
    action = (
        Action.ABSTAIN
        if max(support, conflict) < 0.5
        else Action.FULL
        if support >= conflict
        else Action.CONFLICT
    )
    return Guess(action, support, tuple(passage.reading for passage in passages))


def majority(cases: Sequence[Case], key: Callable[[Case], object]) -> Callable[[Case, Labels], Guess]:
    """The commonest action among cases with the same key. It reads no evidence, but sees the answers."""

    def guess(case: Case, _: Labels) -> Guess:
        return Guess(Action(Counter(c.truth for c in cases if key(c) == key(case)).most_common(1)[0][0]))

    return guess


class ShuffledLabels(Labels):
    """Hands out another drug's label. With `renamed`, it passes for the label that was asked for."""

    def __init__(self, labels: Labels, cases: Sequence[Case], *, renamed: bool) -> None:
        super().__init__(labels.workspace)
        drugs = (drug for case in cases for drug in labels.names.find(case.request.text))
        self._entries = sorted(
            {entry for drug in drugs for entry in labels.names.labels(drug)}, key=lambda entry: entry.id
        )
        self._renamed = renamed

    def open(self, entry: Entry) -> Label:
        others = (each for each in self._entries if each.id > entry.id and each.product != entry.product)
        other = super().open(next(others, self._entries[0]))
        if not self._renamed:
            return other
        ingredients = other.parser.ingredients | super().open(entry).parser.ingredients
        return Label(other.document, self.names, ingredients)


class EmptyLabels(Labels):
    def open(self, entry: Entry) -> Label:
        label = super().open(entry)
        return Label(replace(label.document, sections=()), self.names, label.parser.ingredients)


def _label(case: Case, labels: Labels) -> Label | None:
    if case.request.passages:
        return Label(given_passages(case.request.passages), labels.names, frozenset())
    return next((label for drug in labels.names.find(case.request.text) for label in labels.of(drug)), None)


def _cue_scores(case: Case, labels: Labels) -> list[tuple[Passage, Scores]]:
    if (label := _label(case, labels)) is None:
        return []
    wanted, scored = label.parser(case.request.text).stems, []
    for number, passage in enumerate(label.passages):
        if (overlap := len(wanted & label.terms(number)) / max(1, len(wanted))) >= _LIMITATION:
            stances = {cue.stance for cue in find_cues(passage.reading)}
            forbids = any(stance.forbids for stance in stances)
            scored.append(
                (passage, Scores(overlap, overlap * forbids, overlap * (Stance.CAUTION in stances)))
            )
    return scored


def _thresholded(scored: Sequence[tuple[Passage, Scores]]) -> Guess:
    support, conflict, limitation = (
        max((getattr(s, name) for _, s in scored), default=0.0) for name in Scores.__slots__
    )
    status = (
        Status.CONFLICTING
        if conflict >= _CONFLICT
        else Status.OMITTED
        if support < _SUPPORT
        else Status.LIMITED
        if limitation >= _LIMITATION
        else Status.CERTIFIED
    )
    nearest = sorted(scored, key=lambda item: -item[1].support)[:_NEAREST]
    return Guess(
        action_for([Claim("", status, "")]), support, tuple(passage.reading for passage, _ in nearest)
    )
