"""FHIR's XML in the shape of its JSON."""

from typing import Any

from clinvouch.files.xml_text import Element, local_name
from clinvouch.terminology.formats.fields import Json

NAMESPACE = "{http://hl7.org/fhir}"


def resource_from_xml(root: Element) -> Json:
    """The resource as its JSON would be, except that a list of one is a single value."""
    return {"resourceType": local_name(root), **_fields(root)}


def _fields(element: Element) -> dict[str, Any]:
    found: dict[str, list[Any]] = {"url": [url]} if (url := element.get("url")) else {}
    for part in element.iterchildren(f"{NAMESPACE}*"):
        name = local_name(part)
        if name[0].isupper():
            return dict(resource_from_xml(part))
        # A value that is absent for a stated reason has only extensions.
        if "value" in part.attrib or name == "extension" or set(map(local_name, part)) != {"extension"}:
            found.setdefault(name, []).append(part.get("value") if "value" in part.attrib else _fields(part))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}
