"""Sets as FHIR R4 ValueSets."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TextIO

from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.expressions import Clause, Compose
from clinvouch.terminology.formats.fhir_compose import compose_json
from clinvouch.terminology.formats.fhir_reader import OWN_ID_SYSTEM
from clinvouch.terminology.formats.fields import filled
from clinvouch.terminology.identifiers import canonical_url, own_urn

Resource = dict[str, Any]


def to_fhir(
    code_set: CodeSet, *, description: str = "", status: str = "draft", compose: Compose | None = None
) -> Resource:
    """A ValueSet that lists every member, unless `compose` defines them. The scope becomes its purpose.

    `description` is the place to say how the set was made; it is not read back as the scope.
    """
    resource = filled(
        resourceType="ValueSet",
        id=_fhir_id(code_set),
        url=canonical_url(code_set),
        identifier=[filled(system=OWN_ID_SYSTEM, value=code_set.id)],
        version=code_set.version,
        name=_computable_name(code_set.title),
        title=code_set.title,
        status=status,
        publisher=code_set.publisher,
        description=description,
        purpose=code_set.scope,
    )
    if not code_set.codes:
        # A definition must include something, so only an expansion can say that a set is empty.
        return resource | {
            "expansion": {"timestamp": datetime.now(UTC).isoformat("T", "seconds"), "total": 0}
        }
    return resource | {"compose": compose_json(compose or _listed(code_set.codes))}


def write_resources(resources: Iterable[Resource], stream: TextIO) -> None:
    """One ValueSet as itself, and any other number as a Bundle."""
    entries = [{"fullUrl": _entry_url(resource), "resource": resource} for resource in resources]
    bundle = filled(resourceType="Bundle", type="collection", entry=entries)
    stream.write(to_json(entries[0]["resource"] if len(entries) == 1 else bundle, indent=True) + "\n")


def _fhir_id(code_set: CodeSet) -> str:
    """The set's id if FHIR allows it, else one derived from it."""
    allowed = re.fullmatch(r"[A-Za-z0-9.-]{1,64}", code_set.id)
    return code_set.id if allowed else own_urn(code_set.id).removeprefix("urn:uuid:")


def _entry_url(resource: Resource) -> str:
    return own_urn(f"{resource['url']}|{resource.get('version', '')}")


def _listed(codes: Iterable[Code]) -> Compose:
    by_system: dict[str, list[Code]] = {}
    for code in codes:
        by_system.setdefault(code.system, []).append(code)
    clauses = tuple(Clause(system=system, codes=tuple(members)) for system, members in by_system.items())
    # Unless told, a server may leave inactive members out.
    return Compose(include=clauses, inactive=True)


def _computable_name(title: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", title))
    return (name if re.match(r"[A-Z].", name) else f"ValueSet{name}")[:255]
