"""The names by which other tools refer to a value set."""

import re
from uuid import NAMESPACE_URL, uuid5

from clinvouch.terminology.codes import CodeSet

OID = re.compile(r"[0-2](\.\d+){3,}")


def canonical_url(code_set: CodeSet) -> str:
    """Its own URL, else a URN that depends only on its id, so that all exports of a set agree."""
    if code_set.url:
        return code_set.url
    if OID.fullmatch(code_set.id):
        return f"urn:oid:{code_set.id}"
    return own_urn(code_set.id)


def own_urn(name: str) -> str:
    return uuid5(NAMESPACE_URL, f"clinvouch:{name}").urn


def reference_key(reference: str) -> str:
    """One key for `OID`, `urn:oid:OID` and VSAC's URL. Any other URL is its own key."""
    last = re.split(r"/ValueSet/|urn:oid:", reference)[-1]
    return last if OID.fullmatch(last) else reference


def version_order(version: str) -> list[int]:
    """A key that sorts dates and dotted numbers."""
    return [int(number) for number in re.findall(r"[0-9]{1,18}", version)]
