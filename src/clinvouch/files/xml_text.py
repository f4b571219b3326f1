"""XML from users and services, with no entities and no network access."""

from typing import Any

from lxml import etree

from clinvouch.errors import InputError
from clinvouch.files.sources import Source, as_file

Element = etree._Element

# Without `huge_tree`, libxml2 also refuses nesting deeper than 256 and a text node past 10 MB.
_SAFE: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
}


def read_xml(source: Source) -> Element:
    """The root of a whole document. For bytes in hand, pass `File.from_bytes(name, content)`."""
    file = as_file(source)
    try:
        root: Element = etree.fromstring(file.read_bytes(), etree.XMLParser(**_SAFE))
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{file} is not well-formed XML ({error.msg}). Correct it, or export the file again."
        ) from None
    # Left unresolved, an entity would silently drop the text that it stands for.
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{file} declares XML entities, which are not read. Export it without them.")
    return root


def local_name(element: Element) -> str:
    """The tag without its namespace."""
    return str(element.tag).rpartition("}")[2]
