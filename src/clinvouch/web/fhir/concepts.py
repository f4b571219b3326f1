"""CodeSystem `$lookup` and `$subsumes`, and a concept in FHIR's terms."""

from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.concepts import IS_A, Concept, Designation, Property
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import filled, text
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import SNOMED, system_label
from clinvouch.web.fhir.context import Context
from clinvouch.web.fhir.outcomes import parameter, parameters

_SYNONYM = "900000000000013009"
_READERS = {"boolean": lambda value: value == "true", "integer": int, "decimal": float}
_RELATIONS = {
    (True, True): "equivalent",
    (True, False): "subsumes",
    (False, True): "subsumed-by",
    (False, False): "not-subsumed",
}
"""By whether the first code subsumes the second, and the second the first."""


def lookup(context: Context) -> Resource:
    release, concept = _named(context, "code", "coding")
    wanted = set(context.arguments.texts("property")) or {"*"}
    names = designations(concept) if wanted & {"*", "designation"} else []
    facts = (item for item in properties(concept, release) if wanted & {"*", item.code})
    return parameters(
        parameter("name", "string", release.header.get("name") or system_label(release.system)),
        parameter("version", "string", release.version),
        parameter("system", "uri", release.system),
        parameter("code", "code", concept.code),
        parameter("display", "string", display_in(context.languages({}), concept, release)),
        parameter("definition", "string", concept.definition),
        parameter("abstract", "boolean", is_abstract(concept, release)),
        *(parameter("designation", "part", _designation_parts(name)) for name in names),
        *(parameter("property", "part", [*parameter("code", "code", p.code), *value_of(p)]) for p in facts),
    )


def subsumes(context: Context) -> Resource:
    (release, first), (other, second) = (
        _named(context, "codeA", "codingA"),
        _named(context, "codeB", "codingB"),
    )
    if release != other:
        raise InputError("Only codes of one version of one system can be compared. Send two such codes.")
    relation = _RELATIONS[
        release.subsumes(first.code, second.code), release.subsumes(second.code, first.code)
    ]
    if relation == "not-subsumed" and not release.complete:
        raise NotFoundError(
            f"Only a part of {release} is installed, so the answer is unknown. Import all of it."
        )
    return parameters(parameter("outcome", "code", relation))


def is_abstract(concept: Concept, release: Release) -> bool:
    # An ICD category cannot be billed, yet it is a member like any other, and clients drop abstract ones.
    return concept.is_heading or (not concept.billable and "resourceType" in release.header)


def status_of(concept: Concept) -> str:
    return next((item.value for item in concept.properties if item.code == "status"), "")


def designations(concept: Concept) -> list[Resource]:
    names = concept.designations or [Designation(name, "", SNOMED, _SYNONYM) for name in concept.synonyms]
    return [
        filled(
            language=name.language,
            use=filled(system=name.use_system, code=name.use_code) or None,
            value=name.value,
        )
        for name in names
    ]


def displays_in(languages: Sequence[str], concept: Concept, release: Release) -> list[str]:
    """A concept's names in these languages, best first; in any, if none is given."""
    own = text(release.header, "language")
    others = concept.designations or map(Designation, concept.synonyms)
    names = [(own, concept.display), *((name.language or own, name.value) for name in others)]
    return [
        value
        for wanted in languages or [""]
        for language, value in names
        if not (wanted and language) or wanted.partition("-")[0] == language.lower().partition("-")[0]
    ]


def display_in(languages: Sequence[str], concept: Concept, release: Release) -> str:
    return next(iter(displays_in(languages, concept, release)), concept.display)


def properties(concept: Concept, release: Release) -> Iterator[Property]:
    derived = {"inactive", "parent", "child", "subsumedBy"}
    yield from (item for item in concept.properties if item.code not in derived)
    yield Property("inactive", str(not concept.active).lower(), "boolean")
    for kind, target in release.related(concept.code):
        yield Property("parent" if kind == IS_A else kind, target, "code")
    yield from (Property("child", code, "code") for code in release.children(concept.code))


def value_of(item: Property) -> list[Resource]:
    """The property's value as a parameter of its own type."""
    if item.type.lower() == "coding":
        system, _, code = item.value.rpartition("|")
        return parameter("value", "Coding", filled(system=system, code=code))
    try:
        return parameter("value", item.type, _READERS.get(item.type, str)(item.value))
    except ValueError:
        return parameter("value", "string", item.value)


def _designation_parts(name: Resource) -> list[Resource]:
    kinds = {"language": "code", "use": "Coding", "value": "string"}
    return [part for key, kind in kinds.items() for part in parameter(key, kind, name.get(key))]


def _named(context: Context, code_name: str, coding_name: str) -> tuple[Release, Concept]:
    arguments = context.arguments
    coding = arguments.coding(coding_name)
    if not (code := text(coding, "code") or arguments.text(code_name)):
        raise InputError(f"Give `{code_name}` with `system`, or `{coding_name}`.")
    system, version = (text(coding, key) or arguments.text(key) for key in ("system", "version"))
    release = context.required_release(system, version)
    if (concept := release.lookup(code)) is None:
        raise NotFoundError(f"{release} has no code {code!r}. Check its spelling and its system.")
    return release, concept
