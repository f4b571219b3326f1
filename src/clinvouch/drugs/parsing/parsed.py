"""A text about one drug, read once. Every rule takes one of these, and never the raw words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Protocol

from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Patient
from clinvouch.drugs.names import DrugMention, DrugNames, find_classes
from clinvouch.drugs.parsing.contrasts import Contrast, find_contrasts, timed_meal
from clinvouch.drugs.parsing.marks import Mark, find_groups
from clinvouch.drugs.parsing.stances import Cue, Stance, find_cues, strictest
from clinvouch.drugs.parsing.words import listed
from clinvouch.terminology.drug_names import moiety
from clinvouch.text.lexicon import Term, find_terms, term_set
from clinvouch.text.negation import Span, denied_spans
from clinvouch.text.numbers import Range
from clinvouch.text.quantities import Quantity, find_quantities
from clinvouch.text.schedules import Schedule, find_schedules
from clinvouch.text.tokens import Token, stem, tokenize, word_set

_TEXTS_REMEMBERED = 256
_A_TEST = re.compile(r" (?:levels?|deficiency|withdrawal)\b")
_IN_A_DIAGNOSIS = re.compile(r"-dependent (?:neoplas|tumou?r|cancer|diabet)|-induced thrombocytopenia")
_BESIDE = re.compile(
    r"(?i)\b(?:other|another|(?<!patients )with|concomitant\w*|concurrent\w*|combined|taking|receiving)\b"
)
_SENSITIVE = re.compile(r"(?i)(?<!insulin )sensitivity\b|(?<=-)sensitive (?:asthma|patients)")
_DOSES = re.compile(r"(?i) (?:(?:at|in|daily|maintenance|dos(?:e|age)s?|of) )*")
_ENDS_ALLERGENS = word_set(
    "concomitant taking takes take receiving using on can could should is are but when"
)


class Spanned(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def positions(spans: Iterable[Spanned]) -> set[int]:
    return {position for span in spans for position in range(span.start, span.end)}


class Parser:
    """Reads texts about the drug with these `ingredients`. Any other drug that they name is a condition."""

    def __init__(
        self,
        names: DrugNames,
        ingredients: frozenset[str] = frozenset(),
        abbreviations: Mapping[str, str] | None = None,
    ) -> None:
        """`abbreviations` are those that the drug's label defines."""
        self.names, self.ingredients, self.abbreviations = names, ingredients, abbreviations or {}
        # A site's own document may be about a drug that no list of names has.
        self.own_terms = frozenset(map(stem, ingredients))
        self._remembered = lru_cache(_TEXTS_REMEMBERED)(partial(ParsedText, parser=self))

    def __call__(self, text: str) -> "ParsedText":
        return self._remembered(text)


class ParsedText:
    """Each kind of value is found when it is first asked for, and kept."""

    def __init__(self, text: str, parser: Parser) -> None:
        self.text, self.parser = text, parser

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.text)

    @cached_property
    def schedules(self) -> list[Schedule]:
        return find_schedules(self.text)

    @cached_property
    def quantities(self) -> list[Quantity]:
        """Those that are no part of a group of patients or of a name."""
        taken = positions([*self.marks, *self.own])
        return [quantity for quantity in self._quantities if quantity.end - 1 not in taken]

    @cached_property
    def own(self) -> list[DrugMention]:
        """Where the drug itself is named."""
        own = set(map(moiety, self.parser.ingredients))
        return [drug for drug in self._drugs if set(map(moiety, drug.ingredients)) <= own]

    @cached_property
    def marks(self) -> list[Mark]:
        """The groups of patients, other drugs, classes and allergies, in order."""
        drugs = [mark for mark in self._other_drugs() if not _IN_A_DIAGNOSIS.match(self.text, mark.end)]
        marks = [*find_groups(self.text, self._quantities), *self._with_allergies(drugs)]
        return sorted(marks, key=lambda mark: mark.start)

    @cached_property
    def cues(self) -> list[Cue]:
        return find_cues(self.text)

    @property
    def stance(self) -> Stance | None:
        return cue.stance if (cue := strictest(self.cues)) else None

    @cached_property
    def contrasts(self) -> list[Contrast]:
        taken = positions([*self.marks, *self._quantities])
        found = find_contrasts(self.tokens, self.all_terms)
        free = (each for each in found if not {each.start, each.end - 1} & taken)
        return [timed for each in free for timed in timed_meal(each, self.text, self._quantities)]

    def contrasts_on(self, axis: str) -> list[Contrast]:
        return [contrast for contrast in self.contrasts if contrast.axis == axis]

    @property
    def stage_words(self) -> list[Term]:
        """Those that say which dose is meant, such as "starting dose"."""
        return [term for term in self.all_terms if term.stem in listed("stage")]

    @property
    def raises_the_dose(self) -> bool:
        return any(term.stem in listed("stage raised") | term_set("step") for term in self.stage_words)

    @cached_property
    def all_terms(self) -> list[Term]:
        return find_terms(self.text, self.tokens, self.parser.abbreviations)

    @cached_property
    def terms(self) -> list[Term]:
        """The content words that no typed value accounts for."""
        taken = positions([*self.marks, *self.own, *self._quantities, *self.schedules])
        silent = listed("filler") | self.parser.own_terms
        return [term for term in self.all_terms if term.start not in taken and term.stem not in silent]

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(term.stem for term in self.terms)

    @cached_property
    def denials(self) -> list[Span]:
        """The "not" of "not recommended in children" belongs to its cue, and denies no children."""
        spans = denied_spans(self.text, self.tokens)
        return [
            span for span in spans if not any(cue.start <= span.start <= cue.end + 1 for cue in self.cues)
        ]

    def is_denied(self, found: Spanned) -> bool:
        return any(span.holds(found.start) for span in self.denials)

    @cached_property
    def patient(self) -> Patient:
        """All that the text says of a patient, taken as true together."""
        # "Her vitamin D level" names a test, and nothing that she takes.
        present = [
            m.condition
            for m in self.marks
            if not (
                self.is_denied(m) or (_A_TEST.match(self.text, m.end) and not self.contrasts_on("direction"))
            )
        ]
        absent = [mark.condition for mark in self.marks if self.is_denied(mark)]
        for start, end in self._phrases():
            terms = [term for term in self.all_terms if start <= term.start < end]
            present += self._other(start, end, [term for term in terms if not self.is_denied(term)])
            absent += self._other(start, end, [term for term in terms if self.is_denied(term)])[:1]
        return Patient(tuple(present), tuple(absent))

    @cached_property
    def _quantities(self) -> list[Quantity]:
        return find_quantities(self.text, self.schedules)

    @cached_property
    def _drugs(self) -> list[DrugMention]:
        return list(self.parser.names.find(self.text))

    def _other_drugs(self) -> Iterator[Mark]:
        classes = list(find_classes(self.text))
        in_a_class = positions(classes)
        for found in classes:
            condition = Condition(Aspect.DRUG_CLASS, found.written, names=frozenset(found.classes))
            yield Mark(condition, found.start, found.end)
        for drug in self._drugs:
            if drug not in self.own and drug.start not in in_a_class:
                condition = Condition(Aspect.DRUG, drug.written, names=frozenset(drug.ingredients))
                yield Mark(replace(condition, range=self._amounts_meant(drug)), drug.start, drug.end)
        # The lexicon knows that wine is alcohol.
        named = in_a_class | positions(self._drugs)
        for term in (
            term
            for term in self.all_terms
            if term.stem in listed("taken like a drug") and term.start not in named
        ):
            for drug in self.parser.names.find(term.stem):
                yield Mark(
                    Condition(
                        Aspect.DRUG, self.text[term.start : term.end], names=frozenset(drug.ingredients)
                    ),
                    term.start,
                    term.end,
                )

    def _amounts_meant(self, drug: DrugMention) -> Range:
        """ "Aspirin above 100 mg" is not all aspirin."""
        floors = (q for q in self._quantities if q.unit == "mg" and q.range.high == Range().high)
        end = drug.end
        for other in self._drugs:
            end = other.end if self.text[end : other.start] in (", ", " and ", " or ") else end
        return next((q.range for q in floors if _DOSES.fullmatch(self.text, end, q.start)), Range())

    def _with_allergies(self, drugs: list[Mark]) -> Iterator[Mark]:
        """A drug is an allergen in "sulfa allergy", and from "allergic to" up to the next verb."""
        allergies = [
            term
            for term in self.all_terms
            if term.stem in term_set("hypersensitivity") or _SENSITIVE.match(self.text, term.start)
        ]
        for mark in drugs:
            is_allergen = any(self._names_allergen(allergy, mark) for allergy in allergies)
            text = f"allergy to {mark.condition.text}"
            allergen = replace(mark.condition, aspect=Aspect.ALLERGY, text=text)
            yield mark._replace(condition=allergen) if is_allergen else mark
        for allergy in allergies:
            for drug in (drug for drug in self.own if self._names_allergen(allergy, drug)):
                condition = Condition(
                    Aspect.ALLERGY, f"allergy to {drug.written}", names=self.parser.ingredients
                )
                yield Mark(condition, drug.start, drug.end)

    def _names_allergen(self, allergy: Term, drug: Spanned) -> bool:
        if drug.start < allergy.start:
            return not self.text[drug.end : allergy.start].strip(" -")
        between = [token.text for token in self.tokens if allergy.end <= token.start < drug.start]
        if "after taking" in " ".join(between[:6]):
            between = ["to", *between[between.index("taking") + 1 :]]
        introduced = (
            "to" in between[:12]
            or between[:1] == [":"]
            or (between[:1] in (["with"], ["from"], ["after"]) and len(between) < 4)
        )
        return introduced and not _ENDS_ALLERGENS & set(between) and "." not in between[-1:]

    def _phrases(self) -> Iterator[tuple[int, int]]:
        start = 0
        for token in self.tokens:
            if token.text in (",", ";", ".", "?", "!", "\n"):
                yield start, token.start
                start = token.end
        yield start, len(self.text)

    def _other(self, start: int, end: int, terms: list[Term]) -> list[Condition]:
        """The words of a phrase: by themselves, and with each quantity that may be their value."""
        if not terms:
            return []
        stems = frozenset(term.stem for term in terms)
        words = Condition(
            Aspect.OTHER, self.text[start:end].strip(), names=stems, degrees=stems & listed("degree")
        )
        values = [quantity for quantity in self.quantities if start <= quantity.start < end]
        return [replace(words, range=value.range, unit=value.unit) for value in values] or [words]

    def is_apposed(self, mark: Mark) -> bool:
        """Whether a class only says what the drug is: "the NSAID Mobic", "Mobic, an NSAID"."""
        gaps = (self.text[min(mark.end, drug.end) : max(mark.start, drug.start)] for drug in self.own)
        return mark.condition.aspect is Aspect.DRUG_CLASS and any(
            gap in (" ", ", a ", ", an ", " (") for gap in gaps
        )

    def means_the_drug(self, mark: Mark) -> bool:
        """Whether a class stands for the drug, as in "PPIs are contraindicated with rilpivirine"."""
        names, before = self.parser.names, self.text[: mark.start]
        if mark.condition.aspect is not Aspect.DRUG_CLASS or not any(
            names.is_in(own, name) for own in self.parser.ingredients for name in mark.condition.names
        ):
            return False
        follows_another = not self.own and any(other.end < mark.start for other in self.others())
        return (follows_another and "other" not in before) or not _BESIDE.search(before)

    def others(self) -> list[Mark]:
        """The other drugs and classes that are named."""
        return [mark for mark in self.marks if mark.condition.aspect in TAKEN]
