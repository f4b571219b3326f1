"""Reading a request for drugs. The grammar is that of any request; the products say what goes together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from clinvouch.valuesets.vocabularies.drug_ideas import Drug, DrugIdea, Meaning, Qualifier, read_drug_idea
from clinvouch.valuesets.vocabularies.drug_matching import DrugMatcher
from clinvouch.valuesets.vocabularies.phrases import Phrasebook, spelled
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.parsing import parse_request
from clinvouch.valuesets.wording.scope import read_scope

_TERM_TYPES = re.compile(r"\b(?:S[BC]D[CFG]?|[GB]PCK|[PM]IN|BN|IN(?! [A-Z]))\b")
_AS_INGREDIENTS = re.compile(r"\bingredients?\b(?:[ -](?:specific|level))?", re.IGNORECASE)
_ALL_TERM_TYPES = re.compile(r"\ball (?:\w+ ){0,2}(?:term ?types|TTYs)", re.IGNORECASE)
_EITHER_WAY = re.compile(
    r"\b(?:alone|single[- ]\w+|mono\w*) (?:or|and) (?:in |as )?(?:\S+ )?comb\w+", re.IGNORECASE
)
_COMBINATION = Qualifier("combination", True)


@dataclass(frozen=True, slots=True)
class DrugRequest:
    parsed: ParsedRequest
    ideas: tuple[DrugIdea, ...]
    exclusions: tuple[DrugIdea, ...]
    """One without parts excludes by its qualifiers alone: "no combinations"."""
    term_types: frozenset[str]
    """Those of RxNorm that are asked for by name, or `*` for all."""
    no_effect: tuple[str, ...]
    is_plainly_drugs: bool
    """Whether the title can mean nothing else."""


def read_drug_request(
    title: str, scope: str, phrasebook: Phrasebook[Meaning], matcher: DrugMatcher
) -> DrugRequest:
    vocabulary, stated = _DrugVocabulary(phrasebook, matcher), read_scope(scope)
    if (level := _AS_INGREDIENTS.search(title)) and vocabulary.ends_in_drug(title[: level.start()]):
        title = title.replace(level[0], "IN,")
    term_types = (
        {"*"} if _ALL_TERM_TYPES.search(scope) else _TERM_TYPES.findall(f"{title} {stated.wanted_text}")
    )
    title, scope = (vocabulary.with_names_whole(_TERM_TYPES.sub(" ", each)) for each in (title, scope))
    title, scope = vocabulary.with_limits(title, _ALL_TERM_TYPES.sub(" ", scope))
    titled = [vocabulary.meaning(each) for each in parse_request(title, "", vocabulary).ideas]
    vocabulary.passed_over = {word for idea in titled for word in idea.unread}
    parsed = parse_request(title, scope, vocabulary)
    ideas, exclusions = (
        [vocabulary.meaning(each) for each in part] for part in (parsed.ideas, parsed.exclusions)
    )
    unread = [word for idea in ideas for word in idea.unread]
    if stated.has_headings:
        # Their sentences describe a set at length, and name drugs and forms for many other reasons.
        exclusions = [each for each in exclusions if _is_specific(each, ideas, matcher)]
    else:
        unread += [word for each in exclusions for word in each.unread]
        unread += vocabulary.read(parsed.description).unread
    return DrugRequest(
        parsed=parsed,
        ideas=tuple(dict.fromkeys(_with_stray_qualifiers(ideas))),
        exclusions=tuple(each for each in exclusions if each.parts or each.qualifiers),
        term_types=frozenset(term_types),
        no_effect=tuple(dict.fromkeys(unread)),
        is_plainly_drugs=not vocabulary.passed_over and any(idea.says_drugs for idea in titled),
    )


class _DrugVocabulary:
    """See `wording.parsing.Vocabulary`."""

    def __init__(self, phrasebook: Phrasebook[Meaning], matcher: DrugMatcher) -> None:
        self._phrasebook, self._matcher = phrasebook, matcher
        self.read = cache(lambda phrase: read_drug_idea(phrase, phrasebook))
        self.passed_over: set[str] = set()
        """Words of the title that are not known. They must not keep its scope from applying."""

    def __contains__(self, stem: object) -> bool:
        return False

    def uses(self, phrase: str) -> bool:
        idea = self.read(phrase)
        return self.passed_over.issuperset(idea.unread) and self._matcher.has_products(idea.parts)

    def is_name(self, phrase: str) -> bool:
        idea = self.read(phrase)
        return self.is_clause(phrase) and idea.says_drugs and len(idea.parts) == 1

    def is_clause(self, phrase: str) -> bool:
        """Two drugs joined by "and" are two ideas, unless their combination is asked for."""
        idea = self.read(phrase)
        if " and " in phrase and len(self._phrasebook.read(phrase)) > 1:
            return self.uses(phrase) and len(idea.parts) > 1 and _COMBINATION in idea.qualifiers
        return self.uses(phrase) and self._matcher.has_usual_products(idea)

    def is_head(self, word: str) -> bool:
        return False

    def is_diagnosis(self, phrase: str) -> bool:
        return False

    def correction(self, word: str) -> str | None:
        return self._phrasebook.correction(word)

    def meaning(self, idea: Idea) -> DrugIdea:
        """As it was written, or else with its abbreviations spelled out."""
        return min(map(self.read, (idea.written, idea.text)), key=lambda each: len(each.unread))

    def ends_in_drug(self, text: str) -> bool:
        """ "SGLT2 ingredients" asks for a term type, and "metformin, one ingredient" does not."""
        return any(isinstance(last.meaning, Drug) for last in self._phrasebook.read(text)[-1:])

    def with_names_whole(self, text: str) -> str:
        """A slash parts no name, nor two drugs that come in one product: "ICS/LABA", but not "ACEi/ARB"."""
        text = spelled(_EITHER_WAY.sub(" ", text.replace("_", " ")))
        drugs = [
            (each, each.meaning) for each in self._phrasebook.read(text) if isinstance(each.meaning, Drug)
        ]
        for phrase, _ in drugs:
            name = re.sub("[/()]", " ", written := text[phrase.start : phrase.end]).lower()
            is_closed = written.count("(") == written.count(")")
            text = f"{text[: phrase.start]}{name}{text[phrase.end :]}" if is_closed else text
        is_combination = _COMBINATION in self.read(text).qualifiers and len(drugs) == 2
        joining = ("", "-", "/", "+", "plus", *["and"] * is_combination)
        for (first, one), (second, other) in reversed(list(pairwise(drugs))):
            sign = text[first.end : second.start].strip()
            if sign in joining and self._are_combined(one, other):
                text = f"{text[: first.end]} with {text[second.start :]}"
        return text

    def with_limits(self, title: str, scope: str) -> tuple[str, str]:
        """ "Antiemetics: ondansetron" and the scope "Oral or IV" confine a set without saying "only"."""
        if (bracket := re.fullmatch(r"([^()]+)\(([^()]+)\)\s*", title)) and self._narrows(*bracket.groups()):
            title = " ".join(bracket.groups())
        head, _, listed = title.partition(":")
        if self.is_name(head) and self.read(listed).parts and not read_scope(scope).has_headings:
            title, scope = head, f"Only {listed.strip()}. {scope}"
        for stretch in () if (stated := read_scope(scope)).has_headings else stated.inclusions:
            idea = self.read(sentence := stretch.strip(" ,;"))
            if idea.qualifiers and not (idea.parts or idea.unread or re.search("(?i)only|includ", sentence)):
                scope = scope.replace(sentence, f"{sentence} only")
        return title, scope

    def _narrows(self, head: str, bracket: str) -> bool:
        """A class in brackets says which is meant, as in "CGRP antagonists (gepants)". Drugs are examples."""
        inner = self.read(bracket)
        is_class = not inner.unread and [drug.kind for part in inner.parts for drug in part] == ["class"]
        return is_class and self.is_name(head) and self.uses(f"{head} {bracket}")

    def _are_combined(self, one: Drug, other: Drug) -> bool:
        has_products = self._matcher.has_products
        is_use = "use" in (one.kind, other.kind)
        return not is_use and not has_products(((one, other),)) and has_products(((one,), (other,)))


def _with_stray_qualifiers(ideas: Sequence[DrugIdea]) -> list[DrugIdea]:
    """Those that found no drug to go with apply to all."""
    strays = [each for each in ideas if not each.parts]
    qualifiers = tuple(qualifier for each in strays for qualifier in each.qualifiers)
    denied = tuple(denial for each in strays for denial in each.denied)
    return [
        replace(each, qualifiers=each.qualifiers + qualifiers, denied=each.denied + denied)
        for each in ideas
        if each.parts
    ]


def _is_specific(exclusion: DrugIdea, ideas: Sequence[DrugIdea], matcher: DrugMatcher) -> bool:
    """An exclusion in prose often repeats the subject: "codes that are not for statins"."""
    named = {drug.name for idea in ideas for part in idea.parts for drug in part}
    asked = {each for idea in ideas for each in idea.qualifiers}
    drugs = [drug for part in exclusion.parts for drug in part]
    if any(each in asked for each in exclusion.qualifiers) or _leaves_nothing(exclusion, ideas, matcher):
        return False
    return bool(exclusion.qualifiers) or all(drug.kind != "use" and drug.name not in named for drug in drugs)


def _leaves_nothing(exclusion: DrugIdea, ideas: Sequence[DrugIdea], matcher: DrugMatcher) -> bool:
    products = {
        product: asked
        for matched in map(matcher.match, _with_stray_qualifiers(ideas))
        for product, asked in matched.products.items()
        if product.route and product not in matched.ruled_out
    }
    return len(matcher.described_by(exclusion, products)) == len(products)
