import io
import json
from dataclasses import replace

import pytest
import xlsxwriter

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import File
from clinvouch.terminology import ICD10CM, LOINC, RXNORM, SNOMED, Code, CodeSet
from clinvouch.terminology.formats import (
    ReviewRow,
    ReviewSheet,
    Verdict,
    read_review,
    read_sets,
    write_review,
)
from clinvouch.terminology.systems import CTV3, ICD10

DIABETES = (Code(ICD10CM, "E11.9"), Code(ICD10CM, "E11.65"))


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for tab, rows in sheets.items():
            sheet = book.add_worksheet(tab.replace("_", " "))
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "system,code\nicd10cm,E11.9\nicd10cm,E11.65\n",
        "List\n\nCode System;Code\nICD-10-CM;e119\n;\n2.16.840.1.113883.6.90; E11.65 \nICD10CM;E11.9",
        "ICD-10-CM Code\tDescription\nE119\ta\nE1165\tb\n".encode("utf-16"),
        "id,title,code\n1,Without complications,E11.9\n2,With hyperglycemia,E11.65\n",
        "E11.9\nE11.65\n",
        "E11.9;Without complications, type 2\nE11.65;With hyperglycemia\n",
        "code,decision\nE11.9,included\nE10.9,left out\nE13.9,review\nE11.65,Yes\n",
        "code,exclude\nE11.9,\nE10.9,TRUE\nE11.65,no\n",
        [{"system": "icd10cm", "code": "e119"}, {"system": ICD10CM, "code": "E11.65"}],
        {
            "candidates": [
                {"system": ICD10CM, "code": c, "included": c != "I10"} for c in ("E11.9", "I10", "E11.65")
            ]
        },
    ],
    ids=range(10),
)
def test_a_list_is_the_same_however_it_is_written(read, content):
    assert [code_set.codes for code_set in read(content)] == [DIABETES]


@pytest.mark.parametrize(
    ("content", "option", "systems"),
    [
        ("code,term\n44054006,a\n4548-4,b\nE11.9,c\n", None, [SNOMED, LOINC, ICD10CM]),
        ("code,term\nI21,a\nI210,b\n", None, [ICD10, ICD10]),
        ("code,term\nI21,a\nI210,b\n", "icd10cm", [ICD10CM, ICD10CM]),
        ("CTV3ID,CTV3PreferredTermDesc\nH33..,Asthma\n", None, [CTV3]),
        ("code,system\n860975,\n44054006,snomed\n", "rxnorm", [RXNORM, SNOMED]),
        ("concept_code,vocabulary_id\n1,Nebraska Lexicon\n", None, ["urn:omop:vocabulary:Nebraska_Lexicon"]),
    ],
)
def test_the_system_comes_from_the_row_the_option_the_header_or_the_code(read, content, option, systems):
    assert [code.system for code in read(content, system=option)[0].codes] == systems


def test_an_inferred_system_is_announced(read, caplog):
    read("code\n44054006\n")
    assert "was read as SNOMED CT" in caplog.text


@pytest.mark.parametrize(
    ("system", "cell", "cause"),
    [
        ("snomed", "1.23457E+17", "scientific notation"),
        ("snomed", '"1,23457E+17"', "scientific notation"),
        ("snomed", "16294321000119100", "rounded"),
        ("dmd", "21711311000001108", "rounded"),
        ("snomed", "44054006.0", "decimal number"),
        ("loinc", "Sep-85", "date"),
        ("cpt", "100", "leading zeros"),
        ("icd10cm", "#NAME?", "spreadsheet error"),
        ("icd10cm", "E11.9 diabetes", "not a single"),
        ("icd10cm", "E14-E10", "not a range"),
        ("icd10cm", "E11X", "filler"),
        ("icd9cm", "3.1", "leading zeros"),
        ("icd9cm", "54", "leading zeros"),
        ("icd9cm", '"250,1"', "stored as a number"),
        ("icd9cm", "CPT4", "not a single"),
        ("rxnorm", '"860,975"', "groups of three"),
        ("ctv3", "246", "five characters"),
        ("read2", "C10%", "not a single"),
        ("icd10cm", "", "missing"),
    ],
)
def test_a_ruined_code_is_reported_by_row(read, system, cell, cause):
    with pytest.raises(InputError, match=f"row 3: .*{cause}.*; row 4: "):
        read(f"Title\ncode,display\n{cell},a\n{cell},b\n", system=system)


def test_a_workbook_number_is_trusted_only_where_nothing_can_have_been_lost(read):
    assert read(workbook(Codes=[["SNOMED"], [44054006]]))[0].codes == (Code(SNOMED, "44054006"),)
    with pytest.raises(InputError, match=r"row 3: '16294321000119100' was rounded"):
        read(workbook(Codes=[["SNOMED"], [44054006], [16294321000119104]]))
    with pytest.raises(InputError, match=r"Codes, row 3: '250.1' was stored as a number"):
        read(workbook(Codes=[["ICD9"], ["250.00"], [250.10]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("code\n860975\n", "row 2: The system of '860975' cannot be told"),
        ("code\nE11.9\nG0438\n", "row 3: The system of 'G0438' cannot be told"),
        ("code\nV58.61\n", "row 2: The system of 'V58.61' cannot be told"),
        ("code,system\nE11.9,local\n", "row 2: Unknown code system"),
        ("ICD-9 (Deyo),Enhanced ICD-9\n410.0,410.1\n", "several columns of codes .* --column"),
        ("code,description\nV30.00,Liveborn infant\n", "system of 'V30.00' cannot be told"),
        ("code\nV27.0\nV27.1\n", "may be ICD-9-CM or ICD-10-CM"),
        ("code,description\nH3310,Intrinsic asthma\n", "these codes mean something else"),
        ("code\nH3310\nH3312\n", "may be ICD-10-CM, Read or HCPCS"),
        ("code,term\nK401,Saphenous vein graft\nK402,Coronary bypass\n", "mean something else"),
        ("code\nW37.1\nW38.1\nW39.1\nW93.1\n", "ICD-10-CM lacks it"),
        ('"site";"op"\n"Hip";"W38.1"\n', "no header .* --column"),
        ('code,term\n"I10,Hypertension\n', "not valid CSV"),
        ("dmd_id,name\nNA,Local\n", "only missing values"),
        ('[{"system": "icd9cm", "code": "428.x"}]', "is a pattern"),
        ("code,decision\nE11.9,inlcude\n", "row 2: 'inlcude' is not a decision"),
        ("code,decision\nE11.9,include\ne119,exclude\n", "row 3: An earlier row decides otherwise"),
        ("code,display\n", "no codes"),
        ("patient,age\nx,1\n", "no header"),
        ('{"id": "a", "codes": []}\n{"id": "b", "members": []}\n', "line 2 is not a value set"),
        ('{"id": "a", "codes": [{"system": "icd9", "code": 250.10}]}', 'line 1: "code" must be text'),
        ('{"codes": [{"system": "snomed", "code": "1.2E+17"}]}', "line 1: .* scientific notation"),
    ],
)
def test_a_doubtful_list_names_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_table_can_hold_several_sets(read):
    named_once = "Value Set Name,code\nDiabetes,E11.9\n,E11.65\nHypertension,I10\n"
    tabs = workbook(
        Notes=[["Read me"]], Diabetes=[["code"], ["E11.9"], ["E11.65"]], Hypertension=[["code"], ["I10"]]
    )
    for content in (named_once, tabs):
        assert {s.title: s.codes for s in read(content)} == {
            "Diabetes": DIABETES,
            "Hypertension": (Code(ICD10CM, "I10"),),
        }


def test_a_vsac_workbook_is_read_from_its_expansion(read):
    details = [
        ["Value Set Name", "Diabetes"],
        ["Code System", "ICD10CM"],
        ["OID", "1.2.3.4"],
        ["Steward", "A"],
    ]
    header = ["Code", "Description", "Code System"]
    content = workbook(
        Value_Set_Info=[*details, ["Purpose: Clinical Focus", "Type 2"], header, ["E11", "", "ICD10CM"]],
        Expansion_List=[*details, header, ["E11.9", "", "ICD10CM"], ["E11.65", "", "ICD10CM"]],
    )
    scope = "(Clinical Focus: Type 2)"
    assert read(content) == [
        CodeSet(id="1.2.3.4", title="Diabetes", publisher="A", scope=scope, codes=DIABETES)
    ]


def test_svs_gives_the_details_and_the_members(read):
    (found,) = read("""<s:RetrieveMultipleValueSetsResponse xmlns:s="urn:ihe:iti:svs:2008">
        <s:DescribedValueSet ID="1.2.3.4" displayName="Diabetes" version="N/A"><s:ConceptList>
          <s:Concept code="E11.9" codeSystem="2.16.840.1.113883.6.90"/>
          <s:Concept code="E11.65" codeSystemName="ICD10CM"/>
        </s:ConceptList><s:Purpose>Type 2</s:Purpose></s:DescribedValueSet>
        </s:RetrieveMultipleValueSetsResponse>""")
    assert found == CodeSet(id="1.2.3.4", title="Diabetes", scope="Type 2", codes=DIABETES)


def test_a_folder_gives_its_sets_and_says_what_it_passed_over(tmp_path, caplog):
    folder = tmp_path / "sets"
    folder.mkdir()
    for name, text in {
        "b.csv": "icd10cm\nI10",
        "a.txt": "4548-4",
        "README.txt": "Hello",
        "c.pdf": "",
    }.items():
        (folder / name).write_text(text)
    assert [code_set.id for code_set in read_sets(folder)] == ["a", "b"]
    assert "Passed over 2 files" in caplog.text


def test_atlas_rules_need_the_vocabulary(read):
    item = {"concept": {"CONCEPT_ID": 1, "CONCEPT_CODE": "101", "VOCABULARY_ID": "SNOMED"}}
    assert read({"items": [item]})[0].codes == (Code(SNOMED, "101"),)
    with pytest.raises(NotFoundError, match="no OMOP vocabulary is installed"):
        read({"items": [item | {"includeDescendants": True}]})


def test_atlas_cohorts_and_csv_are_expanded(read, athena):
    items = [
        {"concept": {"CONCEPT_ID": 6}, "includeDescendants": True},
        {"concept": {"CONCEPT_ID": 8}, "isExcluded": True},
        {"concept": {"CONCEPT_ID": 2}, "includeMapped": True},
    ]
    cohort = {"ConceptSets": [{"id": 0, "name": "Findings", "expression": {"items": items}}]}
    exported = (
        "Concept ID,Concept Code,Vocabulary,Exclude,Descendants,Mapped\n6,106,SNOMED,false,true,false\n"
    )
    exported += "8,108,SNOMED,true,false,false\n2,102,SNOMED,false,false,true\n"
    for content in (cohort, {"expression": json.dumps(cohort)}, exported, "concept_id\n2\n6\n7\n20\n21\n"):
        assert sorted(code.code for code in read(content)[0].codes) == ["102", "106", "107", "E11.9", "E13.9"]


def test_a_review_sheet_reads_back_as_decisions_and_as_a_set(read):
    header = CodeSet(id="dm", title="=Diabetes: [all]", scope="Type 2", codes=())
    rows = [
        ReviewRow(
            Code(SNOMED, "16294321000119104", "=1+1"), Verdict.INCLUDE, 0.75, "http://a", 1200, "Agreed"
        ),
        ReviewRow(DIABETES[0], Verdict.EXCLUDE, 0.0, records=0),
        ReviewRow(DIABETES[1], Verdict.UNDECIDED),
    ]
    content = io.BytesIO()
    write_review([ReviewSheet(header, rows)], content)
    exported = ReviewSheet(header, [replace(row, exported=row.word) for row in rows])
    assert read_review(File.from_bytes("review.xlsx", content.getvalue())) == [exported]
    (found,) = read(content.getvalue())
    assert [(code.code, code.display) for code in found.codes] == [("16294321000119104", "=1+1")]
    with pytest.raises(InputError, match='"decision" columns'):
        read_review(File.from_bytes("plain.csv", b"code\nE11.9\n"))


def test_real_codes_that_look_like_patterns_are_kept(read):
    (found,) = read(f"system,code\nicd10cm,j09.x\n{ICD10CM},I20-I25\n")
    assert [code.code for code in found.codes] == ["J09.X", "I20-I25"]


@pytest.mark.parametrize("left_out", ['"Decision": "exclude"', '"included": false', '"is_excluded": true'])
def test_a_list_saved_as_json_keeps_its_decisions(left_out):
    rows = f'[{{"code": "E11.9"}}, {{"code": "E10.9", {left_out}}}]'
    (read,) = read_sets(File.from_bytes("list.json", rows.encode()), system="icd10cm")
    assert [code.code for code in read.codes] == ["E11.9"]
