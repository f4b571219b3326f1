"""Any FHIR CodeSystem: alone, in a Bundle or in a package, as JSON or XML."""

import hashlib
import re
from collections.abc import Iterator, Sequence

import orjson
import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import File
from clinvouch.files.xml_text import read_xml
from clinvouch.terminology.concepts import IS_A, REPLACED_BY, Designation, Property
from clinvouch.terminology.formats.fhir_reader import resources_in
from clinvouch.terminology.formats.fhir_xml import NAMESPACE, resource_from_xml
from clinvouch.terminology.formats.fields import Json, child, children, flag, located, text, whole_number
from clinvouch.terminology.release import Release
from clinvouch.terminology.staging import Sql, Staged, build_release, connect
from clinvouch.terminology.systems import normalize_code, resolve_system

_STANDARD_PROPERTY = "http://hl7.org/fhir/concept-properties#"
_RELATION_KINDS = {"parent": IS_A, "subsumedBy": IS_A, "replacedBy": REPLACED_BY, "replaced-by": REPLACED_BY}
_WITHOUT_CONCEPTS = ("not-present", "supplement")


def _texts(names: Sequence[str]) -> pa.StructType:
    return pa.struct(dict.fromkeys(names, pa.string()))


_CONCEPT = pa.struct(
    {
        **dict.fromkeys(("code", "display", "definition"), pa.string()),
        **dict.fromkeys(("active", "billable"), pa.bool_()),
        "synonyms": pa.list_(pa.string()),
        "designations": pa.list_(_texts(Designation._fields)),
        "properties": pa.list_(_texts(Property._fields)),
    }
)
_LINK = _texts(["source", "kind", "target"])


def release_from_code_system(resource: Json) -> Release:
    """A release in memory, which the workspace knows nothing of."""
    with connect() as sql:
        return build_release(sql, _stage_resource(sql, resource), source="CodeSystem")


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in files:
        documents = _documents(file)
        with located(str(file)):
            resources = (resource for document in documents for resource in resources_in(document))
            yield from (_stage_resource(sql, resource) for resource in resources if _defines_codes(resource))


def _defines_codes(resource: Json) -> bool:
    is_system = (
        resource.get("resourceType") == "CodeSystem" and resource.get("content") not in _WITHOUT_CONCEPTS
    )
    return is_system and bool(resource.get("concept"))


def _documents(file: File) -> list[Json]:
    # Other downloads hold JSON and XML of their own, which need not be parsed.
    if file.suffix in (".json", ".ndjson", ".jsonl") and any("resourceType" in line for line in file.lines()):
        return [value for _, value in read_json_values(file) if isinstance(value, dict)]
    if file.suffix == ".xml" and NAMESPACE.strip("{}") in file.opening():
        return [resource_from_xml(read_xml(file))]
    return []


def _stage_resource(sql: Sql, resource: Json) -> Staged:
    if not text(resource, "url"):
        raise InputError("A CodeSystem has no `url`, by which its codes would be known. Add one.")
    system = resolve_system(text(resource, "url"))
    concepts, links = _read_concepts(resource, system)
    count = whole_number(resource, "count") or 0
    if count > len(concepts) and text(resource, "content") in ("", "complete"):
        raise InputError(f"{system} holds {len(concepts):,} of its {count:,} concepts. Export all of it.")
    sql.register("fhir_concept", pa.Table.from_struct_array(pa.array(concepts, _CONCEPT)))
    sql.register("fhir_link", pa.Table.from_struct_array(pa.array(links, _LINK)))
    # It decides which release is current, so another spelling must not be compared as text.
    if not re.fullmatch(r"(\d{4}(-[01]\d(-[0-3]\d)?)?)?", date := text(resource, "date")[:10]):
        raise InputError(f"The date of {system} is {date!r}. Write it as YYYY-MM-DD.")
    header = {key: value for key, value in resource.items() if key not in ("concept", "text")}
    header |= {"resourceType": "CodeSystem", "property": children(resource, "property")}
    if "caseSensitive" in resource:
        header["caseSensitive"] = flag(resource, "caseSensitive")
    try:
        content = orjson.dumps([header, concepts, links], default=list)
    except orjson.JSONEncodeError:
        raise InputError(f"{system} has a field that is nested too deeply. Correct the CodeSystem.") from None
    return Staged(
        system=system,
        version=text(resource, "version"),
        date=date,
        digest=hashlib.sha256(content).hexdigest(),
        concepts="FROM fhir_concept",
        relations="FROM fhir_link",
        header=header,
    )


def _read_concepts(resource: Json, system: str) -> tuple[list[Json], list[tuple[str, str, str]]]:
    # A system may give a standard property a code of its own, and say what it means by URI.
    meanings = {
        text(item, "code"): uri.removeprefix(_STANDARD_PROPERTY)
        for item in children(resource, "property")
        if (uri := text(item, "uri")).startswith(_STANDARD_PROPERTY)
    }
    concepts, links = [], []
    waiting = [(concept, "") for concept in children(resource, "concept")]
    while waiting:
        concept, parent = waiting.pop()
        if not (code := normalize_code(system, text(concept, "code"))):
            raise InputError(f"A concept of {system} has no `code`. Correct the CodeSystem.")
        properties = [_property(item) for item in children(concept, "property")]
        facts = [(meanings.get(item.code, item.code), item.value) for item in properties]
        concepts.append(_concept(concept, code, properties, facts))
        links.append((code, IS_A, parent))
        for name, value in facts:
            if name == "child":
                links.append((normalize_code(system, value), IS_A, code))
            elif name in _RELATION_KINDS:
                links.append((code, _RELATION_KINDS[name], normalize_code(system, value)))
        waiting.extend((nested, code) for nested in children(concept, "concept"))
    return concepts, links


def _concept(concept: Json, code: str, properties: list[Property], facts: list[tuple[str, str]]) -> Json:
    designations = [
        Designation(
            text(item, "value"),
            text(item, "language"),
            text(child(item, "use"), "system"),
            text(child(item, "use"), "code"),
        )
        for item in children(concept, "designation")
    ]
    return {
        "code": code,
        "display": text(concept, "display") or None,
        "definition": text(concept, "definition"),
        "active": {("inactive", "true"), ("status", "retired"), ("status", "inactive")}.isdisjoint(facts),
        "billable": {("notSelectable", "true"), ("abstract", "true")}.isdisjoint(facts),
        "synonyms": [item.value for item in designations],
        "designations": designations,
        "properties": properties,
    }


def _property(item: Json) -> Property:
    code = text(item, "code")
    key = next((key for key in item if key.startswith("value")), "valueString")
    if key == "valueCoding":
        coding = child(item, key)
        return Property(code, f"{text(coding, 'system')}|{text(coding, 'code')}", "Coding")
    value = item.get(key)
    written = orjson.dumps(value).decode() if isinstance(value, bool | float) else text(item, key)
    return Property(code, written, key[5:6].lower() + key[6:])
