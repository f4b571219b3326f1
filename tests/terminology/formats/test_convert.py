import json

import pytest

from clinvouch.terminology import ICD10CM, Code, CodeSet
from clinvouch.valuesets.library import Library

MEMBER = {"system": ICD10CM, "code": "E11.9", "display": "[bold]Type 2"}


@pytest.fixture
def listed(tmp_path):
    (path := tmp_path / "diabetes.csv").write_text("system,code,display\nicd10cm,e119,[bold]Type 2\n")
    return path


def test_the_default_is_a_table_and_json_has_one_line_a_set(cli, listed):
    assert cli("valueset", "convert", listed).out.split()[-4:] == ["ICD-10-CM", "E11.9", "[bold]Type", "2"]
    assert cli("valueset", "convert", listed, "--format", "json").json == [
        {"id": "diabetes", "title": "diabetes", "codes": [MEMBER]}
    ]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.xlsx", b"PK"),
        ("a.csv", b"\xef\xbb\xbfsystem"),
        ("valueset-db.json", b'{\n  "urn'),
        ("a.jsonl", b'{"id'),
    ],
)
def test_the_name_of_the_output_chooses_the_format(cli, listed, name, start):
    assert cli("valueset", "convert", listed, "-o", output := listed.with_name(name)).code == 0
    assert output.read_bytes().startswith(start)
    assert cli("valueset", "convert", output, "--format", "json").json[0]["codes"] == [MEMBER]


def test_a_failure_leaves_the_input_and_an_earlier_output_alone(cli, listed):
    before = listed.read_text()
    assert "also the input" in cli("valueset", "convert", listed, "-o", listed).err
    (output := listed.with_name("atlas.json")).write_text("earlier")
    assert cli("valueset", "convert", listed, "--format", "atlas", "-o", output).code == 3
    assert (listed.read_text(), output.read_text()) == (before, "earlier")


def test_the_parts_of_a_grouper_are_found_in_the_library(cli, tmp_path):
    Library().add([CodeSet(id="1.2.3.4", title="Part", codes=(Code(**MEMBER),))])
    part = {"valueSet": ["http://cts.nlm.nih.gov/fhir/ValueSet/1.2.3.4"]}
    (path := tmp_path / "a.json").write_text(
        json.dumps({"resourceType": "ValueSet", "compose": {"include": [part]}})
    )
    assert cli("valueset", "convert", path, "--format", "json").json[0]["codes"] == [MEMBER]
