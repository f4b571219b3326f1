"""The methods and controls that an evaluation compares with. None is used to answer a user."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

from clinvouch.drugs.evaluation.cases import Case
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.mentions import find_drugs
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.questions.parts import parts_of
from clinvouch.drugs.readers.plain import given_passages
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Action, Claim, Intent, Scores, Status, action_for
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.store import Entry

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


def cues_and_thresholds(case: Case, shelf: Shelf) -> Guess:
    """The published pipeline: word overlap, cue phrases, and a selector that knows the intent.

    The paper leaves its selector's constants out, so this one takes the fixed thresholds.
    """
    scored = _cue_scores(case, shelf)
    intent = parts_of(case.request.text)[0].intent if case.job == "ask" else None
    if intent in _NEEDS_INSTRUCTION:
        scored = [(passage, scores) for passage, scores in scored if term_set(passage.reading) & _INSTRUCTION]
    guess = _thresholded(scored)
    return (
        replace(guess, action=Action.PARTIAL)
        if intent in _CAUTIOUS and guess.action is Action.FULL
        else guess
    )


def fixed_thresholds(case: Case, shelf: Shelf) -> Guess:
    return _thresholded(_cue_scores(case, shelf))


def answer_or_abstain(case: Case, shelf: Shelf) -> Guess:
    guess = fixed_thresholds(case, shelf)
    return replace(guess, action=Action.FULL if guess.confidence >= _SUPPORT else Action.ABSTAIN)


def plain_nli(case: Case, shelf: Shelf) -> Guess:
    """The nearest sentences, then the inference model's own verdict, with no checks and no learned scores."""
    text, reading = case.request.text, _reading(case, shelf)
    passages = (
        [hit.passage for hit in reading.search(reading.word(text), shelf.embedder)[:_NEAREST]]
        if reading
        else []
    )
    inferences = shelf.nli.infer([(passage.reading, text) for passage in passages])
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


def majority(cases: Sequence[Case], key: Callable[[Case], object]) -> Callable[[Case, Shelf], Guess]:
    """The commonest action among cases with the same key. It reads no evidence, but sees the answers."""

    def guess(case: Case, _: Shelf) -> Guess:
        return Guess(Action(Counter(c.truth for c in cases if key(c) == key(case)).most_common(1)[0][0]))

    return guess


class ShuffledShelf(Shelf):
    """Hands out another drug's label. With `renamed`, it passes for the label that was asked for."""

    def __init__(self, shelf: Shelf, cases: Sequence[Case], *, renamed: bool) -> None:
        super().__init__(shelf.workspace)
        drugs = (
            drug for case in cases for drug in find_drugs(case.request.text, shelf.store, shelf.nli.word_rank)
        )
        self._labels = sorted({label for drug in drugs for label in drug.labels}, key=lambda label: label.id)
        self._renamed = renamed

    def reading(self, entry: Entry) -> Reading:
        others = (label for label in self._labels if label.id > entry.id and label.product != entry.product)
        other = super().reading(next(others, self._labels[0]))
        if not self._renamed or not entry.product:
            return other
        disguised = copy(other)
        disguised.document = replace(other.document, product=entry.product)
        return disguised


class EmptyShelf(Shelf):
    def reading(self, entry: Entry) -> Reading:
        return Reading(replace(self.store.read(entry.id), sections=()))


def _reading(case: Case, shelf: Shelf) -> Reading | None:
    if case.request.passages:
        return Reading(given_passages(case.request.passages))
    labels = (
        label
        for drug in find_drugs(case.request.text, shelf.store, shelf.nli.word_rank)
        for label in drug.labels
    )
    return next(map(shelf.reading, labels), None)


def _cue_scores(case: Case, shelf: Shelf) -> list[tuple[Passage, Scores]]:
    if (reading := _reading(case, shelf)) is None:
        return []
    wanted = reading.word(case.request.text).terms
    overlaps = (
        (passage, len(wanted & reading.terms_of(n)) / max(1, len(wanted)))
        for n, passage in enumerate(reading.passages)
    )
    return [
        (
            p,
            Scores(
                overlap,
                overlap * bool(cues.FORBIDS.search(p.reading)),
                overlap * bool(cues.RESTRICTS.search(p.reading)),
            ),
        )
        for p, overlap in overlaps
        if overlap >= _LIMITATION
    ]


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
