"""XML from users and services, with no entities and no network access."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

from clinvouch.errors import InputError
from clinvouch.files.sources import File, Source, as_file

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
    with _explained(file):
        root: Element = etree.fromstring(file.read_bytes(), etree.XMLParser(**_SAFE))
    _refuse_entities(root, file)
    return root


def stream_xml(source: Source, *tags: str) -> Iterator[Element]:
    """Each element with one of these names, in any namespace, in constant memory.

    An element is emptied when the next is taken, so the names must not be nested in one another.
    """
    file = as_file(source)
    with file.open() as stream, _explained(file):
        found = etree.iterparse(stream, tag=[f"{{*}}{tag}" for tag in tags], **_SAFE)
        for index, (_, element) in enumerate(found):
            if index == 0:
                _refuse_entities(element, file)
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def local_name(element: Element) -> str:
    """The tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def _refuse_entities(element: Element, file: File) -> None:
    # Left unresolved, an entity would silently drop the text that it stands for.
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{file} declares XML entities, which are not read. Export it without them.")


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{file} is not well-formed XML ({error.msg}). Correct it, or export the file again."
        ) from None
