"""A list of vaccines in CVX: those whose names have every word that is asked for."""

import re
from functools import cache, lru_cache

from clinvouch.terminology.codes import Code
from clinvouch.terminology.release import Release
from clinvouch.text.lexicon import data_lines
from clinvouch.text.tokens import FUNCTION_WORDS, stem
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, Reading
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Status
from clinvouch.valuesets.vocabularies.citing import with_rest_of_request
from clinvouch.valuesets.vocabularies.listing import Listing, candidate
from clinvouch.valuesets.wording.parsing import parse_request
from clinvouch.valuesets.wording.scope import read_scope

_NOT_A_VACCINE = frozenset({"globulin", "antitoxin", "monoclon", "skin"})


def list_vaccines(request: Request, cvx: Release) -> Listing | None:
    """None if no vaccine has the words of the title."""
    vaccines = _vaccines(cvx)
    parsed = parse_request(
        request.title, "" if read_scope(request.scope).has_headings else request.scope, vaccines
    )
    ideas = {idea.written: vaccines.having(_terms(idea.written) & vaccines.terms) for idea in parsed.ideas}
    verdicts = {code: (Status.INCLUDED, f'Its name says "{text}"') for text in ideas for code in ideas[text]}
    if not verdicts:
        return None
    exclusions = []
    for text in (each.written for each in parsed.exclusions):
        removed = [code for code in vaccines.having(_terms(text)) if code in verdicts]
        verdicts |= dict.fromkeys(removed, (Status.LEFT_OUT, f"Excluded: {text}"))
        exclusions.append(ExclusionReading(text, tuple(code.code for code in removed)))
    reading = Reading(
        ideas=tuple(
            IdeaReading(text, sum(verdicts[code][0] == Status.INCLUDED for code in codes), "vaccine")
            for text, codes in ideas.items()
        ),
        exclusions=tuple(exclusions),
        no_effect=tuple(word for text in ideas for word in text.split() if _terms(word) - vaccines.terms),
    )
    candidates = tuple(candidate(code, *verdict, "names") for code, verdict in verdicts.items())
    return with_rest_of_request(Listing(candidates, reading, releases=(cvx,)), parsed, [])


class _Vaccines:
    """CVX, and the `wording.parsing.Vocabulary` that it is."""

    def __init__(self, cvx: Release) -> None:
        concepts = cvx.concepts().select(["code", "display", "synonyms", "active"]).to_pylist()
        self._names = {
            Code(cvx.system, each["code"], each["display"]): _terms(
                " ; ".join([each["display"], *each["synonyms"]])
            )
            for each in concepts
            if each["active"]
        }
        self.terms = frozenset().union(*self._names.values())

    def having(self, terms: frozenset[str]) -> list[Code]:
        """CVX also lists immune globulins and skin tests, which belong only if they are asked for."""
        names = self._names.items()
        return [code for code, own in names if terms and terms <= own and not (own - terms) & _NOT_A_VACCINE]

    def __contains__(self, stem: object) -> bool:
        return True

    def uses(self, phrase: str) -> bool:
        return bool(self.having(_terms(phrase)))

    def is_name(self, phrase: str) -> bool:
        return self.uses(phrase) and bool(re.search("vaccin|toxoid", phrase))

    def is_clause(self, phrase: str) -> bool:
        return self.uses(phrase)

    def is_head(self, word: str) -> bool:
        return False

    def is_diagnosis(self, phrase: str) -> bool:
        return False

    def correction(self, word: str) -> str | None:
        return None


_vaccines = lru_cache(maxsize=1)(_Vaccines)


def _terms(text: str) -> frozenset[str]:
    text = re.sub(r"[\W_]+", " ", text.lower())
    for pattern, usual in _wordings():
        text = pattern.sub(usual, text)
    return frozenset(stem(word) for word in text.split() if word not in FUNCTION_WORDS)


@cache
def _wordings() -> list[tuple[re.Pattern[str], str]]:
    pairs = (line.partition(" =") for line in data_lines("vaccine_words.txt", __package__))
    return [
        (re.compile(rf"\b(?:{wordings.replace(', ', '|')})\b"), usual.strip()) for wordings, _, usual in pairs
    ]
