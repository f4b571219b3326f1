"""The circumstances in a question (another drug, a group, a condition), and what a label says of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import permutations

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.classes import classes_in, own_classes, without_strength
from clinvouch.drugs.language.terms import stem, term_set
from clinvouch.drugs.questions.groups import applies, groups_in, is_about_the_old
from clinvouch.drugs.questions.phrases import Phrase, clinical_core, phrases_in
from clinvouch.drugs.questions.stances import Stance, stance_on
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.shelf import Shelf

_ENOUGH_OF_PHRASE = 0.7
_ALLERGY = stem("hypersensitivity")
_CLASS_TOPICS = (*SERIOUS, Topic.INTERACTIONS, Topic.DOSAGE, Topic.WARNINGS)
_ANOTHER_MEMBER = re.compile(r"(?i)\b(?:other|another|dual|additional|second)\b")
_GROUP_TERMS = {
    "children": "pediatric adolescent infant age",
    "older adults": "elderly",
    "pregnancy": "pregnancy fetus",
    "breastfeeding": "breastfeeding milk",
    "renal impairment": "renal creatinine gfr dialysis",
    "hepatic impairment": "hepatic pugh cirrhosis",
    "poor metabolizers": "poor",
}
_GROUP_WORDS = "breast human infant clearance child end stage pass excreted present wean feeding"
_SOME_OF_GROUP = re.compile(
    r"\w*(?: (?:or|and) adolescents| patients| women)? with ([^.;,\d]{8,})(?:[.;,]|$)"
)
"""After a group's name, as in "children with a heart defect"."""
_TYPED = re.compile(r"(?i)\btype ((?:\d|i{1,3})(?: (?:and|or) (?:type )?(?:\d|i{1,3}))?) (\w+)")
_SEXES = ("m[ae]n|males?", "wom[ae]n|females?")
_NOT_ABOUT_CHILDREN = re.compile(r"(?i)your child|reach of children|away from children")


class Role(Enum):
    DRUG = auto()
    GROUP = auto()
    CONDITION = auto()


@dataclass(frozen=True, slots=True)
class Concern:
    words: str
    stances: dict[int, Stance]
    """By passage number. Empty if the label is silent."""
    role: Role
    central: bool = True
    """False for a detail of the story, on which the label's silence does not matter."""

    def taking(self, *stances: Stance) -> set[int]:
        return {number for number, stance in self.stances.items() if stance in stances}


def drug_concern(name: str, classes: set[str], reading: Reading, question: Wording) -> Concern:
    """What a label says of another drug, by name or by class."""
    ingredients = name.split("+")
    named = {
        number: stance_on(ingredients[0], reading, number)
        for ingredient in ingredients
        for number in reading.having(term_set(ingredient))
        # In flattened text a heading may outlast its subject, as it often does in the pharmacology section.
        if reading.passages[number].topic is not Topic.PHARMACOLOGY
        or term_set(name) & reading.own_words(number).terms
    }
    stances = dict(_class_stances(classes, reading)) | named
    return Concern(" and ".join(ingredients), _relevant(stances, reading, question), Role.DRUG)


def _class_stances(classes: set[str], reading: Reading) -> Iterator[tuple[int, Stance]]:
    broad = set(map(without_strength, classes))
    # The drug acts on these enzymes, but no stored label says how strongly.
    ungraded = classes - {without_strength(graded) for graded in classes - broad}
    own = own_classes(reading.document)
    weak = {without_strength(graded) for graded in classes if graded.startswith("weak")}
    for number in sorted(reading.about(*_CLASS_TOPICS)) if classes else ():
        text = reading.own_words(number).text
        spoken = classes_in(text) or classes_in(reading.premise(number).text)
        # A label speaks of its own class throughout, and outside its contraindications means its own drug.
        if not _ANOTHER_MEMBER.search(text) and reading.passages[number].topic is not Topic.CONTRAINDICATIONS:
            spoken -= own
        # Under a heading about strong inhibitors, plain "inhibitors" does not take in a weak one.
        if spoken & weak and (headed := classes_in(reading.premise(number).text)).isdisjoint(classes):
            spoken -= weak & {without_strength(one) for one in headed if one != without_strength(one)}
        if spoken & (classes | broad):
            yield number, stance_on("", reading, number)
        elif set(map(without_strength, spoken)) & ungraded:
            yield number, min(stance_on("", reading, number), Stance.RESTRICTS)


def group_concerns(question: Wording, reading: Reading) -> Iterator[Concern]:
    """What a label says of each group of patients that the question names, at the severity or age given."""
    for group in sorted(groups_in(question)):
        stances = {}
        for number in _group_passages(group, reading):
            covers = applies(group, question, reading.own_words(number))
            if covers is not False:
                stance = _group_stance(group, question, reading, number)
                stances[number] = stance if covers else min(stance, Stance.RESTRICTS)
        yield Concern(group, _relevant(stances, reading, question), Role.GROUP)


def _group_passages(group: str, reading: Reading) -> set[int]:
    numbers = reading.having_any(term_set(_GROUP_TERMS[group]))
    if group == "children":
        numbers -= reading.about(Topic.PREGNANCY, Topic.LACTATION)
        numbers -= reading.matching(_NOT_ABOUT_CHILDREN, numbers)
    numbers = {number for number in numbers if group in cues.populations_in(reading.premise(number).text)}
    if group == "older adults":
        aged = reading.having(term_set("age")) & reading.about(Topic.DOSAGE, Topic.WARNINGS, *SERIOUS)
        numbers |= {number for number in aged if is_about_the_old(reading.own_words(number))}
    return numbers


def _group_stance(group: str, question: Wording, reading: Reading, number: int) -> Stance:
    text = reading.own_words(number).text
    cue = cues.POPULATIONS[group].search(text)
    if cues.ANIMAL.search(text) and not cues.FORBIDS.search(text):
        return Stance.MENTIONS
    if group == "pregnancy" and re.search(r"(?i)\b(?:when|if)\b[^.]{0,30}pregnan[^.]{0,40}discontinue", text):
        return Stance.FORBIDS
    stance = stance_on(cue[0] if cue else "", reading, number)
    if stance is Stance.PERMITS and group in ("pregnancy", "breastfeeding"):
        return Stance.MENTIONS  # "No effect was seen" reports a study, and clears no one.
    some = cue and "impairment" not in group and _SOME_OF_GROUP.match(text, cue.end())
    if some and term_set(some[1]).isdisjoint(question.terms):
        return min(stance, Stance.RESTRICTS)
    only_by_heading = cue is None and reading.passages[number].topic is not Topic.CONTRAINDICATIONS
    if only_by_heading and group in ("pregnancy", "breastfeeding", "children"):
        return min(stance, Stance.RESTRICTS)
    return stance


def phrase_concerns(asked: Wording, story: Wording, reading: Reading, shelf: Shelf) -> Iterator[Concern]:
    """What a label says of each class of drugs in a question, and of each run of specific words."""
    whole = Wording(f"{story.text} {asked.text}")
    groups = [_GROUP_TERMS[group] for group in groups_in(whole)]
    ignored = term_set(" ".join([*groups, _GROUP_WORDS] if groups else []))
    for wording in (asked, story):
        # In a story, the drug's own class is most often the drug itself.
        itself = own_classes(reading.document) if wording is story else set()
        for drug_class in sorted(classes_in(wording.text) - itself):
            yield drug_concern(drug_class, {drug_class}, reading, whole)
        for phrase in phrases_in(wording.text, ignored, shelf):
            if phrase.terms == {_ALLERGY} and re.search(r"(?i)allerg\w+ to (?!it\b)\w", wording.text):
                continue  # The circumstance is the allergen, which comes next.
            if not _passages_with(phrase, reading):
                phrase = clinical_core(phrase, wording.text, shelf)
            stances = _phrase_stances(phrase, reading, whole)
            if stances or (phrase.worded and not classes_in(phrase.words)):
                yield Concern(phrase.words, stances, Role.CONDITION, central=wording is asked)


def _passages_with(phrase: Phrase, reading: Reading) -> list[int]:
    return [
        number
        for number in sorted(reading.having_any(phrase.terms))
        if reading.coverage(phrase.terms, reading.terms_of(number)) >= _ENOUGH_OF_PHRASE
    ]


def _phrase_stances(phrase: Phrase, reading: Reading, question: Wording) -> dict[int, Stance]:
    anchor = max(sorted(filter(reading.has, phrase.terms)), key=reading.weight, default="")
    stances = {}
    kinds = _types_in(question.text, phrase)
    for number in _passages_with(phrase, reading):
        if kinds and (stated := _types_in(reading.premise(number).text, phrase)) and not stated & kinds:
            continue
        stance = stance_on(anchor, reading, number)
        stances[number] = (
            stance if _covers(phrase, question, reading, number) else min(stance, Stance.RESTRICTS)
        )
    if not stances and len(phrase.terms) > 2:
        # A contraindication in slightly other words is too grave to pass over.
        near = (n for n in reading.about(*SERIOUS) if len(phrase.terms - reading.terms_of(n)) == 1)
        stances = dict.fromkeys(near, Stance.RESTRICTS)
    return _relevant(stances, reading, question)


def _types_in(text: str, phrase: Phrase) -> set[str]:
    """The numbered types of a phrase's disease: type 1 is another illness than type 2."""
    return {
        str(len(number)) if number.isalpha() else number
        for typed in _TYPED.finditer(text)
        if term_set(typed[2]) & phrase.terms
        for number in re.findall(r"(?i)\b(?:\d|i+)\b", typed[1])
    }


def sex_concerns(asked: Wording, reading: Reading) -> Iterator[Concern]:
    """A drug that is indicated for one sex alone is not thereby indicated for the other."""
    uses = reading.about(Topic.INDICATIONS)
    for own, other in permutations(_SEXES):
        if said := re.search(rf"(?i)\b(?:for|in|can|may) (?:an? )?({own})\b", asked.text):
            named = reading.matching(rf"(?i)\b(?:{own})\b", uses)
            stances = {number: stance_on("", reading, number) for number in named}
            refusing = reading.matching(
                rf"(?i)not indicated (?:for use )?in (?:{own})[.,]", reading.about(*Topic)
            )
            for_other = reading.matching(rf"(?i)\b(?:{other})\b", uses - named)
            if set(stances.values()) <= {Stance.FORBIDS} and (refusing or for_other):
                stances |= dict.fromkeys(refusing, Stance.FORBIDS)
                yield Concern(said[1], stances, Role.CONDITION)


def _covers(phrase: Phrase, question: Wording, reading: Reading, number: int) -> bool:
    """Whether a passage that has the phrase is about this patient, and not another group or severity."""
    passage = reading.own_words(number)
    if reading.passages[number].topic not in SERIOUS:
        groups = cues.populations_in(passage.text) - {"pregnancy"}
        # The phrase may stand only in a heading, or in a table's header.
        quoted = reading.word(reading.passages[number].evidence().quote).terms if groups else phrase.terms
        if phrase.terms.isdisjoint(quoted) and groups.isdisjoint(groups_in(question)):
            return False
    return applies("", question, passage) is not False


def _relevant(stances: dict[int, Stance], reading: Reading, question: Wording) -> dict[int, Stance]:
    """An allergy to something forbids nothing to those who are not allergic to it."""
    if _ALLERGY in question.terms or re.search(r"(?i)reaction|angioedema|urticaria|rash", question.text):
        return stances
    return {
        number: min(stance, Stance.RESTRICTS)
        if _ALLERGY in reading.word(reading.passages[number].reading[:160]).terms
        else stance
        for number, stance in stances.items()
    }
