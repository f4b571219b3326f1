"""ICD-9-CM diagnoses, from two witnesses: a draft in ICD-9-CM, and the GEMs from a draft in ICD-10-CM."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from clinvouch.terminology.release import Release
from clinvouch.valuesets.reading import Reading
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.vocabularies.listing import candidate, with_status
from clinvouch.valuesets.vocabularies.successors import Successors
from clinvouch.valuesets.wording.terms import terms

_SOURCE = "gems"
_CODES_SHOWN = 3


@dataclass
class _Mappings:
    """By ICD-9-CM code, with each of its ICD-10-CM codes."""

    forward: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    backward: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    by_icd10: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def with_gems(
    drafted: Sequence[Candidate], reading: Reading, icd10: Successors, icd9: Release, gems: Release
) -> list[Candidate]:
    """The candidates of a draft in ICD-9-CM as the GEMs judge them, and the codes that the GEMs add."""
    mappings, found = _mappings(gems), {each.code: each for each in drafted}
    shares = {code: share for code in icd10.near(mappings.by_icd10) if (share := icd10.share(code))}
    mapped = {code for icd10_code in shares for code in mappings.by_icd10[icd10_code]}
    for code in sorted(mapped):
        if code not in found and (row := icd9.row(code)) is not None:
            category = icd9.codes_at([icd9.row(code.partition(".")[0]) or row])[0]
            found[code] = candidate(icd9.codes_at([row])[0], Status.LEFT_OUT, "", _SOURCE, category)
    excluded = {code for each in reading.exclusions for code in each.removed}
    judged = [
        _judged(each, mappings, shares, each.code in excluded)
        if each.code in mapped
        else _unmapped(each, mappings, bool(shares))
        for each in found.values()
    ]
    asked = frozenset(term for idea in reading.ideas for term in terms(idea.text))
    return list(_told_apart(judged, mappings, asked))


def _judged(
    drafted: Candidate, mappings: _Mappings, shares: dict[str, float], is_excluded: bool
) -> Candidate:
    """A code that maps only to included codes belongs, unless most that map back to it are others."""
    forward, backward = mappings.forward[drafted.code], mappings.backward[drafted.code]
    inside = [code for code in forward if shares.get(code) == 1]
    linked = _some(dict.fromkeys(code for code in (*forward, *backward) if code in shares))
    reason = drafted.reason.removesuffix(".")
    each = replace(drafted, sources=tuple(dict.fromkeys([*drafted.sources, _SOURCE])))
    wider = [code for code in backward if code not in shares]
    if inside and len(inside) == len(forward) and not is_excluded:
        if len(wider) > len(backward) / 2 and not drafted.included:
            doubt = f"The GEMs map it to {_some(inside)}, but it also stands for {_some(wider)}"
            return with_status(each, Status.REVIEW, doubt)
        return with_status(each, Status.INCLUDED, f"The GEMs map it to {_some(inside)}")
    if drafted.ruled_out:
        return with_status(each, Status.REVIEW, f"{reason}, though the GEMs link it to {linked}")
    if drafted.included:
        return replace(each, reason=f"{reason}; the GEMs link it to {linked}")
    if others := [code for code in forward if code not in shares]:
        return with_status(each, Status.REVIEW, f"The GEMs link it to {linked}, but also to {_some(others)}")
    return with_status(each, Status.REVIEW, f"The GEMs link it to {linked}, which is included only in part")


def _told_apart(
    candidates: Sequence[Candidate], mappings: _Mappings, asked: frozenset[str]
) -> Iterator[Candidate]:
    """ICD-9-CM has axes that ICD-10-CM dropped, and so the GEMs cannot tell malignant from benign.

    A code is doubted if another with the same mapping differs from it only in having a word of the request.
    """
    words = {each.code: frozenset(terms(each.display)) for each in candidates if each.included}
    alike = defaultdict(list)
    for code in words:
        alike[code[:3], *mappings.forward[code]].append(code)

    def is_preferred(rival: str, code: str) -> bool:
        ours, theirs = words[code] - words[rival], words[rival] - words[code]
        return len(ours) == len(theirs) == 1 and theirs <= asked and not ours & asked

    for each in candidates:
        may_yield = each.included and "cited" not in each.sources
        rivals = alike[each.code[:3], *mappings.forward[each.code]] if may_yield else []
        rival = next((code for code in rivals if is_preferred(code, each.code)), None)
        yield with_status(each, Status.REVIEW, f"{rival} is the kind that was asked for") if rival else each


def _unmapped(drafted: Candidate, mappings: _Mappings, has_icd10: bool) -> Candidate:
    targets = mappings.forward.get(drafted.code)
    if drafted.included and has_icd10 and targets and "cited" not in drafted.sources:
        return with_status(
            drafted,
            Status.REVIEW,
            f"{drafted.reason.removesuffix('.')}, but the GEMs map it to {_some(targets)}",
        )
    return drafted


def _some(codes: Sequence[str] | dict[str, None]) -> str:
    more = f" and {len(codes) - _CODES_SHOWN:,} more" if len(codes) > _CODES_SHOWN else ""
    return ", ".join(list(codes)[:_CODES_SHOWN]) + more


@lru_cache(maxsize=1)
def _mappings(gems: Release) -> _Mappings:
    mappings = _Mappings()
    for source, _, target in _links(gems):
        icd9, icd10 = (source[2:], target[3:]) if source.startswith("9:") else (target[2:], source[3:])
        (mappings.forward if source.startswith("9:") else mappings.backward)[icd9].append(icd10)
        mappings.by_icd10[icd10].add(icd9)
    return mappings


def _links(gems: Release) -> Iterator[tuple[str, str, str]]:
    return zip(*gems.relations().to_pydict().values(), strict=True)
