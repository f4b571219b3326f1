import json
import os
import shutil

import pytest

from clinvouch import Workspace
from clinvouch.files.sources import File
from clinvouch.terminology import Terminologies, import_terminology
from clinvouch.terminology.formats import read_sets
from clinvouch.terminology.systems import ICD9CM


@pytest.fixture
def read():
    """The sets in some text or bytes, or in a value written as JSON."""

    def sets(content, name="list", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        content = content.encode() if isinstance(content, str) else content
        return list(read_sets(File.from_bytes(name, content), **options))

    return sets


@pytest.fixture
def athena(tmp_path):
    """A tiny Athena download, installed. 1 is above 2 to 6, 6 is above 7 and 8, 20 and 21 map to 2."""
    folder = tmp_path / "athena"
    folder.mkdir()
    concept = "{0}\tConcept {0}\tCondition\t{1}\tFinding\t{2}\t{3}\t19700101\t20991231\t"
    below = [(1, n, 1) for n in range(2, 7)] + [(6, 7, 1), (6, 8, 1), (1, 7, 2), (1, 8, 2)]
    tables = {
        "CONCEPT": [
            "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code "
            "valid_start_date valid_end_date invalid_reason",
            *(concept.format(n, "SNOMED", "S", 100 + n) for n in range(1, 10)),
            concept.format(20, "ICD10CM", "", "E11.9"),
            concept.format(21, "ICD10CM", "", "E13.9"),
            concept.format(22, "ICD10CM", "", "E11"),
        ],
        "CONCEPT_ANCESTOR": [
            "ancestor_concept_id descendant_concept_id min_levels_of_separation max_levels_of_separation",
            *(f"{a}\t{d}\t{n}\t{n}" for a, d, n in below + [(n, n, 0) for n in range(1, 10)]),
        ],
        "CONCEPT_RELATIONSHIP": [
            "concept_id_1 concept_id_2 relationship_id valid_start_date valid_end_date invalid_reason",
            *(f"{source}\t2\tMaps to\t19700101\t20991231\t" for source in (20, 21)),
            *(f"{child}\t6\tIs a\t19700101\t20991231\t" for child in (7, 8)),
        ],
    }
    for name, (header, *rows) in tables.items():
        (folder / f"{name}.csv").write_text("\n".join([header.replace(" ", "\t"), *rows, ""]))
    import_terminology(folder)
    return folder


ICD9 = {
    "038": "Septicemia",
    "038.9": "Unspecified septicemia",
    "042": "Human immunodeficiency virus disease",
    "250": "Diabetes mellitus",
    "250.0": "Diabetes mellitus without complication",
    "250.00": "Type II diabetes, not stated as uncontrolled",
    "250.01": "Type I diabetes, not stated as uncontrolled",
    "250.10": "Type II diabetes with ketoacidosis",
    "410.1": "Anterior myocardial infarction",
    "428": "Heart failure",
    "428.0": "Congestive heart failure",
    "428.22": "Chronic systolic heart failure",
    "430": "Subarachnoid hemorrhage",
    "438.9": "Late effect of stroke",
    "440": "Atherosclerosis",
    "V22.0": "Supervision of normal first pregnancy",
    "38.9": "Puncture of vessel",
    "41.01": "Autologous bone marrow transplant",
    "42": "Operations on esophagus",
    "42.81": "Insertion of tube into esophagus",
    "84.11": "Amputation of toe",
    "84.15": "Amputation below knee",
}


@pytest.fixture(scope="session")
def bundled(tmp_path_factory):
    terminologies = Terminologies(Workspace(tmp_path_factory.mktemp("bundled")))
    terminologies.install_bundled()
    return terminologies.folder


@pytest.fixture(autouse=True)
def with_icd10cm(workspace, bundled):
    """Lists are checked against ICD-10-CM, which would otherwise be installed anew for each test."""
    shutil.copytree(bundled, workspace.folder("terminologies"), copy_function=os.link, dirs_exist_ok=True)


@pytest.fixture
def icd9(tmp_path):
    concepts = [{"code": code, "display": display} for code, display in ICD9.items()]
    resource = {"resourceType": "CodeSystem", "url": ICD9CM, "version": "32", "concept": concepts}
    (path := tmp_path / "icd9.json").write_text(json.dumps(resource | {"content": "complete"}))
    import_terminology(path)
