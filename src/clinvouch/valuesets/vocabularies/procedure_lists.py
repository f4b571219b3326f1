"""A list of procedures in ICD-10-PCS or ICD-9-CM."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from clinvouch.terminology.codes import Code
from clinvouch.terminology.periods import CodeHistory
from clinvouch.terminology.release import Release
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, QualifierReading, Reading
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.vocabularies.listing import Listing, candidate
from clinvouch.valuesets.vocabularies.procedure_codes import Found, procedure_codes
from clinvouch.valuesets.vocabularies.procedure_request import ProcedureIdea, ProcedureRequest
from clinvouch.valuesets.vocabularies.procedure_words import sites_of, stems_of, title_filter, usual_wording

_SOURCE = "procedure index"


@dataclass
class _Narrowed:
    kept: list[Code]
    ruled_out: dict[Code, str] = field(default_factory=dict)
    """With the word that rules each out."""
    no_effect: list[str] = field(default_factory=list)


def list_procedures(
    request: ProcedureRequest, release: Release, history: CodeHistory | None = None
) -> Listing | None:
    """None if no idea means any code. With `history`, retired codes are found too."""
    codes = procedure_codes(release, history)
    narrowed = [(idea, _narrowed((found := codes.find(idea)).codes, found.words)) for idea in request.ideas]
    verdicts = {
        code: (Status.LEFT_OUT, f'Ruled out by "{word}"')
        for _, each in narrowed
        for code, word in each.ruled_out.items()
    }
    verdicts |= {
        code: (Status.INCLUDED, _reason(idea)) for idea, each in reversed(narrowed) for code in each.kept
    }
    if not verdicts:
        return None
    exclusions = []
    for exclusion in request.exclusions:
        included = [code for code, (status, _) in verdicts.items() if status == Status.INCLUDED]
        removed = _excluded(exclusion, included, codes.find(exclusion))
        verdicts |= dict.fromkeys(removed, (Status.LEFT_OUT, f"Excluded: {exclusion.text}"))
        exclusions.append(ExclusionReading(exclusion.text, tuple(code.code for code in removed)))
    no_effect = tuple(dict.fromkeys(word for _, each in narrowed for word in each.no_effect))
    ideas = [_idea_reading(idea, each, verdicts) for idea, each in narrowed]
    notices = [
        f"No code of these procedures has the words {', '.join(no_effect)}, so they changed nothing."
    ] * bool(no_effect)
    return Listing(
        candidates=tuple(_candidate(code, *verdicts[code], release) for code in sorted(verdicts)),
        reading=Reading(ideas=tuple(dict.fromkeys(ideas)), exclusions=tuple(exclusions), no_effect=no_effect),
        notices=tuple(notices),
        releases=(release,),
    )


def _narrowed(codes: list[Code], words: Sequence[str]) -> _Narrowed:
    """A word narrows the codes to those that say it, if any does."""
    narrowed = _Narrowed(codes)
    for word in words:
        if saying := _saying(word, narrowed.kept):
            narrowed.ruled_out |= dict.fromkeys(set(narrowed.kept).difference(saying), word)
            narrowed.kept = saying
        elif codes:
            narrowed.no_effect.append(word)
    return narrowed


def _saying(word: str, codes: Sequence[Code]) -> list[Code]:
    if qualifier := title_filter(word):
        return [code for code in codes if qualifier.allows(code.display)]
    meanings = [stems_of(each) for each in (word, *sites_of(word))]
    return [
        code for code in codes if any(stems <= stems_of(usual_wording(code.display)) for stems in meanings)
    ]


def _excluded(exclusion: ProcedureIdea, included: list[Code], found: Found) -> list[Code]:
    """The codes of another procedure, or else those that say all of its words."""
    if found.codes:
        return sorted(set(included).intersection(_narrowed(found.codes, found.words).kept))
    for word in exclusion.text.split() if exclusion.operations else exclusion.words:
        included = _saying("diagnostic" if word.startswith("biops") else word, included)
    return included if exclusion.words or exclusion.operations else []


def _reason(idea: ProcedureIdea) -> str:
    return (
        f'Indexed under "{idea.named.name}"'
        if idea.named
        else f'Its operation and body part are those of "{idea.text}"'
    )


def _idea_reading(
    idea: ProcedureIdea, narrowed: _Narrowed, verdicts: dict[Code, tuple[Status, str]]
) -> IdeaReading:
    included = sum(verdicts[code][0] == Status.INCLUDED for code in narrowed.kept)
    qualifiers = tuple(
        QualifierReading(word, count) for word, count in Counter(narrowed.ruled_out.values()).items()
    )
    kept_by = (word for word in idea.words if title_filter(word) and word not in idea.text)
    return IdeaReading(" ".join([*kept_by, idea.text]), included, "procedure", qualifiers)


def _candidate(code: Code, status: Status, reason: str, release: Release) -> Candidate:
    """In both systems, four characters name its group: 0Y6H, or 84.1."""
    row = release.row(code.code[:4])
    return candidate(code, status, reason, _SOURCE, None if row is None else release.codes_at([row])[0])
