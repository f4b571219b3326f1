"""Reading a request for procedures. The grammar is that of any request; the codes say what goes together."""

import re
from dataclasses import dataclass
from functools import cache

from clinvouch.valuesets.vocabularies.procedure_codes import ProcedureCodes
from clinvouch.valuesets.vocabularies.procedure_ideas import ProcedureIdea, read_procedure_idea
from clinvouch.valuesets.vocabularies.procedure_words import title_filter, usual_wording
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.parsing import parse_request
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions

_EITHER_WAY = re.compile(r"\b[\w-]+ or not\b")
_ANY = re.compile(r"(?:^|(?<=[,;.(]))\s*(?:any|all|either)\b[^,;.()]*,?")


@dataclass(frozen=True, slots=True)
class ProcedureRequest:
    parsed: ParsedRequest
    ideas: tuple[ProcedureIdea, ...]
    exclusions: tuple[ProcedureIdea, ...]


def read_procedure_request(title: str, scope: str, codes: ProcedureCodes) -> ProcedureRequest:
    vocabulary = _ProcedureVocabulary(codes)
    # Under VSAC's headings, an exclusion names procedures for many other reasons.
    title, scope = usual_wording(title), "" if read_scope(scope).has_headings else usual_wording(scope)
    titled = map(vocabulary.meaning, parse_request(title, "", vocabulary).ideas)
    found = [codes.find(idea) for idea in titled]
    vocabulary.passed_over = {word for each in found for word in each.no_effect}
    kept = [code for each in found for code in each.kept]

    def unless_open(clause: re.Match[str]) -> str:
        """ "Any number of vessels" leaves an axis open, and "any robotic approach" does not."""
        idea = read_procedure_idea(clause[0])
        confines = split_exclusions(clause[0])[1] or any(map(title_filter, idea.words))
        return clause[0] if confines or codes.described_by(idea, kept, ()) or codes.find(idea).kept else ""

    parsed = parse_request(title, _ANY.sub(unless_open, _EITHER_WAY.sub("", scope)), vocabulary)
    ideas, exclusions = (
        dict.fromkeys(map(vocabulary.meaning, part)) for part in (parsed.ideas, parsed.exclusions)
    )
    return ProcedureRequest(parsed, tuple(ideas), tuple(exclusions))


class _ProcedureVocabulary:
    """See `wording.parsing.Vocabulary`."""

    def __init__(self, codes: ProcedureCodes) -> None:
        self._find = cache(lambda phrase: codes.find(read_procedure_idea(phrase)))
        self.passed_over: set[str] = set()
        """Words of the title that no code has. They must not keep its scope from applying."""

    def __contains__(self, stem: object) -> bool:
        return True

    def uses(self, phrase: str) -> bool:
        found = self._find(phrase)
        return bool(found.kept) and found.is_one_thing and self.passed_over.issuperset(found.no_effect)

    def is_name(self, phrase: str) -> bool:
        idea = read_procedure_idea(phrase)
        return self.is_clause(phrase) and not (idea.named and any(map(title_filter, idea.words)))

    def is_clause(self, phrase: str) -> bool:
        """Procedures that "and" joins are two, unless one name has both."""
        idea = read_procedure_idea(phrase)
        return self.uses(phrase) and (" and " not in phrase or (len(idea.named) == 1 and not idea.words))

    def is_head(self, word: str) -> bool:
        return False

    def is_diagnosis(self, phrase: str) -> bool:
        return False

    def correction(self, word: str) -> str | None:
        return None

    def meaning(self, idea: Idea) -> ProcedureIdea:
        """As it was written, or else with its abbreviations spelled out."""

        def faults(phrase: str) -> tuple[bool, int]:
            return not self._find(phrase).kept, len(self._find(phrase).no_effect)

        return read_procedure_idea(min(idea.written, idea.text, key=faults))
