"""What a header or a cell says about a code system, in the words that people use for it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from clinvouch.errors import InputError
from clinvouch.files.tables import header_key
from clinvouch.terminology import systems
from clinvouch.terminology.systems import resolve_system

Kind = Literal["", "diagnosis", "procedure"]

OPCS4 = systems.omop_system("OPCS4")


@dataclass(frozen=True, slots=True)
class SystemName:
    system: str = ""
    """The URI, or empty if the codes must tell."""
    kind: Kind = ""
    family: Literal["", "ICD", "ICD-10", "CPT or HCPCS"] = ""
    """A name that leaves the edition open: ICD-10 means ICD-10-CM in the US, and the WHO's elsewhere."""
    formal: bool = False
    """A URI or an OID. Programs write those, and do not mean a code as shorthand for others."""


_IN_A_NAME = {
    systems.ICD10PCS: r"icd10.*(pcs|proc|px)|(proc|px).*icd10|^pcs",
    systems.ICD10CM: r"icd10.*cm",
    systems.ICD9CM: r"icd0?9(?!10|(or|and)?icd10)",
    systems.SNOMED: r"snomed",
    systems.LOINC: r"loinc",
    systems.RXNORM: r"rxnorm|rxcui",
    systems.HCPCS: r"hcpcs",
    systems.CTV3: r"ctv3|read(codes?)?v?3",
    OPCS4: r"opcs",
}
_AS_A_WHOLE_NAME = {
    systems.SNOMED: "sct",
    systems.CPT: "cpt(4|categoryi+)?",
    systems.CVX: "cvx",
    systems.NDC: "ndc(1[01])?",
    systems.DMD: "dmd",
    systems.ATC: "atc",
    systems.READ2: "read(codes?)?(v?2)?",
}
"""Short names, which other words contain by chance."""
_KINDS: dict[Kind, str] = {"procedure": r"proc|px|pcs", "diagnosis": r"diag|dx"}
_ICD9_PROCEDURES_OID = "2.16.840.1.113883.6.104"


@lru_cache(maxsize=4096)
def name_in(text: str) -> SystemName | None:
    """The system that a header such as "Enhanced ICD-9-CM" or "snomedctconceptid" speaks of."""
    key = header_key(text)
    if "cpt" in key and "hcpcs" in key:
        return SystemName(family="CPT or HCPCS")
    for system, pattern in _IN_A_NAME.items():
        if re.search(pattern, key):
            return SystemName(system, kind_in(text))
    for system, pattern in _AS_A_WHOLE_NAME.items():
        if re.fullmatch(f"({pattern})(codes?|cd|id|num)?", key):
            return SystemName(system)
    if re.search(r"^icd|icd(\d|code)", key):
        return SystemName("", kind_in(text), "ICD-10" if "icd10" in key and "9" not in key else "ICD")
    return None


@lru_cache(maxsize=4096)
def kind_in(text: str) -> Kind:
    found = [kind for kind, pattern in _KINDS.items() if re.search(pattern, header_key(text))]
    return found[0] if len(found) == 1 else ""


@lru_cache(maxsize=4096)
def stated_name(text: str) -> SystemName:
    """The system that a cell of a system column names. Raises `InputError` if it names none."""
    if re.match(r"[a-z]+:\S|\d\.\d+\.", text, re.IGNORECASE):
        kind: Kind = "procedure" if text.endswith(_ICD9_PROCEDURES_OID) else ""
        return SystemName(resolve_system(text), kind, formal=True)
    # Claims tables give the revision alone.
    spoken = name_in(f"icd{text}" if text in ("9", "09", "10") else text)
    try:
        system = resolve_system(text)
    except InputError:
        if spoken is None:
            raise
        return spoken
    return SystemName(system, spoken.kind if spoken else "", "ICD-10" if system == systems.ICD10 else "")


def names_a_system(text: str) -> bool:
    try:
        stated_name(text)
    except InputError:
        return False
    return True
