"""ValueSet search."""

import re
from collections.abc import Callable

from starlette.datastructures import URL

from clinvouch.errors import InputError
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import filled
from clinvouch.terminology.identifiers import reference_key
from clinvouch.web.fhir.arguments import Arguments
from clinvouch.web.fhir.holdings import Holdings

PARAMETERS = {
    "_id": "token",
    "url": "uri",
    "version": "token",
    "status": "token",
    "name": "string",
    "title": "string",
    "publisher": "string",
}
LARGEST_PAGE = 200

_USUAL_PAGE = 20
_CONTROLS = ("_count", "_offset", "_summary", "_total", "_totalMethod", "_format", "_pretty")
_SUBSETTED = {"system": "http://terminology.hl7.org/CodeSystem/v3-ObservationValue", "code": "SUBSETTED"}
_STRING_TESTS: dict[str, Callable[[str, str], bool]] = {
    "": lambda held, wanted: held.casefold().startswith(wanted.casefold()),
    "contains": lambda held, wanted: wanted.casefold() in held.casefold(),
    "exact": str.__eq__,
}


def search(holdings: Holdings, arguments: Arguments, address: URL) -> Resource:
    criteria = (name for name in arguments.names() if name not in _CONTROLS)
    tests = [_test(name, value) for name in criteria for value in arguments.texts(name)]
    found = [listing for listing in holdings.listings() if all(test(listing.header) for test in tests)]
    summary, asked = arguments.text("_summary"), arguments.number("_count")
    count = 0 if summary == "count" else min(_USUAL_PAGE if asked is None else asked, LARGEST_PAGE)
    offset, links = arguments.number("_offset") or 0, {"self": address}
    if count and offset + count < len(found):
        links["next"] = address.include_query_params(_offset=offset + count)
    entries = (
        {
            "fullUrl": str(address.replace(path=f"{address.path}/{listing.header['id']}", query="")),
            "resource": listing.header | {"meta": {"tag": [_SUBSETTED]}}
            if summary == "true"
            else listing.load().resource,
            "search": {"mode": "match"},
        }
        for listing in found[offset : offset + count]
    )
    return filled(
        resourceType="Bundle",
        type="searchset",
        total=len(found),
        link=[{"relation": relation, "url": str(url)} for relation, url in links.items()],
        entry=list(entries),
    )


def _test(criterion: str, value: str) -> Callable[[Resource], bool]:
    name, _, modifier = criterion.partition(":")
    kind = PARAMETERS.get(name)
    # To ignore a criterion would return sets that the client did not ask for.
    if kind is None or modifier not in (_STRING_TESTS if kind == "string" else [""]):
        raise InputError(f"Sets cannot be searched by `{criterion}`. Use {', '.join(PARAMETERS)}.")
    matches = _STRING_TESTS[modifier] if kind == "string" else _same_reference
    choices = [choice.replace("\\,", ",") for choice in re.split(r"(?<!\\),", value)]
    return lambda header: any(matches(header.get(name.lstrip("_"), ""), choice) for choice in choices)


def _same_reference(held: str, wanted: str) -> bool:
    return reference_key(held) == reference_key(wanted)
