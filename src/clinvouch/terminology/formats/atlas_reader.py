"""OHDSI ATLAS concept sets, alone, in a cohort definition or exported as CSV."""

from collections.abc import Iterator

from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json
from clinvouch.files.sources import File
from clinvouch.files.tables import Record, header_key
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.expressions import AtlasExpression, AtlasItem
from clinvouch.terminology.formats.fields import Json, child, children, flag, located, text, whole_number
from clinvouch.terminology.formats.verdicts import Verdict, read_verdict
from clinvouch.terminology.systems import normalize_code, omop_system


def is_atlas(document: Json) -> bool:
    return any(key in _unwrapped(document) for key in ("items", "ConceptSets"))


def read_atlas(document: Json, default_id: str) -> Iterator[tuple[CodeSet, AtlasExpression]]:
    """The header and the definition of a concept set, or of each one in a cohort."""
    content = _unwrapped(document)
    if "items" in content:
        name = text(document, "name") or default_id
        # ATLAS numbers the sets of each site from 1, so a number would not tell them apart in a library.
        identifier = document["id"] if isinstance(document.get("id"), str) else name
        yield CodeSet(id=identifier, title=name, codes=()), _expression(content)
    for number, concept_set in enumerate(children(content, "ConceptSets")):
        identifier = f"{default_id}-{text(concept_set, 'id') or number}"
        header = CodeSet(id=identifier, title=text(concept_set, "name") or identifier, codes=())
        yield header, _expression(child(concept_set, "expression"))


def _unwrapped(document: Json) -> Json:
    """WebAPI puts the definition under `expression`, and for a cohort as JSON inside a string."""
    expression = document.get("expression")
    if isinstance(expression, str) and expression.lstrip().startswith("{"):
        expression = read_json(File.from_bytes("expression", expression.encode()))
    return expression if isinstance(expression, dict) else document


def _expression(expression: Json) -> AtlasExpression:
    return AtlasExpression(tuple(map(_item, children(expression, "items"))))


def _item(item: Json) -> AtlasItem:
    # ATLAS writes CONCEPT_ID, and other OHDSI tools conceptId.
    concept = {header_key(key): value for key, value in child(item, "concept").items()}
    if (concept_id := whole_number(concept, "conceptid")) is None:
        raise InputError("An item has no CONCEPT_ID. Export the concept set again.")
    return AtlasItem(
        concept_id=concept_id,
        code=_code(*(text(concept, key) for key in ("vocabularyid", "conceptcode", "conceptname"))),
        descendants=flag(item, "includeDescendants"),
        mapped=flag(item, "includeMapped"),
        excluded=flag(item, "isExcluded"),
    )


def _code(vocabulary: str, code: str, name: str) -> Code | None:
    system = omop_system(vocabulary)
    return Code(system, normalize_code(system, code), name) if vocabulary and code else None


def item_from_row(record: Record, code: Code | None) -> AtlasItem:
    def ticked(column: str) -> bool:
        return read_verdict(record[column]) == Verdict.INCLUDE

    with located(record.place):
        if (concept_id := whole_number(record.values, "concept_id")) is None:
            raise InputError("The concept id is missing. Add it, or export the expanded list of codes.")
        flags = {name: ticked(name) for name in ("descendants", "mapped", "excluded")}
    return AtlasItem(concept_id=concept_id, code=code, **flags)
