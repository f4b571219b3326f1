"""Whatever is done to a file, reading it gives sets or an error that the user can act on."""

import csv
import gzip
import io
import json
import tarfile
import zipfile
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinvouch.errors import ClinvouchError, InputError
from clinvouch.files.sources import File
from clinvouch.terminology import RXNORM, Code, CodeSet
from clinvouch.terminology.formats import read_sets, write_sets

MEMBER = {"system": RXNORM, "code": "1", "display": "One"}
CONCEPT = {"CONCEPT_ID": 1, "CONCEPT_CODE": "1", "VOCABULARY_ID": "RxNorm"}
RULE = {"system": "urn:a", "version": "", "concept": [MEMBER], "valueSet": ["#b"]}
FILTERED = {"system": "urn:a", "filter": [{"property": "concept", "op": "is-a", "value": "1"}]}
EXPANDED = {
    "resourceType": "ValueSet",
    "id": "b",
    "identifier": [{"system": "urn:clinvouch:value-set", "value": "b"}],
    "meta": {"tag": [{"code": "x"}]},
    "expansion": {"total": 2, "offset": 0, "contains": [MEMBER | {"abstract": True, "contains": [MEMBER]}]},
}
DEFINED = {
    "resourceType": "ValueSet",
    "contained": [EXPANDED],
    "compose": {"include": [RULE], "exclude": [RULE]},
}
DOCUMENTS = [
    {"id": "a", "title": "A", "codes": [MEMBER]},
    {"candidates": [MEMBER | {"included": True}]},
    {"resourceType": "Bundle", "entry": [{"resource": EXPANDED}, {"resource": DEFINED}]},
    [
        {"resourceType": "CodeSystem", "url": "urn:a", "content": "complete", "concept": [MEMBER]},
        {"resourceType": "ValueSet", "compose": {"inactive": False, "include": [FILTERED]}},
    ],
    {"ConceptSets": [{"id": 0, "expression": {"items": [{"concept": CONCEPT, "isExcluded": False}]}}]},
    {"1.2.3.4": {"1": {"codes": [MEMBER]}, "2": [MEMBER]}},
]
XML = [
    b'<ValueSet xmlns="http://hl7.org/fhir"><id value="a"/><expansion><total value="1"/><contains>'
    b'<system value="urn:a"/><code value="1"/></contains></expansion></ValueSet>',
    b'<ValueSet xmlns="urn:ihe:iti:svs:2008" ID="1"><ConceptList><Concept code="1" codeSystem="1.2.3"/>'
    b"</ConceptList></ValueSet>",
]
STRANGE = [
    None,
    True,
    -1,
    0.5,
    2**63,
    json.loads("[" * 300 + "]" * 300),
    "\0",
    "²",
    "",
    " ",
    "x",
    "{",
    "#b",
    "9" * 5000,
    [],
    [[]],
    [None],
    ["x"],
    {},
    [{}],
    {"a": []},
]
thorough = settings(max_examples=settings().max_examples * 8)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@cache
def exported(format):
    content = io.BytesIO()
    write_sets([CodeSet(id="a", title="A", codes=(Code(**MEMBER),))], format, content)
    return content.getvalue()


def workbook_parts():
    with zipfile.ZipFile(io.BytesIO(exported("xlsx"))) as book:
        return {name: book.read(name) for name in book.namelist()}


def with_a_strange_value(document, data):
    document = json.loads(json.dumps(document))
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = data.draw(st.sampled_from(STRANGE))
    return json.dumps(document)


def spliced(content, data):
    start = data.draw(st.integers(0, len(content)))
    patch = data.draw(st.binary(max_size=3) | st.text('0123456789AZ,;"<>/\n', max_size=8).map(str.encode))
    return content[:start] + patch + content[start + data.draw(st.sampled_from([len(patch), 0, 20])) :]


def check(name, content):
    try:
        sets = list(read_sets(File.from_bytes(name, content)))
    except ClinvouchError as error:
        message = str(error)
    else:
        message = name
        assert all(code.system and code.code for code_set in sets for code in code_set.codes)
    assert name in message


def zipped(members, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method)
    return content.getvalue()


@cache
def tarred(packing):
    content, member = io.BytesIO(), tarfile.TarInfo("a.csv")
    member.size = len(exported("csv"))
    with tarfile.open(fileobj=content, mode=f"w:{packing}") as archive:
        archive.addfile(member, io.BytesIO(exported("csv")))
    return content.getvalue()


@thorough
@given(st.sampled_from(DOCUMENTS), st.data())
def test_json_with_a_strange_value(document, data):
    check("sets.json", with_a_strange_value(document, data).encode())


@cache
def sample_files():
    return {
        "sets.csv": exported("csv"),
        "sets.json": exported("fhir"),
        "sets.zip": zipped({"a.csv": exported("csv")}),
        "bzip2.zip": zipped({"a.csv": exported("csv")}, zipfile.ZIP_BZIP2),
        "nested.zip": zipped({"a.tar": tarred("")[:2048]}),
        "sets.tar": tarred("")[:2048],
        "sets.tar.xz": tarred("xz"),
        "sets.tar.bz2": tarred("bz2"),
        "utf16.csv": exported("csv").decode("utf-8-sig").encode("utf-16"),
        "atlas.csv": b"Concept Id,Concept Code,Vocabulary,Exclude,Descendants\n1,1,RxNorm,false,false\n",
        "patterns.csv": b'Group;ICD-10-CM;Weight\nA;"I11.x, I42.5-9 except I42.6";1\nB;E10.x1;2\n',
        "bare.txt": b"44054006\n718-7\n",
        "sets.csv.gz": gzip.compress(exported("csv"), mtime=0),
        "sets.xlsx": exported("xlsx"),
        "fhir.xml": XML[0],
        "svs.xml": XML[1],
    }


@thorough
@given(st.data())
def test_damaged_bytes(data):
    name = data.draw(st.sampled_from(list(sample_files())))
    check(name, spliced(sample_files()[name], data))


def test_the_undamaged_inputs_are_accepted():
    documents = [(f"{number}.json", json.dumps(each).encode()) for number, each in enumerate(DOCUMENTS)]
    for name, content in [*documents, *sample_files().items(), ("parts.xlsx", zipped(workbook_parts()))]:
        assert any(code_set.codes for code_set in read_sets(File.from_bytes(name, content))), name


@thorough
@given(
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [["Our ICD-10 list"], []], [["Table 2. Outcomes, 2013-2025"]]]),
    header=st.sampled_from(["code", "Codes", "ICD-10-CM", "icd10cm_dx", "ICD-10 diagnosis code", "dx"]),
    spelling=st.sampled_from([str, str.lower, lambda code: code.replace(".", ""), lambda code: f" {code} "]),
    order=st.permutations(range(3)),
)
def test_an_ordinary_list_is_accepted_however_it_is_saved(
    separator, quoting, line_end, encoding, title, header, spelling, order
):
    names = {
        "I50.22": "Chronic systolic heart failure",
        "I11.0": 'Hypertensive heart disease, "with" failure',
    }
    rows = [
        [header, "Description", "Weight"],
        *([spelling(code), name, "125"] for code, name in names.items()),
    ]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*title, *([row[at] for at in order] for row in rows), []])
    (found,) = read_sets(File.from_bytes("list.csv", text.getvalue().encode(encoding)))
    assert {code.code: code.display for code in found.codes} == names


@thorough
@given(st.data())
def test_a_workbook_that_is_damaged_inside(data):
    parts = workbook_parts()
    name = data.draw(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"]))
    check("sets.xlsx", zipped(parts | {name: spliced(parts[name], data)}))


@pytest.mark.parametrize(
    ("part", "was", "now"),
    [
        ("sharedStrings", b'uniqueCount="', b'uniqueCount="99999999999'),
        ("worksheets/sheet1", b'"H4"', b'"H4000000000"'),
    ],
)
def test_a_workbook_that_claims_an_impossible_size_does_not_end_the_process(part, was, now):
    parts, name = workbook_parts(), f"xl/{part}.xml"
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        list(read_sets(File.from_bytes("a.xlsx", zipped(parts | {name: parts[name].replace(was, now)}))))
