"""A list of procedures in ICD-10-PCS or ICD-9-CM."""

from collections import Counter

from clinvouch.terminology.codes import Code
from clinvouch.terminology.periods import CodeHistory
from clinvouch.terminology.release import Release
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, QualifierReading, Reading
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.vocabularies.citing import with_rest_of_request
from clinvouch.valuesets.vocabularies.listing import Listing, candidate
from clinvouch.valuesets.vocabularies.procedure_codes import Found, procedure_codes
from clinvouch.valuesets.vocabularies.procedure_ideas import ProcedureIdea
from clinvouch.valuesets.vocabularies.procedure_request import read_procedure_request

_SOURCE = "procedure index"

Verdicts = dict[Code, tuple[Status, str]]


def list_procedures(request: Request, release: Release, history: CodeHistory | None = None) -> Listing | None:
    """None if no idea means any code. With `history`, retired codes are found too."""
    codes = procedure_codes(release, history)
    asked = read_procedure_request(request.title, request.scope, codes)
    found = {idea: codes.find(idea) for idea in asked.ideas}
    verdicts: Verdicts = {
        code: (Status.LEFT_OUT, f'Ruled out by "{word}"')
        for each in found.values()
        for code, word in each.ruled_out.items()
    }
    verdicts |= {
        code: (Status.INCLUDED, _reason(idea)) for idea in reversed(found) for code in found[idea].kept
    }
    if not verdicts:
        return None
    exclusions = []
    for exclusion in asked.exclusions:
        included = [code for code, (status, _) in verdicts.items() if status == Status.INCLUDED]
        removed = codes.described_by(exclusion, included, asked.ideas)
        verdicts |= dict.fromkeys(removed, (Status.LEFT_OUT, f"Excluded: {exclusion.text}"))
        exclusions.append(ExclusionReading(exclusion.text, tuple(code.code for code in removed)))
    no_effect = [*(word for each in found.values() for word in each.no_effect), asked.parsed.description]
    reading = Reading(
        ideas=tuple(_idea_reading(idea, each, verdicts) for idea, each in found.items()),
        exclusions=tuple(exclusions),
        no_effect=tuple(dict.fromkeys(filter(None, no_effect))),
    )
    candidates = tuple(_candidate(code, *verdicts[code], release) for code in sorted(verdicts))
    return with_rest_of_request(Listing(candidates, reading, releases=(release,)), asked.parsed, [release])


def _reason(idea: ProcedureIdea) -> str:
    if idea.named:
        return f'Indexed under "{idea.named[0].name}"'
    return f'Its operation and body part are those of "{idea.text}"'


def _idea_reading(idea: ProcedureIdea, found: Found, verdicts: Verdicts) -> IdeaReading:
    included = sum(verdicts[code][0] == Status.INCLUDED for code in found.kept)
    qualifiers = tuple(QualifierReading(*each) for each in Counter(found.ruled_out.values()).items())
    return IdeaReading(idea.text, included, "procedure", qualifiers)


def _candidate(code: Code, status: Status, reason: str, release: Release) -> Candidate:
    """In both systems, four characters name its group: 0Y6H, or 84.1."""
    row = release.row(code.code[:4])
    return candidate(code, status, reason, _SOURCE, None if row is None else release.codes_at([row])[0])
