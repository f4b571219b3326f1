"""Reading a request for drugs: classes, ingredients and brands, with routes, forms and combinations."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from clinvouch.terminology.drug_names import SALTS
from clinvouch.terminology.study_classes import StudyClass, class_wordings, study_classes
from clinvouch.text.tokens import FUNCTION_WORDS
from clinvouch.valuesets.vocabularies.phrases import SEPARATORS, Phrase, Phrasebook, words_of
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions

_TERM_TYPES = re.compile(r"\b(?:S[BC]D[CFG]?|[GB]PCK|[PM]IN|BN)\b")
_ALL_TERM_TYPES = re.compile(r"\ball (?:\w+ ){0,2}(?:term ?types|TTYs)", re.IGNORECASE)
_DENIED = re.compile(r"\b(?:without|no|not)\b", re.IGNORECASE)
_EITHER_WAY = re.compile(
    r"\b(?:with (?:or|and) without\b[^,;()]*"
    r"|(?:alone|single[- ]\w+|mono\w*) (?:or|and) (?:in |as )?(?:\S+ )?comb\w+"
    r"|(?:includ\w+|and|plus|or in) (?:all |any |their )?(?:fixed.dose )?comb(?:ination|o)s?(?! only))",
    re.IGNORECASE,
)
_JOINING = frozenset({"/", "+", "with", "plus"})


@dataclass(frozen=True, slots=True)
class Drug:
    """A class, or the ingredients of a generic name or a brand."""

    name: str
    of_class: StudyClass | None = None
    ingredients: tuple[str, ...] = ()
    """For a class that only the FDA names, its members. Otherwise all are in one product."""
    kind: Literal["class", "use", "ingredient", "brand"] = "class"
    """A `use` is a class that is named by what it treats or acts on."""
    salt: str = ""
    is_distinct: bool = False
    """For a brand: whether its uses differ from those of other products of its ingredients."""


@dataclass(frozen=True, slots=True)
class Qualifier:
    axis: Literal["route", "form", "release", "combination", "brand", "strength"]
    value: Any
    text: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class DrugIdea:
    text: str
    parts: tuple[tuple[Drug, ...], ...]
    """A product holds a drug of each part. Within a part, each narrows the first: "opioid analgesics"."""
    qualifiers: tuple[Qualifier, ...] = ()
    """Those on one axis are alternatives."""


@dataclass(frozen=True, slots=True)
class DrugRequest:
    ideas: tuple[DrugIdea, ...]
    exclusions: tuple[DrugIdea, ...]
    """One without parts excludes by its qualifiers alone: "no combinations"."""
    term_types: frozenset[str]
    """Those of RxNorm that are asked for by name, or `*` for all."""
    no_effect: tuple[str, ...]
    is_plainly_drugs: bool
    """Whether the title can mean nothing else."""


Meaning = Drug | Qualifier | Literal["drugs", "filler"]


def drug_phrasebook(names: Iterable[tuple[str, Drug]]) -> Phrasebook[Meaning]:
    """`names` are the brands, ingredients and FDA classes, of which the last wins."""
    entries: list[tuple[str, Meaning]] = [*names]
    entries += [
        (use, Drug(each.name, each, kind="use")) for each in study_classes().values() for use in each.treats
    ]
    for wording, each in class_wordings():
        entries.append((wording, Drug(each.name, each)))
        if target := re.fullmatch(r"(.*\d.*|\w{2,5}) (?:inhibitor|blocker|antagonist)", wording):
            entries += [(f"anti {target[1]}", Drug(each.name, each))]
            entries.insert(0, (target[1], Drug(each.name, each, kind="use")))
    entries += [(word, "drugs") for word in _listed(_words()["drugs"])]
    entries += [(word, "filler") for word in _listed(_words()["filler"])]
    return Phrasebook([*entries, *_qualifiers()], _folded)


def read_drug_request(title: str, scope: str, phrasebook: Phrasebook[Meaning]) -> DrugRequest:
    reader, stated = _Reader(phrasebook), read_scope(scope)
    asked, refused = split_exclusions(_EITHER_WAY.sub(" ", title.replace("_", " ")), in_title=True)
    wanted, *denied = _DENIED.split(", ".join(asked))
    ideas = reader.ideas(wanted, corrects=True)
    is_plain = not reader.unknown and reader.says_drugs
    exclusions = [*reader.denied, *(idea for text in [*refused, *denied] for idea in reader.ideas(text))]
    if stated.has_headings:
        # Their sentences describe a set at length, and name drugs and forms for many other reasons.
        reader = _Reader(phrasebook, reader.unknown, reports=False)
    for sentence in () if stated.has_headings else stated.inclusions:
        more = reader.ideas(_EITHER_WAY.sub(" ", sentence))
        ideas = _with_scope(
            ideas,
            more,
            adds=bool(re.search(r"(?i)\b(includ\w+|also|add|plus)\b", sentence)) and not stated.limits,
        )
    exclusions += [idea for text in stated.exclusions for idea in reader.ideas(text, is_list=True)]
    if stated.has_headings:
        exclusions = [idea for idea in exclusions if _is_specific(idea, ideas)]
    term_types = (
        {"*"} if _ALL_TERM_TYPES.search(scope) else set(_TERM_TYPES.findall(f"{title} {stated.wanted_text}"))
    )
    return DrugRequest(
        ideas=tuple(dict.fromkeys(idea for idea in ideas if idea.parts)),
        exclusions=tuple(exclusions),
        term_types=frozenset(term_types),
        no_effect=tuple(dict.fromkeys(reader.unknown)),
        is_plainly_drugs=is_plain,
    )


@dataclass
class _Reader:
    phrasebook: Phrasebook[Meaning]
    unknown: list[str] = field(default_factory=list)
    reports: bool = True
    denied: list[DrugIdea] = field(default_factory=list)
    """What follows "non"."""
    says_drugs: bool = False

    def ideas(self, text: str, *, corrects: bool = False, is_list: bool = False) -> list[DrugIdea]:
        """The items of a list. Unless `is_list`, qualifiers that stand alone apply to the others."""
        phrases = self._phrases(text, corrects)
        ideas = [idea for item in _items(phrases) if (idea := self._idea(item)).parts or idea.qualifiers]
        drugs = [idea for idea in ideas if idea.parts]
        if is_list or not drugs:
            return ideas
        shared = [each for idea in ideas if not idea.parts for each in idea.qualifiers]
        if (
            len(drugs) > 1
            and Qualifier("combination", True) in (*shared, *drugs[-1].qualifiers)
            and "or" not in words_of(text)
        ):
            return [_joined(drugs, shared)]
        if not any(idea.qualifiers for idea in drugs[1:]):
            shared += [each for each in drugs[0].qualifiers if each.axis != "strength"]
        return [_qualified(idea, shared) for idea in drugs]

    def _phrases(self, text: str, corrects: bool) -> list[Phrase[Meaning]]:
        # "IV or oral steroids" is two routes and one class, and not a route and the class of oral steroids.
        text = _route_list().sub(lambda routes: f"{routes[0]} drugs", text)
        phrases = self.phrasebook.read(re.sub(r"(?i)\bnon(?=[a-z]{4})", "non ", text))
        if corrects and not any(isinstance(phrase.meaning, Drug) for phrase in phrases):
            return [
                Phrase(each.text, each.meaning or self.phrasebook.correction(each.text)) for each in phrases
            ]
        return phrases

    def _idea(self, item: Sequence[Phrase[Meaning]]) -> DrugIdea:
        parts: list[list[Drug]] = [[]]
        qualifiers: list[Qualifier] = []
        for before, phrase in zip(["", *(each.text for each in item)], item, strict=False):
            match phrase.meaning:
                case Drug() | Qualifier() if before == "non":
                    self.denied.append(self._idea([phrase]))
                case Drug() as drug:
                    self.says_drugs |= drug.kind != "use"
                    parts[-1].append(drug)
                case Qualifier(axis, value):
                    qualifiers.append(Qualifier(axis, value, phrase.text))
                case "drugs":
                    self.says_drugs = True
                case None if phrase.text in _JOINING:
                    parts.append([])
                case None if (
                    phrase.text in SALTS and parts[-1] and (last := parts[-1][-1]).kind == "ingredient"
                ):
                    parts[-1][-1] = Drug(
                        f"{last.name} {phrase.text}", None, last.ingredients, last.kind, phrase.text
                    )
                case None if phrase.text in ("mg", "mcg") and before[:1].isdigit():
                    qualifiers.append(Qualifier("strength", float(before), f"{before} {phrase.text}"))
                case None if self.reports and phrase.text.isalpha() and phrase.text not in FUNCTION_WORDS:
                    self.unknown.append(phrase.text)
        named = tuple(tuple(sorted(part, key=lambda drug: drug.kind == "use")) for part in parts if part)
        return DrugIdea(_text(named, qualifiers), named, tuple(qualifiers))


def _items(phrases: Sequence[Phrase[Meaning]]) -> Iterator[list[Phrase[Meaning]]]:
    item: list[Phrase[Meaning]] = []
    for phrase in phrases:
        if phrase.text in SEPARATORS:
            yield item
            item = []
        else:
            item.append(phrase)
    yield item


def _text(parts: Sequence[Sequence[Drug]], qualifiers: Sequence[Qualifier]) -> str:
    drugs = " with ".join(" that is also ".join(drug.name for drug in part) for part in parts)
    return drugs or " ".join(each.text for each in qualifiers)


def _qualified(idea: DrugIdea, qualifiers: Sequence[Qualifier]) -> DrugIdea:
    return DrugIdea(idea.text, idea.parts, tuple(dict.fromkeys([*idea.qualifiers, *qualifiers])))


def _joined(ideas: Sequence[DrugIdea], shared: Sequence[Qualifier]) -> DrugIdea:
    """ "Amlodipine and benazepril combinations" are products with both."""
    parts = tuple(part for idea in ideas for part in idea.parts)
    return DrugIdea(_text(parts, ()), parts, (*shared, *(each for idea in ideas for each in idea.qualifiers)))


def _with_scope(ideas: list[DrugIdea], stated: list[DrugIdea], *, adds: bool) -> list[DrugIdea]:
    """A sentence of a scope adds drugs, or else narrows those of the title."""
    drugs = [idea for idea in stated if idea.parts and idea.parts[0][0].kind != "use"]
    qualifiers = [each for idea in stated if idea not in drugs for each in idea.qualifiers]
    if adds:
        # "Include topical forms" lifts the route that a class assumes, and narrows nothing.
        widened = [
            _qualified(idea, qualifiers) for idea in ideas if any(q.axis == "route" for q in qualifiers)
        ]
        return [*ideas, *widened, *drugs]
    if not drugs or not ideas:
        return [_qualified(idea, qualifiers) for idea in ideas] or drugs
    routes = [each for idea in ideas for each in idea.qualifiers]
    narrowed = [
        DrugIdea(drug.text, ((*drug.parts[0], *idea.parts[0]), *drug.parts[1:]), drug.qualifiers)
        if len(ideas) == 1 and len(idea.parts) == 1
        else drug
        for drug in drugs
        for idea in ideas[:1]
    ]
    return [_qualified(idea, [] if idea.qualifiers else routes) for idea in narrowed]


def _is_specific(exclusion: DrugIdea, ideas: Sequence[DrugIdea]) -> bool:
    """An exclusion in prose often repeats the subject: "codes that are not for statins"."""
    named = {drug.name for idea in ideas for part in idea.parts for drug in part}
    asked = {each for idea in ideas for each in idea.qualifiers}
    drugs = [drug for part in exclusion.parts for drug in part]
    if any(each in asked for each in exclusion.qualifiers):
        return False
    return bool(exclusion.qualifiers) or all(drug.kind != "use" and drug.name not in named for drug in drugs)


def _qualifiers() -> Iterator[tuple[str, Qualifier]]:
    for wordings, routes in _words()["routes"].items():
        yield from ((each, Qualifier("route", frozenset(_listed(routes)))) for each in _listed(wordings))
    axes: Mapping[str, Any] = {
        "forms": "form",
        "releases": "release",
        "combinations": "combination",
        "brands": "brand",
    }
    for section, axis in axes.items():
        for wordings, value in _words()[section].items():
            yield from ((each, Qualifier(axis, value)) for each in _listed(wordings))


def routes_named(wording: str) -> frozenset[str]:
    """The routes that a word such as "systemic" stands for."""
    return next(
        frozenset(_listed(routes))
        for words, routes in _words()["routes"].items()
        if wording in _listed(words)
    )


@cache
def _route_list() -> re.Pattern[str]:
    route = "|".join(each for wordings in _words()["routes"] for each in _listed(wordings))
    return re.compile(rf"\b(?:{route})(?:(?:,? or |,? and |, | ?/ ?)(?:{route}))+\b", re.IGNORECASE)


def _folded(word: str) -> str:
    word = re.sub(r"(?<=[a-z]{2})ies$", "y", word)
    word = re.sub(r"(?<=ch)es$|(?<=[a-z]{2})s$", "", word)
    return _alike().get(word, word)


@cache
def _alike() -> dict[str, str]:
    return {word: usual for usual, words in _words()["alike"].items() for word in _listed(words)} | {
        "receptor": ""
    }


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / "drug_words.toml").read_text("utf-8"))
