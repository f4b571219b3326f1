"""Structured Product Labeling XML, as DailyMed serves it: current, older and over-the-counter layouts."""

import re
from collections.abc import Iterator

from clinvouch.drugs.documents import Document, Product, Topic
from clinvouch.drugs.readers.draft import Draft, NotEvidenceError
from clinvouch.drugs.readers.sections import HEADINGS
from clinvouch.drugs.readers.tables import read_table
from clinvouch.files.xml_text import Element, local_name
from clinvouch.terminology.drug_names import name_words, release_in

_BY_CODE = {heading.loinc: heading for heading in HEADINGS}
_BY_TITLE = {heading.title.lower(): heading for heading in HEADINGS}
_BLOCKS = frozenset({"paragraph", "item", "list", "table", "tr", "caption", "br", "title"})
_SWABS = frozenset({"SWAB", "CLOTH", "SPONGE", "PAD"})
_ACTIVE = ".//{*}activeIngredient/{*}activeIngredientSubstance/{*}name"


def read_spl(root: Element) -> Document:
    kind = _attribute(root, "code", "displayName")
    if re.search(r"index|animal|device", kind, re.IGNORECASE) or not _attribute(root, "setId", "root"):
        raise NotEvidenceError(f"it is not a human drug label ({kind or 'no set id'})")
    draft = Draft()
    for section in root.iterfind("{*}component/{*}structuredBody/{*}component/{*}section"):
        _add_section(draft, section, Topic.OTHER, ())
    return draft.label(
        _attribute(root, "setId", "root"),
        _attribute(root, "versionNumber", "value"),
        _attribute(root, "effectiveTime", "value"),
        _product(root, over_the_counter="OTC" in kind.upper()),
    )


def _add_section(draft: Draft, section: Element, topic: Topic, above: tuple[str, ...]) -> None:
    title = " ".join(_render(section.find("{*}title")).split())
    name = re.sub(r"^[\d. ]+|:$", "", title)
    heading = _BY_CODE.get(_attribute(section, "code", "code")) or (
        None if above else _BY_TITLE.get(name.lower())
    )
    # A boxed warning or a leaflet stays one throughout, whatever its parts are coded as.
    if heading and topic not in (Topic.BOXED_WARNING, Topic.PATIENT_ADVICE):
        topic = heading.topic
    own = heading.title if heading and not (above and name) else name
    path = (*above, own) if own else above
    for body in (section.find("{*}excerpt/{*}highlight/{*}text"), section.find("{*}text")):
        if body is not None and (text := _render(body)):
            # The titles of boxed warnings and Drug Facts panels are part of the sentence that follows.
            speaks = topic is Topic.BOXED_WARNING or re.match(
                "(?i)do not|ask a|stop use|when using|if preg", title
            )
            tables = [read_table(table) for table in body.iter("{*}table")]
            draft.add(topic, " > ".join(path) or "Other", f"{title}\n{text}" if speaks else text, tables)
    for child in section.iterfind("{*}component/{*}section"):
        _add_section(draft, child, topic, path)


def _render(element: Element | None) -> str:
    """Plain text: a line for each paragraph, item and row, and a tab between cells."""
    if element is None:
        return ""
    lines = (re.sub(" +", " ", line).strip() for line in "".join(_fragments(element, "\n")).split("\n"))
    return re.sub(r"([•◦▪])\s+(?:•\s*)?", r"\1 ", "\n".join(filter(None, lines)))


def _fragments(element: Element, line_break: str) -> Iterator[str]:
    name = local_name(element)
    edge = line_break if name in _BLOCKS else " " if name in ("footnote", "sup", "suffix") else ""
    yield edge + (_marker(element) if name == "item" else "\t" if name in ("td", "th") else "")
    yield re.sub(r"\s+", " ", element.text or "")
    for child in element:
        yield from _fragments(
            child, " " if name in ("tr", "item") and local_name(child) != "list" else line_break
        )
        # DailyMed drops the space that follows inline markup: "<content>Do not</content>drink".
        glued = len(child.text or "") > 2 and (child.tail or "")[:1].isalpha()
        yield " " * glued + re.sub(r"\s+", " ", child.tail or "")
    yield edge


def _marker(item: Element) -> str:
    """Each depth of list has its own marker, which is all that plain text keeps of the nesting."""
    depth = sum(1 for _ in item.iterancestors("{*}item"))
    return f"{'•◦▪'[min(depth, 2)]} "


def _product(root: Element, *, over_the_counter: bool) -> Product:
    products = root.findall(".//{*}subject/{*}manufacturedProduct/*[{*}name]")
    first = products[0] if products else root
    generic = _render(first.find(".//{*}genericMedicine/{*}name"))
    brands = [_render(product.find("{*}name")) for product in products]
    ingredients = (e for e in first.iter("{*}ingredient") if e.get("classCode", "").startswith("ACTI"))
    names = [*(e.find("{*}ingredientSubstance/{*}name") for e in ingredients), *first.iterfind(_ACTIVE)]
    substances = [name for name in names if name is not None and not _is_of_swab(name)]
    routes = (e.get("displayName", "").lower() for e in root.iter("{*}routeCode") if not _is_of_swab(e))
    form = name_words(_attribute(first, "formCode", "displayName"))
    return Product(
        brands=tuple(dict.fromkeys(filter(None, brands))),
        generic=generic,
        substances=tuple(dict.fromkeys(filter(None, map(_render, substances)))),
        routes=tuple(dict.fromkeys(filter(None, routes))),
        extended_release=release_in(form) == "extended",
        over_the_counter=over_the_counter,
    )


def _is_of_swab(element: Element) -> bool:
    """Whether it describes the swab that is packed in a kit, which is no part of the drug."""
    forms = (part.find("{*}partProduct/{*}formCode") for part in element.iterancestors("{*}part"))
    return any(form is not None and form.get("displayName", "").upper() in _SWABS for form in forms)


def _attribute(parent: Element, child: str, name: str) -> str:
    element = parent.find(f"{{*}}{child}")
    return "" if element is None else element.get(name, "")
