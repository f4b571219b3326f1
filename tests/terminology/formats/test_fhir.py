import json
import tarfile

import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import LOINC, Code, CodeSet
from clinvouch.terminology.formats import read_sets

COLOURS = "http://example.org/colours"
CODE_SYSTEM = {
    "resourceType": "CodeSystem",
    "url": COLOURS,
    "content": "complete",
    "concept": [{"code": "red", "concept": [{"code": "crimson"}, {"code": "pink"}]}, {"code": "blue"}],
}


def value_set(name="a", **fields):
    return {"resourceType": "ValueSet", "id": name, "url": f"http://example.org/ValueSet/{name}", **fields}


def listing(*codes):
    return {"system": COLOURS, "concept": [{"code": code} for code in codes]}


def expansion(*codes, **fields):
    return {"contains": [{"system": COLOURS, "code": code} for code in codes], **fields}


def parts(*names):
    return {"valueSet": [f"http://example.org/ValueSet/{name}" for name in names]}


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}


def members(code_set):
    return [code.code for code in code_set.codes]


def test_xml_gives_the_details_and_the_nested_members(read):
    (found,) = read("""
        <Bundle xmlns="http://hl7.org/fhir"><entry><resource><ValueSet>
          <id value="2.16.840.1.9-20240101"/><version value="20240101"/><name value="Lipids"/>
          <publisher><extension url="reason"><valueCode value="unknown"/></extension></publisher>
          <description value="In serum."/>
          <expansion><total value="2"/><contains><abstract value="true"/><display value="Heading"/>
            <contains><system value="urn:oid:2.16.840.1.113883.6.1"/><code value="2093-3"/></contains>
            <contains><system value="http://loinc.org"/><code value="2085-9"/></contains>
          </contains></expansion>
        </ValueSet></resource></entry></Bundle>""")
    codes = Code(LOINC, "2093-3"), Code(LOINC, "2085-9")
    assert found == CodeSet(
        id="2.16.840.1.9", title="Lipids", version="20240101", scope="In serum.", codes=codes
    )


def test_pages_are_joined_in_any_order(read):
    pages = [expansion("c", offset=2, total=3), expansion("a", "b", total=3)]
    assert list(map(members, read([value_set(expansion=page) for page in pages]))) == [["a", "b", "c"]]


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ([expansion("a", total=2)], "holds 1 of 2 codes"),
        ([expansion(total=2)], "holds 0 of 2 codes"),
        ([expansion("a", total=2, offset=0)] * 2, "holds 1 of 2 codes"),
        ([expansion("b", offset=1)], "truncated"),
        ([expansion("a", total=3), expansion("c", offset=2, total=3)], "holds 2 of 3 codes"),
        ([expansion("a", total=2), expansion("b", offset=1, total=3)], "different expansions"),
        ([expansion("a", parameter=[{"name": "count", "valueInteger": 1}])], "partial"),
        (
            [expansion("a", extension=[{"url": "http://x/valueset-toocostly", "valueBoolean": True}])],
            "partial",
        ),
    ],
)
def test_part_of_an_expansion_is_an_error(read, pages, cause):
    with pytest.raises(InputError, match=cause):
        read([value_set(expansion=page, compose={"include": [listing("a")]}) for page in pages])


def test_a_package_expands_its_groupers_and_filters_from_its_own_content(tmp_path):
    reds = {"system": COLOURS, "filter": [{"property": "concept", "op": "is-a", "value": "red"}]}
    resources = {
        "ValueSet-all": value_set("all", compose={"include": [parts("reds"), parts("blues|2")]}),
        "ValueSet-reds": value_set("reds", compose={"include": [reds], "exclude": [listing("pink")]}),
        "ValueSet-blues-2": value_set("blues", version="2", expansion=expansion("blue")),
        "ValueSet-blues-3": value_set("blues", version="3", expansion=expansion("navy")),
        "CodeSystem-colours": CODE_SYSTEM,
        "package": {"name": "example", "dependencies": {}},
    }
    with tarfile.open(tmp_path / "package.tgz", "w:gz") as package:
        for name, resource in resources.items():
            (path := tmp_path / f"{name}.json").write_text(json.dumps(resource))
            package.add(path, f"package/{path.name}")
    found = [(code_set.id, sorted(members(code_set))) for code_set in read_sets(tmp_path / "package.tgz")]
    assert found == [
        ("all", ["blue", "crimson", "red"]),
        ("reds", ["crimson", "red"]),
        ("blues", ["blue"]),
        ("blues", ["navy"]),
    ]


def test_parts_may_be_contained_or_found_elsewhere(read):
    inner = value_set("inner", compose={"include": [listing("red")]})
    grouper = value_set(contained=[inner], compose={"include": [{"valueSet": ["#inner"]}, parts("b")]})
    library = {"http://example.org/ValueSet/b": CodeSet(id="b", title="B", codes=(Code(COLOURS, "blue"),))}
    assert members(*read(grouper, find_set=library.get)) == ["red", "blue"]


def test_what_is_missing_is_named_and_can_be_skipped_only_whole(read, caplog):
    snomed = {
        "system": "http://snomed.info/sct",
        "filter": [{"property": "concept", "op": "is-a", "value": "1"}],
    }
    sets = bundle(
        value_set(compose={"include": [listing("red"), snomed, parts("absent")]}, expansion={"total": 0}),
        value_set("whole", compose={"include": [listing("red")]}),
    )
    with pytest.raises(NotFoundError, match=r"SNOMED CT, which is not installed.*ValueSet/absent"):
        read(sets)
    assert [code_set.id for code_set in read(sets, skip_incomplete=True)] == ["whole"]
    assert "Left out" in caplog.text


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (value_set(compose={"include": [parts("a")]}), "includes itself"),
        (value_set(), "neither an expansion nor a definition"),
        (value_set(compose={"include": [listing()]}), "lists no concepts"),
        (value_set(expansion={"contains": [{"system": COLOURS, "display": "Red"}]}), "has no code"),
        ({"resourceType": "Patient"}, "holds no value set"),
        (CODE_SYSTEM, "holds no value set"),
    ],
)
def test_a_malformed_resource_names_its_cause(read, document, cause):
    with pytest.raises(InputError, match=cause):
        read(document)
