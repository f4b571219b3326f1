"""The circumstances in a question (another drug, a group, a condition), and what a label says of each."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.classes import classes_in, without_strength
from clinvouch.drugs.language.drug_names import FORMS
from clinvouch.drugs.language.terms import lexicon_terms, stem, term_set, worded_terms
from clinvouch.drugs.mentions import Rank
from clinvouch.drugs.questions.groups import applies, groups_in
from clinvouch.drugs.reading import SUBJECT, Reading, Wording

_COMMON_RANK = 1200
_ENOUGH_OF_PHRASE = 0.7
_ALLERGY = stem("hypersensitivity")
# The words of asking, which name no circumstance.
_ASKING = term_set(
    """drink milligram ok okay fine alright safe safely acceptable appropriate allowed usable suitable
    advisable proceed ahead correct right dose drug start stop continue keep stay switch add
    prescribe recommend advice instruction guidance label labeling fda list indicated
    contraindicated precaution warning interact interaction interfere affect effect adjust monitor
    need periodic maximum minimum daily day week month year hour minute time tonight tomorrow
    yesterday today morning night weekend ago mg mcg ml min kg yo twice three four five six seven
    eight nine ten half first second third next last usual typical standard normal full miss double
    restart titrate titration load loading maintenance duration schedule target aim range
    therapeutic level lab blood test draw drawn treatment prevent help cure effective condition
    disease disorder problem issue reason risk harm concern data study reported linked shown mom dad
    mother father husband wife son daughter partner sister brother women men adult traveler lady guy
    recipient increase decrease before after concomitant history known prior past newly diagnosed
    develop currently recently bad mild moderate severe impairment function age old want wondering
    tell please plan push bump happen happens mean feel accident mistake bothering altogether
    instead anymore remember pill shot injection infusion taking absolute considered supposed
    chronic acute avoid wait type kind try"""
) | {stem(word) for word in FORMS}
_GROUP_WORDS = term_set("breast human infant clearance child end stage pass excreted present wean feeding")


class Role(Enum):
    DRUG = auto()
    GROUP = auto()
    CONDITION = auto()


class Stance(IntEnum):
    MENTIONS = 0
    PERMITS = 1
    RESTRICTS = 2
    FORBIDS = 3


@dataclass(frozen=True, slots=True)
class Concern:
    words: str
    """For the reader: "with warfarin", "in pregnancy"."""
    stances: dict[int, Stance]
    """By passage number. Empty if the label is silent."""
    role: Role
    central: bool = True
    """False for a detail of the story, on which the label's silence does not matter."""


def drug_concern(name: str, classes: set[str], reading: Reading, question: Wording) -> Concern:
    """What a label says of another drug, by name or by class."""
    named = {number for part in name.split("+") for number in reading.having(term_set(part))}
    # In flattened text a heading may outlast its subject, as it often does in the pharmacology section.
    stances = {
        n: _stance(reading, n, name.split("+")[0])
        for n in named
        if reading.passages[n].topic is not Topic.PHARMACOLOGY
        or term_set(name) & reading.word(reading.passages[n].reading).terms
    }
    weakened = set(map(without_strength, classes))
    for number in _possible_class_passages(classes, reading) - named:
        spoken = classes_in(reading.word(reading.passages[number].reading).text) or classes_in(
            reading.premise(number).text
        )
        stance = _stance(reading, number, "")
        if spoken & (classes | weakened) and (stance or reading.passages[number].topic is Topic.INTERACTIONS):
            stances[number] = stance
        elif set(map(without_strength, spoken)) & classes - {without_strength(c) for c in classes - weakened}:
            # The drug acts on this enzyme, but no stored label says how strongly.
            stances[number] = min(stance, Stance.RESTRICTS)
    return Concern(f"with {name.replace('+', ' and ')}", _relevant(stances, reading, question), Role.DRUG)


def _possible_class_passages(classes: set[str], reading: Reading) -> set[int]:
    topics: tuple[Topic, ...] = (
        Topic.BOXED_WARNING,
        Topic.CONTRAINDICATIONS,
        Topic.INTERACTIONS,
        Topic.DOSAGE,
        Topic.WARNINGS,
    )
    own = classes_in(" ".join(reading.document.product.classes)) if reading.document.product else set()
    # A label speaks of its own class throughout, and only its interactions section means another member.
    topics = topics[1:3] if own & classes else topics
    return {n for n, passage in enumerate(reading.passages) if classes and passage.topic in topics}


def group_concerns(question: Wording, reading: Reading) -> Iterator[Concern]:
    """What a label says of each group of patients that the question names, at the severity or age given."""
    for group in sorted(groups_in(question)):
        stances = {}
        for number in _group_passages(group, reading):
            covers = applies(group, question, reading.word(reading.passages[number].reading))
            if covers is not False:
                stance = _group_stance(group, reading, number)
                stances[number] = stance if covers else min(stance, Stance.RESTRICTS)
        yield Concern(f"in {group}", _relevant(stances, reading, question), Role.GROUP)


_GROUP_TERMS = {
    "children": "pediatric adolescent infant age",
    "older adults": "elderly",
    "pregnancy": "pregnancy fetus",
    "breastfeeding": "breastfeeding milk",
    "renal impairment": "renal creatinine gfr dialysis",
    "hepatic impairment": "hepatic pugh cirrhosis",
    "poor metabolizers": "poor",
}


def _group_passages(group: str, reading: Reading) -> list[int]:
    numbers = sorted({number for term in term_set(_GROUP_TERMS[group]) for number in reading.having([term])})
    found = [n for n in numbers if group in cues.populations_in(reading.premise(n).text)]
    if group == "children":
        return [n for n in found if reading.passages[n].topic not in (Topic.PREGNANCY, Topic.LACTATION)]
    return found


def _group_stance(group: str, reading: Reading, number: int) -> Stance:
    text = reading.word(reading.passages[number].reading).text
    cue = cues.POPULATIONS[group].search(text)
    if cues.ANIMAL.search(text) and not cues.FORBIDS.search(text):
        return Stance.MENTIONS
    if (
        group == "pregnancy"
        and cue
        and re.search(r"(?i)\b(?:when|if)\b[^.]{0,30}pregnan[^.]{0,40}discontinue", text)
    ):
        return Stance.FORBIDS
    stance = _stance(reading, number, cue[0] if cue else "")
    under_heading = cue is None and reading.passages[number].topic is not Topic.CONTRAINDICATIONS
    return (
        min(stance, Stance.RESTRICTS)
        if under_heading and group in ("pregnancy", "breastfeeding", "children")
        else stance
    )


def phrase_concerns(asked: Wording, story: Wording, reading: Reading, rank: Rank) -> Iterator[Concern]:
    """What a label says of each run of specific words: a condition, a test, a food, an unknown drug."""
    whole = Wording(f"{story.text} {asked.text}")
    groups = term_set(" ".join(_GROUP_TERMS[group] for group in groups_in(whole)))
    ignored = _ASKING | groups | (_GROUP_WORDS if groups else frozenset()) | {stem(SUBJECT)}
    for drug_class in sorted(classes_in(asked.text)):
        yield drug_concern(drug_class, {drug_class}, reading, whole)
    for wording in (asked, story):
        for words, wanted in _phrases(wording.text, ignored, rank):
            if wanted == {_ALLERGY} and re.search(r"(?i)allerg\w+ to (?!it\b)\w", wording.text):
                continue  # The circumstance is the allergen, which comes next.
            sharing = {number for term in wanted for number in reading.having([term])}
            numbers = [n for n in sorted(sharing) if _has_phrase(wanted, reading, n)]
            anchor = max(sorted(wanted), key=lambda term: reading.weight(term) * reading.has(term))
            if not numbers and classes_in(words):
                continue
            stances = {number: _stance(reading, number, anchor) for number in numbers}
            for number, stance in stances.items():
                if applies("", whole, reading.word(reading.passages[number].reading)) is False:
                    stances[number] = min(stance, Stance.RESTRICTS)
            yield Concern(words, _relevant(stances, reading, whole), Role.CONDITION, central=wording is asked)


def _has_phrase(wanted: frozenset[str], reading: Reading, number: int) -> bool:
    return reading.coverage(wanted, reading.terms_of(number)) >= _ENOUGH_OF_PHRASE


def _phrases(text: str, ignored: frozenset[str], rank: Rank) -> Iterator[tuple[str, frozenset[str]]]:
    run: list[tuple[str, str]] = []
    for term, word in [*worded_terms(text), ("", "")]:
        follows = run and (
            word == run[-1][1] or re.search(rf"\b{re.escape(run[-1][1])}(?:'s)?[- ]{re.escape(word)}\b", text)
        )
        if run and (term in ignored or not word or not follows):
            if (
                any((rank(w.lower()) or math.inf) > _COMMON_RANK or t in lexicon_terms() for t, w in run)
                or len(run) > 1
            ):
                yield " ".join(dict.fromkeys(w for _, w in run)), frozenset(t for t, _ in run)
            run = []
        if len(word) > 1 and term not in ignored:
            run.append((term, word))


def _stance(reading: Reading, number: int, anchor: str) -> Stance:
    """What a passage does about the thing named by `anchor`, judged by the cues in its clause."""
    passage = reading.passages[number]
    if passage.topic is Topic.CONTRAINDICATIONS and not cues.PERMITS.search(passage.reading):
        return Stance.FORBIDS if not passage.reading.startswith("None") else Stance.MENTIONS
    text = reading.word(f"{passage.lead_in}: {passage.reading}" if passage.lead_in else passage.reading).text
    clauses = re.split(r"(?<=[a-z)]); (?![^:;]{1,30}:)|, but |\. ", text)
    text = next((clause for clause in clauses if anchor and anchor.lower() in clause.lower()), text)
    refused = anchor and re.search(
        rf"(?i)\b(?:do|should|must) not (?:be )?(?:\w+,? (?:or )?){{0,3}}{re.escape(anchor)}", text
    )
    if cues.FORBIDS.search(text) or (refused and not re.search("exceed|discontinu|stop|withh", refused[0])):
        excused = re.search(
            r"(?i)\bunless|cannot be avoided|unavoidable"
            r"|to avoid\b(?! (?:\w+ )?(?:use|concomitant|alcohol|drink|tak))"
            r"|doses? (?:\w+ ){0,3}(?:greater|above|higher|exceeding)",
            text,
        )
        return Stance.RESTRICTS if excused else Stance.FORBIDS
    if cues.PERMITS.search(text) and not re.search(r"(?i)caution|monitor|however", text):
        return Stance.PERMITS
    return Stance.RESTRICTS if cues.RESTRICTS.search(text) else Stance.MENTIONS


def _relevant(stances: dict[int, Stance], reading: Reading, question: Wording) -> dict[int, Stance]:
    """An allergy to something forbids nothing to those who are not allergic to it."""
    allergic = _ALLERGY in question.terms or re.search(
        r"(?i)reaction|angioedema|urticaria|rash", question.text
    )
    return {
        number: Stance.RESTRICTS
        if stance is Stance.FORBIDS
        and not allergic
        and _ALLERGY in reading.word(reading.passages[number].reading[:160]).terms
        else stance
        for number, stance in sorted(stances.items())
    }
