"""A FHIR `compose`, to and from its typed form."""

from typing import Any

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.expressions import Clause, Compose, Filter
from clinvouch.terminology.formats.fields import Json, children, filled, flag, text, texts


def read_compose(compose: Json) -> Compose:
    # DSTU2's `import` would add members that this reader does not see.
    if not children(compose, "include") or "import" in compose:
        raise InputError("It has neither an expansion nor a definition to expand. Export it with its codes.")
    return Compose(
        include=tuple(map(_clause, children(compose, "include"))),
        exclude=tuple(map(_clause, children(compose, "exclude"))),
        inactive=flag(compose, "inactive") if "inactive" in compose else None,
    )


def _clause(clause: Json) -> Clause:
    system = text(clause, "system")
    codes = tuple(Code(system, text(c, "code"), text(c, "display")) for c in children(clause, "concept"))
    if not all(code.code for code in codes):
        raise InputError("A concept of its definition has no code. Fill it in, or remove the concept.")
    if "concept" in clause and not codes:
        raise InputError("A rule lists no concepts, which FHIR would read as all of them. Remove the rule.")
    filters = (
        Filter(*(text(f, key) for key in ("property", "op", "value"))) for f in children(clause, "filter")
    )
    return Clause(
        system=system,
        version=text(clause, "version"),
        codes=codes,
        filters=tuple(filters),
        value_sets=tuple(texts(clause, "valueSet")),
    )


def compose_json(compose: Compose) -> dict[str, Any]:
    return filled(
        inactive=compose.inactive,
        include=list(map(_clause_json, compose.include)),
        exclude=list(map(_clause_json, compose.exclude)),
    )


def _clause_json(clause: Clause) -> dict[str, Any]:
    return filled(
        system=clause.system,
        version=clause.version,
        concept=[filled(code=code.code, display=code.display) for code in clause.codes],
        filter=[{"property": f.property, "op": f.op, "value": f.value} for f in clause.filters],
        valueSet=list(clause.value_sets),
    )
