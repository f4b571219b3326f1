import pytest

from clinvouch.errors import InputError
from clinvouch.terminology import systems
from clinvouch.terminology.systems import normalize_code, omop_system, resolve_system, system_label


@pytest.mark.parametrize(
    "name",
    [
        "icd10cm",
        " ICD-10-CM ",
        "ICD10CM",
        "2.16.840.1.113883.6.90",
        "urn:oid:2.16.840.1.113883.6.90",
        "https://hl7.org/fhir/sid/icd-10-cm/",
    ],
)
def test_every_name_of_a_system_gives_one_uri(name):
    assert resolve_system(name) == "http://hl7.org/fhir/sid/icd-10-cm"


@pytest.mark.parametrize(
    ("old", "label"),
    [
        ("http://hl7.org/fhir/v3/AdministrativeGender", "AdministrativeGender"),
        ("http://www.cdc.gov/phin/resources/vocabulary/index.html", "CDCREC"),
        ("http://www.phdsc.org/standards/pdfs/SourceofPaymentTypologyVersion6FINALSeptember2015.pdf", "SOP"),
        ("https://www.cms.gov/Medicare/Coding/MedHCPCSGenInfo/index.html", "HCPCS"),
    ],
)
def test_the_uris_of_older_exports_are_known(old, label):
    assert system_label(resolve_system(old)) == label


def test_unfamiliar_uris_and_oids_are_kept():
    assert resolve_system("http://example.org/Local") == "http://example.org/Local"
    assert resolve_system("1.2.3.4") == "urn:oid:1.2.3.4"


@pytest.mark.parametrize("name", ["icd11", "", "two words: here"])
def test_an_unknown_word_lists_the_aliases(name):
    with pytest.raises(InputError, match="icd10cm, snomed, rxnorm"):
        resolve_system(name)


def test_any_omop_vocabulary_has_a_uri_and_a_label():
    assert omop_system("CPT4") == systems.CPT
    assert system_label(resolve_system(omop_system("RxNorm Extension"))) == "RxNorm Extension"


@pytest.mark.parametrize(
    ("system", "text", "code"),
    [
        (systems.ICD10CM, "e119", "E11.9"),
        (systems.ICD10CM, " E11.9 ", "E11.9"),
        (systems.ICD10CM, "I10.", "I10"),
        (systems.ICD10CM, "s72001a", "S72.001A"),
        (systems.ICD10CM, "E08-E13", "E08-E13"),
        (systems.ICD9CM, "25000", "250.00"),
        (systems.ICD9CM, "v5861", "V58.61"),
        (systems.ICD9CM, "E8490", "E849.0"),
        (systems.ICD9CM, "E849", "E849"),
        (systems.ICD9CM, "4280", "4280"),
        (systems.CVX, "3", "03"),
        (systems.UCUM, "mg/dL", "mg/dL"),
    ],
)
def test_codes_take_their_systems_spelling(system, text, code):
    assert normalize_code(system, text) == code
