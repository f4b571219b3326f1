"""Unmodified files from VSAC, HL7, OHDSI, OpenSAFELY and PEDSnet."""

import json
import re

import pytest

from clinvouch.errors import ClinvouchError
from clinvouch.terminology.formats import read_sets

SIZES = {
    "atlas_concept_set_duplicates.json": [1],
    "fhir_bundle.json": [162, 3, 1, 20, 80, 10, 16, 2, 1, 3, 3, 2, 16, 3, 6, 2, 2],
    "fhir_expansion_nested.xml": [8],
    "fhir_extensional.xml": [4],
    "fhir_extensional_expanded.json": [5],
    "fhir_grouper.json": [14],
    "fhir_grouper_member_1.json": [8],
    "fhir_grouper_member_2.json": [6],
    "fhir_intensional_icd10cm_expanded.json": [17],
    "fhir_intensional_snomed_expanded.json": [28],
    "fhir_paged_all_pages.json": [26],
    "fhir_stu3_vsac.xml": [1],
    "omop_codeset_pedsnet.csv": [18],
    "opencodelists_ctv3.csv": [194],
    "opencodelists_icd10.csv": [21],
    "opencodelists_snomed.csv": [69],
    "valueset-db.json": [3, 2, 1],
    "vsac_export_left.xlsx": [1],
    "vsac_export_right.xlsx": [1],
    "vsac_svs_multiple.xml": [4],
    "vsac_svs_office_visit.xml": [16],
    "vsac_svs_single.xml": [26],
}
REFUSALS = {
    "atlas_cohort_with_exclusions.json": "no OMOP vocabulary is installed",
    "atlas_concept_set.json": "no OMOP vocabulary is installed",
    "fhir_compose_filter.xml": "needs SNOMED CT",
    "fhir_compose_only_filters.json": "needs SNOMED CT",
    "fhir_filter_and_exclude.xml": "needs LOINC",
    "fhir_paged_first_1000_of_2821.json": "holds 1000 of 2821 codes",
    # A third of this published list has been through floating point, and fails SNOMED CT's check digit.
    "opencodelists_dmd_ids_only.csv": "row .* was rounded",
}


@pytest.fixture
def samples(data):
    return data / "valuesets" / "formats"


def test_every_sample_has_an_expectation(samples):
    assert {path.name for path in samples.iterdir()} == SIZES.keys() | REFUSALS.keys()


@pytest.mark.parametrize("name", SIZES)
def test_a_sample_has_the_right_members(samples, name):
    sets = list(read_sets(samples / name))
    assert [len(code_set.codes) for code_set in sets] == SIZES[name]
    if not name.endswith(".xlsx"):
        words = set(re.findall(r"[\w-]+", (samples / name).read_text(encoding="utf-8").replace(".", "")))
        assert {code.code.replace(".", "") for code_set in sets for code in code_set.codes} <= words


@pytest.mark.parametrize("name", REFUSALS)
def test_a_sample_is_refused_for_the_right_reason(samples, name):
    with pytest.raises(ClinvouchError, match=REFUSALS[name]):
        list(read_sets(samples / name))


def test_a_grouper_expands_from_its_parts_to_what_vsac_gives(samples, tmp_path):
    grouper = json.loads((samples / "fhir_grouper.json").read_bytes())
    published = {entry["code"] for entry in grouper.pop("expansion")["contains"]}
    (path := tmp_path / "grouper.json").write_text(json.dumps(grouper))
    found = next(read_sets(path, *samples.glob("fhir_grouper_member_*")))
    assert {code.code for code in found.codes} == published


def test_two_formats_of_one_set_agree(samples):
    svs, fhir = read_sets(samples / "vsac_svs_single.xml", samples / "fhir_paged_all_pages.json")
    assert (svs.id, svs.version, set(svs.codes)) == (fhir.id, fhir.version, set(fhir.codes))
