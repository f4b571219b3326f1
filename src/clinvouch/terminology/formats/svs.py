"""IHE Sharing Value Sets XML, as VSAC serves it."""

from collections.abc import Iterator

from clinvouch.errors import InputError
from clinvouch.files.xml_text import Element
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.members import Members, distinct

NAMESPACE = "{urn:ihe:iti:svs:2008}"


def read_svs(root: Element, members: Members) -> Iterator[CodeSet]:
    for element in root.iter(f"{NAMESPACE}ValueSet", f"{NAMESPACE}DescribedValueSet"):
        # The standard's schema says `id`, and VSAC writes `ID`.
        oid = element.get("ID") or element.get("id")
        if not oid or element.find(f"{NAMESPACE}ConceptList") is None:
            raise InputError(
                f"The value set on line {element.sourceline} lacks its ID or codes. Export it again."
            )
        codes = (
            members.code(
                concept.get("codeSystem") or concept.get("codeSystemName", ""),
                concept.get("code", ""),
                concept.get("displayName", ""),
            )
            for concept in element.iter(f"{NAMESPACE}Concept")
        )
        yield CodeSet(
            id=oid,
            title=element.get("displayName") or oid,
            codes=distinct(codes),
            scope=element.findtext(f"{NAMESPACE}Purpose", "").strip(),
            publisher=element.findtext(f"{NAMESPACE}Source", "").strip(),
            version=element.get("version", "").replace("N/A", ""),
        )
