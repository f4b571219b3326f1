"""Sets as OHDSI ATLAS concept sets."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TextIO

from clinvouch.errors import NotFoundError
from clinvouch.files.csv_text import write_csv
from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.expressions import AtlasItem
from clinvouch.terminology.formats.fields import located
from clinvouch.terminology.formats.mentions import some
from clinvouch.terminology.omop import OmopConcept, OmopVocabulary
from clinvouch.terminology.rules import atlas_rules
from clinvouch.terminology.standard_concepts import StandardMapping, map_to_standard
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import system_label
from clinvouch.workspace import Workspace, notify

_STANDARD = {"S": "Standard", "C": "Classification"}
_NEEDS_ATHENA = "ATLAS names concepts by their OMOP ids"
_REPORT_HEADER = (
    *("value_set_id", "effect", "source_system", "source_code", "source_display"),
    *("standard_concept_id", "standard_concept_name", "domain"),
)


def write_atlas(
    sets: Iterable[CodeSet],
    stream: TextIO,
    workspace: Workspace | None,
    format: Literal["atlas", "atlas-rules", "atlas-source"],
) -> None:
    """One concept set as ATLAS imports it, or several as a list of named ones."""
    omop = Terminologies(workspace).omop(_NEEDS_ATHENA)
    written = []
    for code_set in sets:
        with located(code_set.title):
            codes = code_set.codes if format == "atlas-source" else _standard_codes(code_set, omop)
            items = atlas_rules(codes, workspace=workspace).items
        if format != "atlas-rules":
            items = tuple(AtlasItem(concept_id=member) for member in sorted(omop.resolve(items)))
        concepts = omop.concepts(item.concept_id for item in items)
        expression = {"items": [_item_json(item, concepts[item.concept_id]) for item in items]}
        written.append({"id": code_set.id, "name": code_set.title, "expression": expression})
    stream.write(to_json(written[0]["expression"] if len(written) == 1 else written, indent=True) + "\n")


def write_atlas_report(sets: Iterable[CodeSet], stream: TextIO, workspace: Workspace | None) -> None:
    """CSV with every code that is lost, gained or mapped on the way to standard concepts."""
    omop = Terminologies(workspace).omop(_NEEDS_ATHENA)
    rows = ([s.id, *row] for s in sets for row in _report_rows(map_to_standard(s.codes, omop)))
    write_csv(stream, _REPORT_HEADER, rows)


def _report_rows(mapping: StandardMapping) -> Iterator[list[object]]:
    for code in mapping.lost:
        yield ["lost", system_label(code.system), code.code, code.display, None, None, None]
    for effect, targets_of in (("gained", mapping.gained), ("mapped", mapping.mapped)):
        for code, targets in targets_of.items():
            source = [effect, system_label(code.system), code.code, code.display]
            yield from ([*source, each.concept_id, each.code.display, each.domain] for each in targets)


def _standard_codes(code_set: CodeSet, omop: OmopVocabulary) -> list[Code]:
    mapping = map_to_standard(code_set.codes, omop)
    lost = some([f"{system_label(code.system)} {code.code}" for code in mapping.lost])
    if mapping.lost and not mapping.mapped:
        raise NotFoundError(
            f"The installed Athena download has no standard concept for {lost}. Import a download with "
            "their vocabularies and SNOMED CT or RxNorm, or use the format atlas-source."
        )
    codes = [concept.code for concept in mapping.concepts]
    if set(codes) != set(code_set.codes):
        # Each domain is a table of its own, and needs its own criterion.
        domains = Counter(concept.domain for concept in mapping.concepts).most_common()
        gained = some([code.code for code in mapping.gained])
        notify(
            f"{code_set.title}: {len(mapping.mapped):,} of {len(code_set.codes):,} codes map to standard "
            f"concepts ({', '.join(f'{count:,} {domain}' for domain, count in domains)}). "
            f"Lost: {lost or 'none'}. Gained, as they map to the same concepts: {gained or 'none'}. "
            "The format atlas-report lists them all."
        )
    return codes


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
