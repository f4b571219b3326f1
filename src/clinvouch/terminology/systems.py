"""Code systems: one URI for all the names of each, and one spelling for each code."""

import re
from typing import NamedTuple

from clinvouch.errors import InputError

ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"
ICD10PCS = "http://www.cms.gov/Medicare/Coding/ICD10"
ICD10 = "http://hl7.org/fhir/sid/icd-10"
ICD9CM = "http://hl7.org/fhir/sid/icd-9-cm"
SNOMED = "http://snomed.info/sct"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
LOINC = "http://loinc.org"
CPT = "http://www.ama-assn.org/go/cpt"
HCPCS = "http://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets"
CVX = "http://hl7.org/fhir/sid/cvx"
NDC = "http://hl7.org/fhir/sid/ndc"
ATC = "http://www.whocc.no/atc"
UCUM = "http://unitsofmeasure.org"
DMD = "https://dmd.nhs.uk"
CTV3 = "http://read.info/ctv3"
READ2 = "http://read.info/readv2"

# Supplements add terms or mappings to the codes of a system, and are published apart from it.
ICD10CM_INDEX = "urn:clinvouch:icd-10-cm:index"
ICD10CM_DRUG_TABLE = "urn:clinvouch:icd-10-cm:drug-table"
ICD10CM_NEOPLASM_TABLE = "urn:clinvouch:icd-10-cm:neoplasm-table"
ICD10CM_CAUSE_INDEX = "urn:clinvouch:icd-10-cm:cause-index"
ICD9CM_TABULAR = "urn:clinvouch:icd-9-cm:tabular"
DIAGNOSIS_GEMS = "urn:clinvouch:gems:diagnoses"
PROCEDURE_GEMS = "urn:clinvouch:gems:procedures"

_OMOP_PREFIX = "urn:omop:vocabulary:"
_HL7 = "http://terminology.hl7.org/CodeSystem/"
_NHSN = "https://www.cdc.gov/nhsn/cdaportal/terminology/codesystem/"


class _System(NamedTuple):
    label: str
    oid: str = ""
    omop: tuple[str, ...] = ()
    """OMOP vocabulary ids."""
    others: tuple[str, ...] = ()
    """Other names, OIDs and URIs in use."""


_SYSTEMS = {
    ICD10CM: _System("ICD-10-CM", "2.16.840.1.113883.6.90", ("ICD10CM",), (f"{_HL7}icd10CM",)),
    SNOMED: _System("SNOMED CT", "2.16.840.1.113883.6.96", ("SNOMED",), ("sct", "SNOMEDCT_US")),
    RXNORM: _System("RxNorm", "2.16.840.1.113883.6.88", ("RxNorm",)),
    LOINC: _System("LOINC", "2.16.840.1.113883.6.1", ("LOINC",), ("LNC",)),
    CPT: _System("CPT", "2.16.840.1.113883.6.12", ("CPT4",)),
    HCPCS: _System(
        "HCPCS",
        "2.16.840.1.113883.6.285",
        ("HCPCS",),
        (
            "HCPCS Level II",
            "http://www.nlm.nih.gov/research/umls/hcpcs",
            f"{_HL7}HCPCS",
            "https://www.cms.gov/Medicare/Coding/MedHCPCSGenInfo/index.html",
        ),
    ),
    ICD10PCS: _System(
        "ICD-10-PCS",
        "2.16.840.1.113883.6.4",
        ("ICD10PCS",),
        ("http://hl7.org/fhir/sid/icd-10-pcs", f"{_HL7}icd10PCS"),
    ),
    ICD9CM: _System(
        "ICD-9-CM",
        "2.16.840.1.113883.6.103",
        ("ICD9CM", "ICD9Proc"),
        ("icd9", "2.16.840.1.113883.6.104", "2.16.840.1.113883.6.2", f"{_HL7}icd9cm"),
    ),
    ICD10: _System("ICD-10", "2.16.840.1.113883.6.3", ("ICD10",)),
    CVX: _System("CVX", "2.16.840.1.113883.12.292", ("CVX",)),
    NDC: _System("NDC", "2.16.840.1.113883.6.69", ("NDC",)),
    ATC: _System("ATC", "2.16.840.1.113883.6.73", ("ATC",)),
    UCUM: _System("UCUM", "2.16.840.1.113883.6.8", ("UCUM",)),
    DMD: _System("dm+d", omop=("dm+d",)),
    CTV3: _System("CTV3", "2.16.840.1.113883.6.6"),
    READ2: _System("Read v2", "2.16.840.1.113883.2.1.6.2", others=("read2",)),
    "http://www.ada.org/cdt": _System("CDT", "2.16.840.1.113883.6.13", ("CDT",), ("http://ada.org/cdt",)),
    "http://hl7.org/fhir/ndfrt": _System("NDF-RT", "2.16.840.1.113883.6.209", ("NDFRT",)),
    "http://www.nlm.nih.gov/research/umls": _System("UMLS", "2.16.840.1.113883.6.86"),
    "http://nucc.org/provider-taxonomy": _System("NUCC", "2.16.840.1.113883.6.101", ("NUCC",), ("NUCCPT",)),
    "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl": _System(
        "NCIt", "2.16.840.1.113883.3.26.1.1", ("NCIt",), ("NCI",)
    ),
    "urn:oid:2.16.840.1.113883.6.238": _System(
        "CDCREC",
        "2.16.840.1.113883.6.238",
        others=("http://www.cdc.gov/phin/resources/vocabulary/index.html",),
    ),
    "https://nahdo.org/sopt": _System(
        "SOP",
        "2.16.840.1.113883.3.221.5",
        ("SOPT",),
        ("http://www.phdsc.org/standards/pdfs/SourceofPaymentTypologyVersion6FINALSeptember2015.pdf",),
    ),
    f"{_NHSN}hsloc.html": _System("HSLOC", "2.16.840.1.113883.6.259"),
    f"{_NHSN}cdcnhsn.html": _System("CDCNHSN", "2.16.840.1.113883.6.277"),
    f"{_HL7}v3-ActCode": _System("ActCode", "2.16.840.1.113883.5.4"),
    f"{_HL7}v3-AdministrativeGender": _System(
        "AdministrativeGender",
        "2.16.840.1.113883.5.1",
        others=("http://hl7.org/fhir/v3/AdministrativeGender",),
    ),
    f"{_HL7}v3-NullFlavor": _System("NullFlavor", "2.16.840.1.113883.5.1008"),
    f"{_HL7}v3-RoleCode": _System("RoleCode", "2.16.840.1.113883.5.111"),
    ICD10CM_INDEX: _System("ICD-10-CM index"),
    ICD10CM_DRUG_TABLE: _System("ICD-10-CM drug table"),
    ICD10CM_NEOPLASM_TABLE: _System("ICD-10-CM neoplasm table"),
    ICD10CM_CAUSE_INDEX: _System("ICD-10-CM external cause index"),
    ICD9CM_TABULAR: _System("ICD-9-CM tabular list"),
    DIAGNOSIS_GEMS: _System("Diagnosis GEMs"),
    PROCEDURE_GEMS: _System("Procedure GEMs"),
}

_OID = re.compile(r"[0-2](\.\d+){2,}")
_URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:\S+")
_ICD10_CODE = re.compile(r"([A-Z][0-9A-Z]{2})\.?([0-9A-Z]{0,4})")
# Digits alone stay as they are: 4280 is the diagnosis 428.0 or the procedure 42.80.
_UNDOTTED_ICD9_CODE = re.compile(r"(V\d\d|E\d{3}|\d{3}(?=\d\d))(\d{1,2})")
_PRINTED_NDC = re.compile(r"(\d{4,5})-(\d{3,4})-(\d{1,2})")
_UPPER_CASE = {ICD10PCS, ICD9CM, LOINC, CPT, HCPCS, ATC}


def _key(name: str) -> str:
    name = re.sub(r"^(urn:oid:|https?://)", "", name.lower()).rstrip("/")
    return name if "/" in name or _OID.fullmatch(name) else re.sub(r"[\W_]", "", name)


_BY_KEY = {
    _key(name): uri
    for uri, system in _SYSTEMS.items()
    for name in (uri, system.label, system.oid, *system.omop, *system.others)
    if name
}
_BY_OMOP_ID = {vocabulary: uri for uri, system in _SYSTEMS.items() for vocabulary in system.omop}


def resolve_system(text: str) -> str:
    """The FHIR URI for a name, OID, OMOP vocabulary id or URI. An unfamiliar URI or OID is kept."""
    text = text.strip()
    if known := _BY_KEY.get(_key(text)):
        return known
    if _OID.fullmatch(text):
        return f"urn:oid:{text}"
    if _URI.fullmatch(text):
        return text
    raise InputError(
        f"Unknown code system {text!r}. Use icd10cm, snomed, rxnorm, loinc, cpt, hcpcs, icd10pcs, icd9cm, "
        "icd10, cvx, ndc, atc, ucum, dmd, ctv3 or read2, or give the system's URI or OID."
    )


def omop_system(vocabulary_id: str) -> str:
    """The URI for any OMOP vocabulary; one that FHIR has no name for gets a URN."""
    return _BY_OMOP_ID.get(vocabulary_id) or _OMOP_PREFIX + re.sub(r"\s", "_", vocabulary_id)


def system_label(uri: str) -> str:
    """A short name for people, such as "ICD-10-CM"."""
    if uri in _SYSTEMS:
        return _SYSTEMS[uri].label
    if uri.startswith(_OMOP_PREFIX):
        return uri.removeprefix(_OMOP_PREFIX).replace("_", " ")
    return uri.removeprefix(_HL7)


def normalize_code(system: str, text: str) -> str:
    """A code as its system writes it: `e119` is `E11.9`. Text that is no such code is only trimmed."""
    text = text.strip()
    upper = text.upper()
    if system in (ICD10CM, ICD10) and (parts := _ICD10_CODE.fullmatch(upper)):
        return ".".join(filter(None, parts.groups()))
    if system == ICD9CM and (parts := _UNDOTTED_ICD9_CODE.fullmatch(upper)):
        return ".".join(parts.groups())
    if system == NDC and len(text) >= 12 and (parts := _PRINTED_NDC.fullmatch(text)):
        return parts[1].zfill(5) + parts[2].zfill(4) + parts[3].zfill(2)
    if system == CVX and text.isdigit():
        return text.zfill(2)
    return upper if system in _UPPER_CASE else text


def dotted_icd9(code: str, *, procedure: bool) -> str:
    """An ICD-9-CM code of a known volume, from its spelling in claims: 4280 is 428.0 or 42.80."""
    stem = 2 if procedure else 4 if code.startswith("E") else 3
    return f"{code[:stem]}.{code[stem:]}".rstrip(".")


def is_icd9_procedure(code: str) -> bool:
    """Procedures have two digits before the dot, and diagnoses three or four characters."""
    return len(re.split(r"[.-]", code)[0]) == 2
