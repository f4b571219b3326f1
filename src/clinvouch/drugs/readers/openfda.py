"""openFDA's drug label JSON. Section text is kept character for character."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import ijson

from clinvouch.drugs.documents import Document, Product, Topic
from clinvouch.drugs.readers.draft import Draft, NotEvidenceError
from clinvouch.drugs.readers.sections import HEADINGS, Heading
from clinvouch.drugs.readers.tables import Table, read_table
from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import File
from clinvouch.files.xml_text import read_xml
from clinvouch.terminology.drug_names import FORMS, name_words, release_in, routes_in

_KNOWN = {heading.field for heading in HEADINGS}
_NAMING_FIELDS = ("description", "clinical_pharmacology", "indications_and_usage", "active_ingredient")
_SUPPLIED_EXTENDED = re.compile(r"(?:available|supplied) as (?:an? )?extended.release")
_ROUTE_WORD = re.compile(
    r"\b(?:oral(?:ly)?\b(?! contracep| anticoag| hypogly| antidiab| inhal)|intravenous|infusion|subcutaneous"
    r"|intramuscular|intrathecal|sublingual|topical|cream|ointment|transdermal|inhalation|nasal|rectal"
    r"|vaginal"
    r"|ophthalmic)\b",
    re.IGNORECASE,
)


def records_in(file: File) -> Iterator[tuple[str, Any]]:
    """Each record of a bulk file, an API response, an array or JSON Lines, with its place."""
    if re.match(rb'\s*\{\s*"meta"', file.head(64)):
        # A bulk file is one JSON object of up to a gigabyte.
        with file.open() as stream:
            try:
                for number, record in enumerate(ijson.items(stream, "results.item", multiple_values=True), 1):
                    yield f"{file}, record {number}", record
            except ijson.JSONError:
                raise InputError(f"{file} is not valid JSON, or is cut short. Download it again.") from None
        return
    for place, value in read_json_values(file):
        results = value.get("results") if isinstance(value, dict) else None
        yield from ((place, record) for record in (results if isinstance(results, list) else [value]))


def read_record(record: Any) -> Document:
    if not isinstance(record, dict) or not isinstance(record.get("set_id"), str):
        raise NotEvidenceError("it is not an openFDA drug label, which has a set_id")
    draft = Draft()
    others = [
        Heading(field, "", Topic.OTHER, field.removeprefix("spl_").replace("_", " ").title())
        for field, value in record.items()
        if field not in _KNOWN and not field.endswith("_table") and isinstance(value, list)
    ]
    for heading in [*HEADINGS, *others]:
        # openFDA gives a subsection twice: within its section, and in a field of its own.
        fresh = [
            text
            for text in _texts(record, heading.field)
            if not draft.mark(heading.topic, heading.title, text)
        ]
        if fresh:
            draft.add(heading.topic, heading.title, "\n".join(fresh), list(_tables(record, heading.field)))
    version, effective = (str(record.get(field, "")) for field in ("version", "effective_time"))
    return draft.label(record["set_id"], version, effective, _product(record))


def _texts(record: Any, field: str) -> list[str]:
    value = record.get(field) if isinstance(record, dict) else None
    return [text.strip() for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]


def _tables(record: dict[str, Any], field: str) -> Iterator[Table]:
    for markup in _texts(record, f"{field}_table"):
        # A table's words are in the section's text too, so a broken one costs only its headers.
        with suppress(InputError):
            yield read_table(read_xml(File.from_bytes(field, markup.encode())))


def _product(record: dict[str, Any]) -> Product:
    block = record.get("openfda")
    brands, generics = _texts(block, "brand_name"), _texts(block, "generic_name")
    if not generics:
        prose = " ".join(text for field in _NAMING_FIELDS for text in _texts(record, field))
        brand, generic = _names_in_listing(" ".join(_texts(record, "spl_product_data_elements")), prose)
        brands, generics = brands or [brand], [generic]
    opening = [*_texts(record, "dosage_forms_and_strengths"), *_texts(record, "indications_and_usage"), ""][0]
    # openFDA lists the routes of a label's first product only.
    listed = [route.lower() for route in _texts(block, "route")]
    forms = [*_texts(record, "dosage_forms_and_strengths"), " ".join(_texts(record, "description"))[:400]]
    described = set(routes_in(word.lower() for word in _ROUTE_WORD.findall(" ".join(forms))))
    is_extended = "extended" in (release_in([word]) for word in name_words(" ".join([*brands, opening[:90]])))
    return Product(
        brands=tuple(filter(None, brands)),
        generic=generics[0],
        substances=tuple(_texts(block, "substance_name")),
        routes=(*listed, *sorted(described.difference(routes_in(name_words(" ".join(listed)))))),
        extended_release=is_extended or bool(_SUPPLIED_EXTENDED.search(forms[-1])),
        over_the_counter="OTC" in " ".join(_texts(block, "product_type")),
        classes=tuple(_texts(block, "pharm_class_epc") + _texts(block, "pharm_class_moa")),
    )


def _names_in_listing(listing: str, prose: str) -> tuple[str, str]:
    """The brand and generic names, from a listing that runs: brand, generic name, SUBSTANCES.

    The generic name opens with a word that the label's prose writes in lower case, or that comes again.
    """
    words = listing.split()[:10]
    keys = [word.lower().strip("(),").partition("-")[0] for word in words]

    def is_generic(at: int) -> bool:
        again = keys[at] in keys[at + 1 : at + 8]
        return (
            (again or at > 0)
            and bool(re.search(rf"[ (]{re.escape(keys[at])}\b", prose))
            and keys[at].isalpha() > (keys[at] in FORMS)
        )

    places = range(min(6, len(words)))
    repeated = (at for at in places if keys[at] in keys[at + 1 : at + 4] and keys[at] not in FORMS)
    start = next(chain(filter(is_generic, places), repeated), None)
    if start is None:
        return "".join(words[:1]), ""
    ends = (
        at
        for at in range(start + 1, len(words))
        if (keys[at] in keys[:at] and keys[at] != "and") or words[at].isupper() > words[start].isupper()
    )
    return " ".join(words[:start]), " ".join(words[start : next(ends, start + 1)]).strip("()")
