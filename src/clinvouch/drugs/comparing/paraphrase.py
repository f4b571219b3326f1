"""Whether a passage that has all of a claim's exact details also means the same: all that a model judges."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

from clinvouch.drugs.comparing.candidates import USES, Candidate
from clinvouch.drugs.comparing.details import Agreement, Compared
from clinvouch.drugs.comparing.doses import agrees
from clinvouch.drugs.conditions import Condition
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.labels import TOPIC_WORDS
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.drugs.parsing.regimens import find_regimens
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.search.nli import NliModel
from clinvouch.text.lexicon import clinical_terms, term_set, usual_wording
from clinvouch.text.word_frequency import zipf

SUBJECT = "Medix"
"""Stands for the label's drug under any name, so that a model's memory of the drug plays no part."""
WEIGHTS_FILE = "paraphrase.json"

_PRONOUN = re.compile(
    r"(?i)\bit\b(?!['\u2019]s (?:best|important|a good))|\bth(?:is|e) (?:drug|medicine|medication)\b"
)
_SECTIONS = {
    Topic.BOXED_WARNING: "boxed warning",
    Topic.INDICATIONS: "is indicated for",
    Topic.CONTRAINDICATIONS: "is contraindicated in",
    Topic.WARNINGS: "warnings",
    Topic.ADVERSE_REACTIONS: "adverse reactions",
    Topic.PREGNANCY: "in pregnancy",
    Topic.LACTATION: "and breastfeeding",
    Topic.OVERDOSE: "overdose",
}
_PROVISO = re.compile(r"(?i)\b(?:if|when|upon|unless|only)\b[^,;:.]+")
_CONTEXT_READ = 110
_COMMON = 4.8
"""The Zipf frequency from which a word is in any text."""
_Features = dict[str, float]


def describe(candidate: Candidate, rivals: Sequence[Candidate], nli: NliModel) -> _Features:
    """What the two scores are computed from. `rivals` are the claim's other candidates."""
    query, claim = candidate.query, candidate.query.claim
    opposers = [rival.nearness for rival in rivals if rival.having(Agreement.CONTRARY)]
    supporters = [rival.nearness for rival in rivals if rival.can_support]
    contrary = [compared.detail for compared in candidate.having(Agreement.CONTRARY)]
    rarest = min((zipf(query.written[stem].lower()) for stem in candidate.uncovered), default=6)
    forbids = bool(claim.stance and claim.stance.forbids)
    features = {
        "coverage": candidate.coverage,
        "uncovered": min(len(candidate.uncovered), 4),
        "heaviest uncovered": max((query.weights[stem] for stem in candidate.uncovered), default=0) / 6,
        "rare word uncovered": max(0, 4.2 - rarest),
        "clinical word uncovered": not clinical_terms().isdisjoint(candidate.uncovered),
        "nothing uncovered": not candidate.uncovered,
        "label's word uncovered": min(len(_labels_own(candidate)), 2),
        "modifier uncovered": _lacks_a_modifier(candidate),
        "order not shown": any(c.detail.axis == "order" for c in candidate.having(Agreement.LOOSE)),
        "matter": math.log1p(sum(query.weights.values()) + 3 * len(query.details)),
        "backed": candidate.backed,
        "joined": len(candidate.passages) > 1 and not candidate.backed,
        "shown elsewhere": _shown_elsewhere(candidate),
        "parts differ": _parts_differ(candidate),
        "one of several doses": _is_one_of_several(candidate),
        "same": min(len(candidate.having(Agreement.SAME)), 3),
        "loose": min(len(candidate.having(Agreement.LOOSE)), 2),
        "doubtful": bool(candidate.having(Agreement.DOUBTFUL)),
        "missing": bool(candidate.having(Agreement.MISSING)),
        "contrary number": any(not isinstance(detail.value, str | Condition) for detail in contrary),
        "contrary group": any(isinstance(detail.value, Condition) for detail in contrary),
        "contrary word": any(isinstance(detail.value, str) for detail in contrary),
        "nearer opposer": max(0, max(opposers, default=0) - candidate.nearness + 0.05) * 4,
        "nearer supporter": max(0, max(supporters, default=0) - candidate.nearness + 0.1)
        * 4
        * (not candidate.can_support),
        "behind the nearest": max(rival.nearness for rival in [candidate, *rivals]) - candidate.nearness,
        "only the claim forbids": forbids and not candidate.forbids,
        "only the passage forbids": candidate.forbids and not forbids,
        "denials differ": _denials_differ(candidate),
        "for another use": candidate.is_for_another_use,
        "about another drug": candidate.is_about_another_drug,
        "in its place": candidate.topic in query.topics,
        "proviso": _has_a_proviso(candidate),
        "order": bool(claim.contrasts_on("order")),
        "direction": bool(claim.contrasts_on("direction")),
        "numbers left out": _leaves_numbers_out(candidate),
        "from a study": candidate.topic in (Topic.STUDIES, Topic.ANIMAL_STUDIES),
        "use from elsewhere": query.topics == USES
        and candidate.topic not in (Topic.INDICATIONS, Topic.PATIENT_ADVICE, Topic.DOSAGE),
    }
    if is_word_for_word(candidate):
        return {"word for word": 1.0} | {name: float(value) for name, value in features.items()}
    (inference,) = nli.infer([(premise(candidate), masked(claim, candidate.compared))])
    odds = {"entailment": inference.entailment, "contradiction": inference.contradiction}
    features |= odds | {f"{name} odds": _logit(value) / 4 for name, value in odds.items()}
    return {name: float(value) for name, value in features.items()}


def is_word_for_word(candidate: Candidate) -> bool:
    """Whether no paraphrase is left: a typed fact or a list of effects has every word of the claim."""
    claim = candidate.query.claim
    # The same words in another order can say the opposite.
    if (
        candidate.uncovered
        or claim.contrasts_on("order")
        or any(compared.agreement is not Agreement.SAME for compared in candidate.compared)
    ):
        return False
    if candidate.backed:
        has_more = find_regimens(claim)[1:] or any(
            not isinstance(c.detail.value, str) for c in candidate.compared
        )
        is_stricter = (
            claim.stance and claim.stance.forbids and not (candidate.forbids or find_regimens(claim))
        )
        doubts = (_has_a_proviso, _denials_differ, _shown_elsewhere, _is_one_of_several)
        return not (has_more or is_stricter or claim.raises_the_dose or any(has(candidate) for has in doubts))
    simple = not (
        claim.stance
        or claim.denials
        or claim.marks
        or claim.quantities
        or claim.contrasts_on("direction")
        or candidate.forbids
    )
    is_in_place = candidate.topic in candidate.query.topics and not candidate.is_about_another_drug
    label = candidate.query.label
    said = term_set(
        f"{label.passages[candidate.passages[0]].reading} {TOPIC_WORDS.get(candidate.topic, '')} common"
    )
    return simple and is_in_place and said >= set(candidate.query.weights) and not _denials_differ(candidate)


def score(name: str, features: Mapping[str, float]) -> float:
    """The probability of "support" or of "conflict"."""
    weights = shipped()[name]
    return 1 / (
        1 + math.exp(-weights["bias"] - sum(weights.get(key, 0) * value for key, value in features.items()))
    )


@cache
def shipped() -> dict[str, Any]:
    """The two scores' weights, the bound, and what they were made from."""
    return dict(json.loads((files(__package__) / WEIGHTS_FILE).read_text(encoding="utf-8")))


def masked(parsed: ParsedText, compared: Sequence[Compared] = ()) -> str:
    """The text in a label's usual wording, with `SUBJECT` for the drug. A model is not left to do sums."""
    changes = [(drug.start, drug.end, SUBJECT) for drug in parsed.own]
    changes += [(each.detail.start, each.detail.end, each.rewording) for each in compared if each.rewording]
    text, untouched = parsed.text, len(parsed.text)
    for start, end, new in sorted(changes, reverse=True):
        if end <= untouched:
            text, untouched = f"{text[:start]}{new}{text[end:]}", start
    text = text if parsed.own else _PRONOUN.sub(SUBJECT, text, 1).replace(f"{SUBJECT}'s", f"{SUBJECT} is")
    text = re.sub(rf"{SUBJECT}(?: \({SUBJECT}\)| {SUBJECT})+", SUBJECT, text)
    return usual_wording(text, parsed.parser.abbreviations)


def premise(candidate: Candidate) -> str:
    label = candidate.query.label
    first, *rest = (label.passages[number] for number in candidate.passages)
    context = (
        first.context[-_CONTEXT_READ:].partition(" ")[2]
        if len(first.context) > _CONTEXT_READ
        else first.context
    )
    text = masked(
        label.parser(
            " ".join([f"{context}:" if context else "", first.reading, *(p.reading for p in rest)]).strip()
        )
    )
    said = first.topic in (Topic.CONTRAINDICATIONS, Topic.INDICATIONS) and re.search(
        r"(?i)indicated|\bnot?\b|none", text
    )
    return f"{SUBJECT} {'' if said else _SECTIONS.get(first.topic, '')}".strip() + f": {text}"


def _labels_own(candidate: Candidate) -> list[str]:
    """The uncovered words that the label uses elsewhere. Those are other things, and not lay wording."""
    query = candidate.query
    return [
        stem
        for stem in candidate.uncovered
        if query.label.has(stem) and zipf(query.written[stem].lower()) < _COMMON
    ]


def _shown_elsewhere(candidate: Candidate) -> float:
    """How many of the claim's words and groups the first passage lacks and a later one has, up to three."""
    first = replace(candidate, passages=candidate.passages[:1])
    groups = [c for c in first.having(Agreement.MISSING) if isinstance(c.detail.value, Condition)]
    gained = len(first.uncovered) - len(candidate.uncovered) + len(groups)
    return min(gained, 3) / 3 if candidate.passages[1:] else 0


def _parts_differ(candidate: Candidate) -> bool:
    """Whether joined passages are for two cases: each has its own proviso or drug, or just one forbids."""
    parts = [replace(candidate, passages=(number,)) for number in candidate.passages]
    cases = [part for part in parts if _PROVISO.search(part.parsed.text) or part.parsed.others()]
    return len(cases) > 1 or len({part.forbids for part in parts}) > 1


def _is_one_of_several(candidate: Candidate) -> bool:
    """Whether the dose has a rival that the facts do not tell from it, as the steps of a table have."""
    doses = candidate.query.label.facts.doses if candidate.backed else ()
    own = [dose for dose in doses if dose.passage == candidate.passages[0]]
    return any(
        (ours.use.terms, ours.patients, ours.regimen.stage) == (d.use.terms, d.patients, d.regimen.stage)
        and d.regimen.amount.unit == ours.regimen.amount.unit
        and not any(agrees(d.regimen, each.regimen) for each in own)
        for ours in own
        for d in doses
    )


def _lacks_a_modifier(candidate: Candidate) -> bool:
    """Whether the passage has a noun of the claim without the word before it: "chewable tablets"."""
    pairs = pairwise(candidate.query.claim.all_terms)
    shown = frozenset().union(*map(candidate.query.label.terms, candidate.passages))
    return any(
        first.stem in candidate.uncovered and second.stem in shown and second.start == first.end + 1
        for first, second in pairs
    )


def _has_a_proviso(candidate: Candidate) -> bool:
    """Whether the passage holds only if or when something of which the claim says nothing."""
    passage, said = candidate.parsed, {term.stem for term in candidate.query.claim.all_terms}
    provisos = (
        {term.stem for term in passage.terms if match.start() <= term.start < match.end()}
        for match in _PROVISO.finditer(passage.text)
    )
    return any(terms and not terms & said for terms in provisos)


def _leaves_numbers_out(candidate: Candidate) -> bool:
    """Whether the passage has a time or a threshold on an axis on which the claim has none."""
    claimed = {quantity.unit for quantity in candidate.query.claim.quantities}
    return any(q.unit not in claimed and not q.is_dose and q.unit for q in candidate.parsed.quantities)


def _denials_differ(candidate: Candidate) -> bool:
    """Whether just one of the two denies a word that they share."""
    claim, passage = candidate.query.claim, candidate.parsed
    if claim.stance is Stance.NO_EFFECT or passage.stance is Stance.NO_EFFECT or candidate.forbids:
        return (claim.stance is Stance.NO_EFFECT) != (passage.stance is Stance.NO_EFFECT)
    theirs = {(term.stem, term.denied) for term in passage.terms}
    return any(
        (t.stem, not t.denied) in theirs and (t.stem, t.denied) not in theirs
        for t in claim.terms
        if t.stem in candidate.query.weights
    )


def _logit(probability: float) -> float:
    return math.log((probability + 1e-3) / (1 - probability + 1e-3))
