"""Sets as OHDSI ATLAS concept sets."""

from collections.abc import Iterable
from typing import Any, TextIO

from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.definitions import AtlasItem
from clinvouch.terminology.formats.fields import located
from clinvouch.terminology.omop import OmopConcept
from clinvouch.terminology.rules import atlas_rules
from clinvouch.terminology.store import Terminologies
from clinvouch.workspace import Workspace

_STANDARD = {"S": "Standard", "C": "Classification"}


def write_atlas(sets: Iterable[CodeSet], stream: TextIO, workspace: Workspace | None, *, rules: bool) -> None:
    """One concept set as ATLAS imports it, or several as a list of named ones."""
    omop = Terminologies(workspace).omop("ATLAS names concepts by their OMOP ids")
    written = []
    for code_set in sets:
        with located(code_set.title):
            items = atlas_rules(code_set.codes, workspace=workspace).items
        if not rules:
            items = tuple(AtlasItem(concept_id=member) for member in sorted(omop.resolve(items)))
        concepts = omop.concepts(item.concept_id for item in items)
        expression = {"items": [_item_json(item, concepts[item.concept_id]) for item in items]}
        written.append({"id": code_set.id, "name": code_set.title, "expression": expression})
    stream.write(to_json(written[0]["expression"] if len(written) == 1 else written, indent=True) + "\n")


def _item_json(item: AtlasItem, concept: OmopConcept) -> dict[str, Any]:
    return {
        "concept": {
            "CONCEPT_ID": concept.concept_id,
            "CONCEPT_NAME": concept.code.display,
            "CONCEPT_CODE": concept.code.code,
            "VOCABULARY_ID": concept.vocabulary,
            "DOMAIN_ID": concept.domain,
            "CONCEPT_CLASS_ID": concept.concept_class,
            "STANDARD_CONCEPT": concept.standard or "N",
            "STANDARD_CONCEPT_CAPTION": _STANDARD.get(concept.standard, "Non-Standard"),
            "INVALID_REASON": concept.invalid_reason or "V",
            "INVALID_REASON_CAPTION": "Invalid" if concept.invalid_reason else "Valid",
        },
        "isExcluded": item.excluded,
        "includeDescendants": item.descendants,
        "includeMapped": item.mapped,
    }
