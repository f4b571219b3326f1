"""FHIR's filters, evaluated on a release."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.concepts import HEADING_KINDS, IS_A, MEMBER_OF
from clinvouch.terminology.expressions import Filter
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import SNOMED, normalize_code

_OWN_CODE = ("concept", "code")
_FLAGS = {"inactive": "active", "notSelectable": "billable"}
"""FHIR's standard properties, each the negation of a column."""


class UnmetFilterError(NotFoundError):
    """The release lacks something that a filter names; the message is that thing."""


def matching_rows(release: Release, filters: Sequence[Filter]) -> list[int]:
    """The rows that pass every filter, in order, without chapters and blocks."""
    passing = [_rows(release, condition) for condition in filters] or [set(range(release.size))]
    rows = sorted(set.intersection(*passing))
    kinds = release.values("kind", rows)
    return [row for row, kind in zip(rows, kinds, strict=True) if kind not in HEADING_KINDS]


def _rows(release: Release, condition: Filter) -> set[int]:
    name, op, value = condition.property, condition.op, condition.value
    values = [item.strip() for item in value.split(",")] if op in ("in", "not-in") else [value]
    match op:
        case "is-not-a" | "not-in":
            opposite = Filter(name, "is-a" if op == "is-not-a" else "in", value)
            return set(range(release.size)) - _rows(release, opposite)
        case "exists":
            having = set(_property(release, name)["row"].to_pylist())
            return having if value.lower() == "true" else set(range(release.size)) - having
        case "regex":
            return _matching_pattern(_property(release, name), value)
        case "in" if name == "concept" and release.system == SNOMED:
            return _having_value(release, MEMBER_OF, values)
        case "=" | "in" if name in _OWN_CODE:
            return set(_anchors(release, values))
        case "=" | "in" if name == "ancestor":
            below = (child for row in _anchors(release, values) for child in release.downward.step(row))
            return set(release.downward.reach(below))
        case "=" | "in":
            return _having_value(release, name, values)
        case _ if name in _OWN_CODE and (rows := _in_hierarchy(release, op, value)) is not None:
            return set(rows)
    raise InputError(f"The filter `{condition}` is not supported. Use a file that holds the set's expansion.")


def _in_hierarchy(release: Release, op: str, code: str) -> Iterable[int] | None:
    anchor = _anchors(release, [code])
    down = release.downward
    match op:
        case "is-a":
            return down.reach(anchor)
        case "descendent-of" | "descendant-of":
            return down.reach(anchor)[1:]
        case "descendent-leaf":
            return [row for row in down.reach(anchor)[1:] if not down.step(row)]
        case "child-of":
            return down.step(*anchor)
        case "generalizes":
            return release.upward.reach(anchor)
    return None


def _anchors(release: Release, codes: Sequence[str]) -> list[int]:
    rows = release.rows(codes)
    if None in rows:
        absent = ", ".join(code for code, row in zip(codes, rows, strict=True) if row is None)
        raise UnmetFilterError(f"the code {absent}, which {release} lacks")
    return [row for row in rows if row is not None]


def _having_value(release: Release, name: str, values: Sequence[str]) -> set[int]:
    pairs = _property(release, name)
    if name == "parent":
        values = [normalize_code(release.system, value) for value in values]
    # RxNorm's filters write a related concept as CUI:123.
    wanted = [value.removeprefix("CUI:") for value in values]
    found = pairs.filter(pc.is_in(pairs["value"], pa.array(wanted)))
    # Only a CodeSystem declares all of its properties. Elsewhere, no match may mean that we hold the value
    # in another form (a LOINC part's name, not its code) or not at all, so an empty answer is not trusted.
    absent = set(wanted) - set(found["value"].to_pylist())
    if absent and "resourceType" not in release.header and name not in _FLAGS:
        raise UnmetFilterError(f"codes whose {name} is {', '.join(sorted(absent))}, which {release} lacks")
    return set(found["row"].to_pylist())


def _matching_pattern(pairs: pa.Table, pattern: str) -> set[int]:
    try:
        # Arrow matches with RE2, whose time is linear in the text whatever the pattern.
        matches = pc.match_substring_regex(pairs["value"], f"^(?:{pattern})$")
    except pa.ArrowInvalid as error:
        raise InputError(f"The filter's pattern {pattern!r} cannot be used ({error}). Correct it.") from None
    return set(pairs["row"].filter(matches).to_pylist())


def _property(release: Release, name: str) -> pa.Table:
    """Every `row` and `value` of a column, property or relation."""
    concepts = release.concepts()
    if name in (*_OWN_CODE, "display"):
        column = concepts["display" if name == "display" else "code"]
        return pa.table({"row": pa.arange(0, release.size), "value": column})
    if name in _FLAGS:
        flags = pc.invert(concepts[_FLAGS[name]]).cast(pa.string())
        return pa.table({"row": pa.arange(0, release.size), "value": flags})
    if len(related := _related(release, name)):
        return related
    items = pc.list_flatten(concepts["properties"])
    pairs = pa.table(
        {"row": pc.list_parent_indices(concepts["properties"]), "value": pc.struct_field(items, "value")}
    ).filter(pc.equal(pc.struct_field(items, "code"), name))
    if not len(pairs) and all(item.get("code") != name for item in release.header.get("property", ())):
        raise UnmetFilterError(f"the property {name!r}, which {release} lacks")
    return pairs


def _related(release: Release, name: str) -> pa.Table:
    # SNOMED CT's filters name an attribute by its code, and its relations by its term.
    attribute = release.lookup(name) if release.system == SNOMED else None
    kind = IS_A if name in ("parent", "child") else attribute.display.lower() if attribute else name
    links = release.links().filter(pc.equal(release.links()["kind"], kind))
    start, end = ("target", "source") if name == "child" else ("source", "target")
    return pa.table({"row": links[start], "value": release.concepts()["code"].take(links[end])})
