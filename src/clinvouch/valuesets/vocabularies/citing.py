"""The codes that a request cites, added to or taken from a list that rules made."""

from collections.abc import Sequence
from dataclasses import replace

from clinvouch.terminology.codes import Code
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading
from clinvouch.valuesets.results import Status
from clinvouch.valuesets.vocabularies.listing import Listing, candidate
from clinvouch.valuesets.wording.citations import Citation, spelled
from clinvouch.valuesets.wording.parsed import ParsedRequest


def with_rest_of_request(listing: Listing, parsed: ParsedRequest, releases: Sequence[Release]) -> Listing:
    """With the codes that the request cites, and with word of what was corrected or set aside."""
    cited, cited_out = (
        {spelled(each): _cited(each, releases) for each in part} for part in (parsed.cited, parsed.cited_out)
    )
    found = {each.as_code(): each for each in listing.candidates}
    for text, codes in cited.items():
        found |= {code: candidate(code, Status.INCLUDED, f"Cited: {text}", "cited") for code in codes}
    exclusions = []
    for text, codes in cited_out.items():
        removed = [code for code in codes if code in found and found[code].status != Status.LEFT_OUT]
        found |= {code: candidate(code, Status.LEFT_OUT, f"Excluded: {text}", "cited") for code in removed}
        exclusions += [ExclusionReading(text, tuple(code.code for code in removed))] * bool(codes)
    reading = replace(
        listing.reading,
        ideas=(
            *listing.reading.ideas,
            *(IdeaReading(text, len(codes)) for text, codes in cited.items() if codes),
        ),
        exclusions=(*listing.reading.exclusions, *exclusions),
        set_aside=parsed.set_aside,
        unknown_codes=tuple(text for text, codes in (cited | cited_out).items() if not codes),
        unread=parsed.unread,
    )
    notices = [f'"{typed}" was read as "{meant}".' for typed, meant in parsed.corrections]
    return replace(
        listing, candidates=tuple(found.values()), reading=reading, notices=(*notices, *listing.notices)
    )


def _cited(citation: Citation, releases: Sequence[Release]) -> list[Code]:
    """The billable codes at and under it."""
    codes: list[Code] = []
    for release in releases:
        first, last = release.rows([normalize_code(release.system, code) for code in citation])
        if first is not None and last is not None:
            rows = release.downward.reach(range(first, last + 1))
            billable = release.values("billable", rows)
            codes += (code for code, usable in zip(release.codes_at(rows), billable, strict=True) if usable)
    return codes
