"""The passages that come nearest to a claim, each with all that is the same and different."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from clinvouch.drugs.comparing.details import Agreement, Compared, Detail, compare_details
from clinvouch.drugs.comparing.findings import Context
from clinvouch.drugs.conditions import Aspect, Condition, Match
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.uses import find_use
from clinvouch.drugs.labels import TOPIC_WORDS, Label
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.regimens import find_regimens
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.lexicon import term_set
from clinvouch.text.negation import Span
from clinvouch.text.quantities import Quantity
from clinvouch.text.schedules import DAY, MONTH, WEEK, YEAR
from clinvouch.text.word_frequency import zipf

_SHORTLIST = 12
_WEIGHT_OF_TOPIC = {
    Topic.STUDIES: 0.75,
    Topic.ANIMAL_STUDIES: 0.7,
    Topic.PHARMACOLOGY: 0.93,
    Topic.OVERDOSE: 0.85,
    Topic.PRODUCT: 0.93,
}
_WORDS_OF_ASPECT = {
    Aspect.WEIGHT: "weight",
    Aspect.CLEARANCE: "renal impairment",
    Aspect.DIALYSIS: "dialysis",
    Aspect.LIVER: "hepatic impairment",
    Aspect.PREGNANCY: "pregnancy",
    Aspect.BREASTFEEDING: "breastfeeding",
    Aspect.ALLERGY: "hypersensitivity",
}
_SCALES = {"hours": (1 / 60, 1, DAY, WEEK, MONTH, YEAR), "mg": (1e-3, 1, 1e3)}
"""The units in which a label may write a number."""
_INSTRUCTIONS = {
    "food": term_set("food fasting"),
    "time of day": term_set("morning bedtime day"),
    "keeping": term_set("store temperature refrigerate freeze"),
}
"""The terms that find what a label says on these axes, whichever value it gives."""
_GROUPS = (Aspect.AGE, Aspect.WEIGHT, Aspect.CLEARANCE, Aspect.DIALYSIS, Aspect.LIVER)
_MOTHERS, _OF_MOTHERS = (Aspect.PREGNANCY, Aspect.BREASTFEEDING), (Topic.PREGNANCY, Topic.LACTATION)
USES = (Topic.INDICATIONS,)
EFFECTS = (Topic.ADVERSE_REACTIONS, Topic.BOXED_WARNING, Topic.WARNINGS)
_A_USE = re.compile(
    r"\b(?:treats?|indicated|approved|relieves?|eases|helps|prevents|(?:used|works|prescribed|meant) (?:for"
    r"|to|in|after)|is for|take \w+ for(?! \d))\b"
)
_AN_EFFECT = re.compile(
    r"\b(?:caus\w+|effects|side effect|reactions|common\w*|make you|watch for|lead to|notice|experience"
    r"|occur|show up)\b"
)
_EVERYDAY = 4.0
"""The Zipf frequency from which a word that a label lacks is chat, and not a subject of its own."""


class Query:
    """What a passage must show of a claim: its `details`, exactly, and its words, as far as it can."""

    def __init__(
        self,
        claim: ParsedText,
        details: Sequence[Detail],
        label: Label,
        context: Context,
        settled: frozenset[int] = frozenset(),
    ) -> None:
        self.claim, self.details, self.label, self.patient = claim, details, label, context.patient
        self.use, self.settled = context.use, settled
        cues = positions(cue for cue in claim.cues if cue.stance is not Stance.CAUTION)
        # "Can be split" is a permission, and also says of what.
        acts = positions(term for term in claim.terms if term.stem in listed("act"))
        exact = positions(claim.contrasts) | (cues - acts) | settled
        self.written = {t.stem: claim.text[t.start : t.end] for t in claim.terms if t.start not in exact}
        self.weights = {stem: self._weight(stem, word) for stem, word in self.written.items()}

    def _weight(self, stem: str, word: str) -> float:
        everyday = min(max(zipf(word.lower()) - _EVERYDAY, 0), 1.5) / 1.5
        return self.label.weight(stem) * (1 - (0.4 if self.label.has(stem) else 0.8) * everyday)

    @cached_property
    def topics(self) -> tuple[Topic, ...]:
        """Where a label says what the claim is of: what the drug is for, or what it can do to a patient."""
        words = " ".join(token.text for token in self.claim.tokens)
        if _AN_EFFECT.search(words):
            return EFFECTS
        return USES if _A_USE.search(words) and not (self.claim.stance and self.claim.stance.forbids) else ()

    def search_terms(self) -> set[str]:
        exact = positions([*self.details, *self.claim.contrasts])
        terms = {term.stem for term in self.claim.all_terms if term.start in exact} | set(self.written)
        for detail in self.details:
            if isinstance(condition := detail.value, Condition):
                terms |= words_for(condition)
            elif detail.axis in _INSTRUCTIONS:
                terms |= _INSTRUCTIONS[detail.axis]
        quantities = self.claim.quantities
        numbers = (
            end / scale for q in quantities for end in q.range.ends for scale in _SCALES.get(q.unit, (1,))
        )
        stance = (
            term_set("contraindicated avoid") if self.claim.stance and self.claim.stance.forbids else set()
        )
        return terms | {f"{round(number, 4):g}" for number in numbers} | stance


def words_for(condition: Condition) -> frozenset[str]:
    """The terms in which a label would speak of `condition`."""
    if condition.aspect is Aspect.AGE:
        return term_set(
            "pediatric" if condition.range.high < 18 else "elderly" if condition.range.low >= 60 else ""
        )
    if condition.aspect is Aspect.OTHER:
        return condition.names
    return term_set(" ".join([_WORDS_OF_ASPECT.get(condition.aspect, ""), *sorted(condition.names)]))


@dataclass(frozen=True)
class Candidate:
    query: Query
    passages: tuple[int, ...]
    backed: bool = False
    """Whether a typed fact of these passages has already matched the claim's dose or restriction."""

    @property
    def parsed(self) -> ParsedText:
        return self.query.label.parsed(*self.passages)

    @property
    def topic(self) -> Topic:
        return self.query.label.passages[self.passages[0]].topic

    @cached_property
    def forbids(self) -> bool:
        stance = self.parsed.stance
        return stance.forbids if stance else self.topic is Topic.CONTRAINDICATIONS

    @cached_property
    def uncovered(self) -> list[str]:
        terms = frozenset().union(*map(self.query.label.terms, self.passages))
        return [stem for stem in self.query.weights if stem not in terms]

    @cached_property
    def coverage(self) -> float:
        """The share of the claim's words that the passages have, by weight. A name or a group counts too."""
        weights = self.query.weights
        named = [
            c
            for c in self.compared
            if isinstance(c.detail.value, Condition) and not c.detail.value.in_numbers
        ]
        found = sum(weights.values()) - sum(weights[stem] for stem in self.uncovered)
        found += 4 * sum(compared.agreement > Agreement.MISSING for compared in named)
        found += sum(
            compared.agreement is not Agreement.MISSING and bool(compared.instead)
            for compared in self.compared
        )
        settled = 6 if self.backed else 0.1
        return (found + settled) / (sum(weights.values()) + 4 * len(named) + len(self.compared) + settled)

    @cached_property
    def compared(self) -> list[Compared]:
        query = self.query
        opposed = bool(query.claim.stance and query.claim.stance.forbids) != self.forbids
        # The "once weekly" of a dose does not say how often the dose is raised.
        schedules = (
            [regimen.schedule for regimen in find_regimens(self.parsed)]
            if self.backed and query.claim.raises_the_dose
            else []
        )
        spent = positions(filter(None, schedules))
        return compare_details(
            query.claim, query.details, self.parsed, query.weights, opposed=opposed, spent=spent
        )

    def having(self, agreement: Agreement) -> list[Compared]:
        return [compared for compared in self.compared if compared.agreement is agreement]

    @property
    def can_support(self) -> bool:
        return self.does_the_same and all(
            compared.agreement > Agreement.MISSING for compared in self.compared
        )

    @cached_property
    def does_the_same(self) -> bool:
        """A ban shows no permission and a caution no contraindication. A use is no harm, nor a harm a use."""
        claimed, stances = self.query.claim.stance, {cue.stance for cue in self.parsed.cues}
        if self.is_out_of_place or self._denies_it:
            return False
        if claimed is Stance.CONTRAINDICATED:
            return (
                claimed in stances
                or self.topic is Topic.CONTRAINDICATIONS
                or (self.forbids and "ontraindicat" not in self.query.claim.text)
            )
        if claimed is Stance.PERMITTED and (self.forbids or self._warns_of_another_drug):
            return claimed in stances or any(
                _is_a_threshold(compared.detail) for compared in self.having(Agreement.SAME)
            )
        if self.query.topics == USES:
            return self.backed or not (
                self.topic in (*EFFECTS, Topic.CONTRAINDICATIONS)
                or (self.topic is Topic.PATIENT_ADVICE and _AN_EFFECT.search(self.parsed.text))
                or (self.forbids and not claimed and not self.query.claim.denials)
            )
        is_of_a_use = self.topic is Topic.INDICATIONS or self._has_it_only_as_a_heading
        return not (self.query.topics == EFFECTS and "effect" in self.query.claim.text and is_of_a_use)

    @property
    def _has_it_only_as_a_heading(self) -> bool:
        """Adverse reactions are listed under the use for which they were counted."""
        label = self.query.label
        named = set(self.query.weights) - term_set(TOPIC_WORDS[Topic.ADVERSE_REACTIONS])
        said = term_set(" ".join(label.passages[number].reading for number in self.passages))
        return bool(named) and named <= label.facts.uses - said

    @property
    def _warns_of_another_drug(self) -> bool:
        return self.parsed.stance is Stance.CAUTION and bool(self.query.claim.others())

    @property
    def _denies_it(self) -> bool:
        """Whether most of what the passage has of a plain assertion stands under a denial."""
        claim = self.query.claim
        if claim.stance or claim.denials or self.backed:
            return False
        shared = [term for term in self.parsed.terms if term.stem in self.query.weights]
        affirmed = {term.stem for term in shared if not self.parsed.is_denied(term)}
        return len({term.stem for term in shared} - affirmed) > len(affirmed)

    @cached_property
    def is_out_of_place(self) -> bool:
        """What a label says of an overdose is no evidence on the drug as it is usually taken."""
        said = {term.stem for term in self.query.claim.all_terms}
        return self.topic is Topic.OVERDOSE and not said & term_set("overdose antidote dialysis")

    @cached_property
    def unmet(self) -> list[Condition]:
        """The groups of patients to which the passage confines itself, if the claim is about none of them."""
        groups = [
            m.condition
            for m in self.parsed.marks
            if m.condition.aspect in _GROUPS and not self.parsed.is_denied(m)
        ]
        matches = (self.query.patient.meets(group, self.query.label.names) for group in groups)
        named = any(group.aspect is c.aspect for group in groups for c in self.query.patient.conditions)
        if (
            self.backed
            or named
            or any(group.is_ordinary for group in groups)
            or any(m > Match.UNKNOWN for m in matches)
        ):
            return []
        return groups

    @cached_property
    def is_for_another_use(self) -> bool:
        query = self.query
        if self.backed or not query.use or self.topic not in (Topic.DOSAGE, Topic.PATIENT_ADVICE):
            return False
        own = find_use(self.parsed, [Span(0, len(self.parsed.text))], query.label.facts.uses).terms
        return bool(own) and not own & query.use

    @cached_property
    def is_about_another_drug(self) -> bool:
        """Whether it holds only beside a drug of which the claim says nothing."""
        names, own = self.query.label.names, self.query.label.parser.ingredients
        others = [
            m
            for m in self.parsed.others()
            if not any(names.is_in(i, c) for i in own for c in m.condition.names)
        ]
        return bool(others) and not self.backed and not self.query.claim.others()

    @cached_property
    def nearness(self) -> float:
        """How surely it speaks of the same thing, whatever it says of it."""
        claim, passage = self.query.claim, self.parsed
        strays = (
            bool(self.unmet)
            + self.is_for_another_use
            + self.is_about_another_drug
            + self.is_out_of_place
            + (self.topic in _OF_MOTHERS and not any(m.condition.aspect in _MOTHERS for m in claim.marks))
            + (len(passage.tokens) < 4)
        )
        kinship = (self.topic in self.query.topics) + bool(claim.stance and (passage.stance or self.forbids))
        return (
            self.coverage * _WEIGHT_OF_TOPIC.get(self.topic, 1)
            - 0.001 * len(passage.tokens)
            - 0.12 * strays
            + 0.07 * kinship
        )


def _is_a_threshold(detail: Detail) -> bool:
    """ "From the age of 12" can be shown by "not under 12"."""
    return isinstance(detail.value, Quantity) or (
        isinstance(detail.value, Condition) and detail.value.in_numbers
    )


def find_candidates(query: Query, also: Collection[int], shown: Sequence[int]) -> list[Candidate]:
    """The nearest passages, and those of `also`, the nearest first.

    One may be joined by its neighbour, or by the passages that have `shown` a part of the claim.
    """
    label = query.label
    scores = label.search(query.search_terms())

    def rough(number: int) -> float:
        passage = label.passages[number]
        weight = _WEIGHT_OF_TOPIC.get(passage.topic, 1) + 0.15 * (passage.topic in query.topics)
        return scores[number] * weight - 0.002 * len(passage.reading)

    ranked = sorted(scores, key=rough, reverse=True)
    # A label says many things twice: in its highlights, and in full.
    distinct = {
        label.passages[number].in_context: number
        for number in reversed([*ranked[:_SHORTLIST], *also, *shown])
    }
    found = sorted((Candidate(query, (number,)) for number in distinct.values()), key=lambda c: -c.nearness)
    joined = [pair for candidate in found[:3] for pair in _with_neighbours(candidate)]
    lacking = [each for each in found[:2] if shown and each.having(Agreement.MISSING)]
    joined += [Candidate(query, (*each.passages, *shown)) for each in lacking]
    return sorted([*found, *joined], key=lambda candidate: -candidate.nearness)


def completed(query: Query, passages: Sequence[int], among: Collection[int]) -> Candidate:
    """The passages of a typed fact, with up to two of `among` that show what those leave out."""
    candidate = Candidate(query, tuple(dict.fromkeys(passages)), backed=True)
    scores = query.label.search(query.search_terms())
    others = sorted((number for number in among if number in scores), key=lambda number: -scores[number])[
        :_SHORTLIST
    ]
    for _ in range(2):
        if candidate.having(Agreement.CONTRARY) or (candidate.can_support and candidate.coverage > 0.9):
            break
        wider = (
            Candidate(query, (*candidate.passages, n), backed=True)
            for n in others
            if n not in candidate.passages
        )
        # A passage that shares only a number with the claim may give it for anything.
        wider = (w for w in wider if not w.having(Agreement.CONTRARY) or _continues(w))
        best = max(wider, key=lambda each: (each.can_support, each.nearness), default=candidate)
        if best.coverage < candidate.coverage + 0.1 and best.can_support <= candidate.can_support:
            break
        candidate = best
    return candidate


def _continues(candidate: Candidate) -> bool:
    """Whether the last passage gives the dose of the first, or stands under its heading."""
    label = candidate.query.label
    first, last = (label.passages[candidate.passages[at]] for at in (0, -1))
    amounts = ({q.range for q in label.parser(p.reading).quantities if q.is_dose} for p in (first, last))
    return first.heading == last.heading or bool(set.intersection(*amounts))


def _with_neighbours(candidate: Candidate) -> list[Candidate]:
    passages, (number,) = candidate.query.label.passages, candidate.passages
    if candidate.having(Agreement.CONTRARY) or (candidate.can_support and candidate.coverage > 0.85):
        return []
    pairs = [(first, first + 1) for first in (number - 1, number) if 0 <= first < len(passages) - 1]
    together = (
        p for p in pairs if passages[p[0]].section is passages[p[1]].section and not passages[p[1]].is_row
    )
    wider = (Candidate(candidate.query, pair) for pair in together)
    wider = (each for each in wider if not _turns_to_another_drug(each))
    return [each for each in wider if each.coverage > candidate.coverage + 0.2]


def _turns_to_another_drug(pair: Candidate) -> bool:
    first, second = ({m.condition for m in pair.query.label.parsed(n).others()} for n in pair.passages)
    return bool(first and second - first)
