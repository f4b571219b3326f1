"""ValueSet `$expand`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import Property
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import filled
from clinvouch.terminology.release import Release
from clinvouch.web.fhir import concepts
from clinvouch.web.fhir.context import Context
from clinvouch.web.fhir.holdings import Members
from clinvouch.web.fhir.outcomes import TooCostlyError, parameter

LARGEST_PAGE = 50_000

_FLAGS = ("activeOnly", "excludeNested", "includeDefinition", "includeDesignations")
_VERSIONS = ("system-version", "check-system-version", "force-system-version")
PARAMETERS = (*_FLAGS, *_VERSIONS, "count", "offset", "filter", "displayLanguage", "property", "tx-resource")

_FROM_R5 = "http://hl7.org/fhir/5.0/StructureDefinition/extension-ValueSet.expansion"
_STATUS = "http://hl7.org/fhir/concept-properties#status"


def expand(context: Context, set_id: str | None = None) -> Resource:
    arguments = context.arguments
    members = context.members(context.subject(set_id))
    codes = _matching(context, members)
    offset, count = arguments.number("offset"), arguments.number("count")
    page = codes[offset:][:count]
    if len(page) > LARGEST_PAGE:
        raise TooCostlyError(
            f"It has {len(codes):,} codes. Page with `offset`, and a `count` of up to {LARGEST_PAGE:,}."
        )
    contains = _entries(context, members, page)
    used = {
        part["valueCode"]
        for entry in contains
        for each in entry.get("extension", ())
        for part in each["extension"][:1]
    }
    expansion = filled(
        extension=[
            _from_r5("property", code, [{"name": "uri", "valueUri": _STATUS}] * (code == "status"))
            for code in sorted(used)
        ],
        identifier=uuid4().urn,
        timestamp=datetime.now(UTC).isoformat("T", "seconds"),
        total=len(codes),
        offset=offset,
        parameter=[item for group in _parameters(context, members) for item in group],
        contains=contains,
    )
    hidden = () if arguments.flag("includeDefinition") else ("compose", "contained")
    return {key: value for key, value in members.resource.items() if key not in hidden} | {
        "expansion": expansion
    }


def _matching(context: Context, members: Members) -> list[Code]:
    codes = list(members.codes)
    if words := context.arguments.text("filter").casefold().split():
        names = _column(context, members, [code for code in codes if not code.display], "display")
        texts = (f"{code.code} {code.display or names.get(code, '')}".casefold() for code in codes)
        codes = [code for code, text in zip(codes, texts, strict=True) if all(word in text for word in words)]
    if context.arguments.flag("activeOnly"):
        active = _column(context, members, codes, "active")
        codes = [code for code in codes if active.get(code, True)]
    return codes


def _entries(context: Context, members: Members, page: Sequence[Code]) -> list[Resource]:
    """Reading a whole concept is slow, so it is done only for those that have more to say than a display."""
    languages, arguments = context.languages(members.resource), context.arguments
    detailed = "property" in arguments or arguments.flag("includeDesignations")
    entries = {code: filled(system=code.system, code=code.code, display=code.display) for code in page}
    for release, rows in _located(context, members, page):
        everything = detailed or "resourceType" in release.header
        columns = (release.values(name, list(rows.values())) for name in ("display", "active"))
        for (code, row), display, active in zip(rows.items(), *columns, strict=True):
            entries[code].setdefault("display", display)
            if everything or not active:
                entries[code] |= _details(context, code, release, row, languages)
    return list(entries.values())


def _details(context: Context, code: Code, release: Release, row: int, languages: list[str]) -> Resource:
    concept, wanted = release.concept_at(row), context.arguments.texts("property")
    facts = [item for item in concepts.properties(concept, release) if item.code in wanted] if wanted else []
    if not concept.active and "status" not in wanted and (status := concepts.status_of(concept)):
        facts.append(Property("status", status, "code"))
    translated = concepts.display_in(languages, concept, release)
    return filled(
        extension=[_from_r5("contains.property", item.code, concepts.value_of(item)) for item in facts],
        abstract=concepts.is_abstract(concept, release) or None,
        inactive=not concept.active or None,
        display=translated if translated != concept.display else code.display,
        designation=concepts.designations(concept) if context.arguments.flag("includeDesignations") else [],
    )


def _from_r5(element: str, code: str, others: list[Resource]) -> Resource:
    """R4 has no properties in expansions, and carries R5's in extensions."""
    parts = ({"url" if key == "name" else key: value for key, value in item.items()} for item in others)
    return {"url": f"{_FROM_R5}.{element}", "extension": [{"url": "code", "valueCode": code}, *parts]}


def _parameters(context: Context, members: Members) -> Iterator[list[Resource]]:
    arguments = context.arguments
    yield from (parameter(name, "boolean", arguments.flag(name)) for name in _FLAGS if name in arguments)
    yield from (parameter(name, "integer", arguments.number(name)) for name in ("count", "offset"))
    yield from (parameter(name, "uri", value) for name in _VERSIONS for value in arguments.texts(name))
    yield parameter("filter", "string", arguments.text("filter"))
    yield parameter("displayLanguage", "code", arguments.text("displayLanguage"))
    for system in members.versions:
        if release := context.release_for(members, system):
            yield parameter("used-codesystem", "uri", f"{system}|{release.version}".rstrip("|"))
    yield from (parameter("used-valueset", "uri", canonical) for canonical in members.uses)


def _column(context: Context, members: Members, codes: Sequence[Code], name: str) -> dict[Code, Any]:
    return {
        code: value
        for release, rows in _located(context, members, codes)
        for code, value in zip(rows, release.values(name, list(rows.values())), strict=True)
    }


def _located(
    context: Context, members: Members, codes: Sequence[Code]
) -> Iterator[tuple[Release, dict[Code, int]]]:
    """For each installed release, the rows of those codes that it has."""
    by_system = defaultdict(list)
    for code in codes:
        by_system[code.system].append(code)
    for system, some in by_system.items():
        if release := context.release_for(members, system):
            rows = release.rows(code.code for code in some)
            yield release, {code: row for code, row in zip(some, rows, strict=True) if row is not None}
