"""Lists as researchers publish them: patterns, ranges, categories and headers of their own."""

import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import File
from clinvouch.terminology import import_terminology, system_label
from clinvouch.terminology.formats import ListLayout, Verdict, read_rows
from tests.terminology import open_files
from tests.terminology.downloads import zipped

I11 = ["I11", "I11.0", "I11.9"]


def members(code_set):
    return [f"{system_label(code.system)} {code.code}" for code in code_set.codes]


@pytest.fixture
def cell(read):
    """The codes that one cell stands for."""
    return lambda text, system="icd10cm": [c.code for c in read(f'code\n"{text}"\n', system=system)[0].codes]


@pytest.mark.parametrize(
    "text", ["I11.x", "I11.X", "i11.x", "I11.xx", "I11*", "I11.*", "I11%", "I11.-", "I11x"]
)
def test_a_pattern_is_the_category_and_all_below_it(cell, text):
    assert cell(text) == I11


@pytest.mark.parametrize(
    "text",
    ["I10-I11", "I10 - I11", "I10\u2013I11", "I10.x\u2013\nI11.x", "I10 to I11", "I10-11", "I10-I11.9"],
)
def test_a_range_has_both_ends_and_all_below_them(cell, text):
    assert cell(text) == ["I10", *I11]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("I10, I11.0; I11.9", ["I10", "I11.0", "I11.9"]),
        ("'I10' 'I110' and I119", ["I10", "I11.0", "I11.9"]),
        ("I42.5-7", ["I42.5", "I42.6", "I42.7"]),
        ("I11.x except I11.9", ["I11", "I11.0"]),
        ("I11.x (excluding I11.9), I10", ["I11", "I11.0", "I10"]),
        (
            "I10.x, I27.8",
            [
                "I10",
                "I27.8",
                "I27.81",
                "I27.82",
                "I27.83",
                "I27.84",
                "I27.840",
                "I27.841",
                "I27.848",
                "I27.849",
                "I27.89",
            ],
        ),
        ("I27.8", ["I27.8"]),
        ("J09.X", ["J09.X"]),
        ("J09.x", ["J09", "J09.X", "J09.X1", "J09.X2", "J09.X3", "J09.X9"]),
        ("W19.xxxA", ["W19.XXXA"]),
        ("T40.4X1A", ["T40.4X1A"]),
        ("QA0.0101", ["QA0.0101"]),
    ],
)
def test_what_a_cell_stands_for(cell, text, codes):
    assert cell(text) == codes


@pytest.mark.parametrize(
    ("text", "category", "within"),
    [
        ("C77-C80", "C7A", False),
        ("C00-C96", "C7A", True),
        ("M05-M14", "M1A", True),
        ("C45-C58", "C4A", False),
    ],
)
def test_a_lettered_category_is_in_a_range_only_where_the_tabular_list_has_it(cell, text, category, within):
    assert (category in cell(text)) == within


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("428.x", ["428", "428.0", "428.22"]),
        ("428*", ["428", "428.0", "428.22"]),
        ("250.x0", ["250.00", "250.10"]),
        ("430-438", ["430", "438.9"]),
        ("042.x\u2013044.x", ["042"]),
        ("84.1x", ["84.11", "84.15"]),
        ("428.0, 4280, 42822", ["428.0", "428.22"]),
        ("4281", ["42.81"]),
        ("4101, 8411", ["41.01", "84.11"]),
        ("4101, 25000", ["410.1", "250.00"]),
        ("428.0, 84.11", ["428.0", "84.11"]),
    ],
)
def test_icd9_keeps_diagnoses_and_procedures_apart(cell, icd9, text, codes):
    assert cell(text, "icd9cm") == codes


def test_icd9_that_may_have_lost_a_zero_is_settled_by_its_description_or_refused(read, icd9):
    with pytest.raises(InputError, match=r"row 3: '38.9' has lost its leading zeros"):
        read("icd9\n428.0\n38.9\n")
    assert read("icd9,term\n428.0,\n38.9,Puncture of a vein\n")[0].codes[1].code == "38.9"


def test_undotted_icd9_takes_its_kind_from_the_header_or_gets_a_notice(read, caplog):
    assert members(read("ICD-9 procedure code\n4280\n428\n")[0]) == ["ICD-9-CM 42.80", "ICD-9-CM 42.8"]
    assert members(read("icd9_dx\n4280\n428\n")[0]) == ["ICD-9-CM 428.0", "ICD-9-CM 428"]
    assert members(read("icd9\n4280\n")[0]) == ["ICD-9-CM 4280"]
    assert "4280 may be diagnoses or procedures" in caplog.text


def test_a_pattern_needs_a_release_and_says_when_it_matches_nothing(cell, caplog):
    with pytest.raises(NotFoundError, match=r"row 2: '428.x' needs a release .* ICD-9-CM is not installed"):
        cell("428.x", "icd9cm")
    assert cell("I10.x, I64.x") == ["I10"]
    assert "Matching no code: I64.x" in caplog.text
    with pytest.raises(InputError, match="No code matches"):
        cell("I64.x")


def test_a_table_for_the_who_s_edition_invents_no_icd10cm_code(read, caplog):
    assert members(read('ICD-10\n"I10.x, I79.2, I79.0"\n')[0]) == ["ICD-10-CM I10", "ICD-10-CM I79.0"]
    assert "Matching no code: I79.2" in caplog.text


def test_a_code_that_no_release_has_is_named_where_the_edition_is_stated(cell, caplog):
    assert cell("I10.x, I79.2, I79.0") == ["I10", "I79.2", "I79.0"]
    assert "no installed release has them: I79.2." in caplog.text


def test_a_modifier_with_an_x_is_no_pattern(cell):
    assert cell("KX", "hcpcs") == ["KX"]


def test_a_bare_category_is_pointed_out_and_can_be_taken_with_its_subdivisions(read, caplog):
    assert len(read("icd10cm\nI11\n")[0].codes) == 1
    assert "write I11* or add --subcodes" in caplog.text
    assert [code.code for code in read("icd10cm\nI11\n", layout=ListLayout(subcodes=True))[0].codes] == I11


@pytest.mark.parametrize(
    "content",
    [
        "Comorbidity,ICD-10,Enhanced ICD-9-CM,Weight\n"
        'Heart failure,I11.0,428.x,1\nStroke,"G45.0, G45.1",430,1\n',
        "Table 1\nCondition;Code type;Codes\nHeart failure;ICD-9;428.x\n;ICD-10-CM;I11.0\n"
        "Stroke;ICD-9;430\n;ICD-10-CM;G450 G451\n",
        "group,icd_version,code\nHeart failure,9,428*\nStroke,9,430\nheart failure,10,I110\n"
        "Stroke,10,G45.0-G45.1\n",
    ],
    ids=["wide", "merged cells", "long"],
)
def test_a_comorbidity_table_gives_a_set_for_each_category(read, icd9, content):
    assert {(s.id, s.title): sorted(c.code for c in s.codes) for s in read(content, "index.csv")} == {
        ("index-heart-failure", "Heart failure"): ["428", "428.0", "428.22", "I11.0"],
        ("index-stroke", "Stroke"): ["430", "G45.0", "G45.1"],
    }
    assert [len(s.codes) for s in read(content, layout=ListLayout(category="none"))] == [7]


@pytest.mark.parametrize(
    ("content", "category", "sets"),
    [
        ("icd10cm,HF,HTN,CKD\nI110,1,1,0\nI129,0,1,1\nN186,0,0,1\n", None, {"HF": 1, "HTN": 2, "CKD": 2}),
        ("icd10cm,# Comorbidities,A,B,C\nI110,2,1,1,0\nN186,1,0,0,1\n", None, {"A": 1, "B": 1, "C": 1}),
        ("icd10cm,condition\nI110,With heart failure\nI119,Without it\n", None, {"list": 2}),
        ("icd10cm,category\nI110,a\nI119,\nI10,a\n", None, {"a": 2, "list (no category)": 1}),
        ("group,icd10cm\nOutcomes,\na,I10\nb,I110\nAdapted from a paper,\n", None, {"a": 1, "b": 1}),
        ("icd10cm,tier\nI110,narrow\nI119,broad\n", "Tier", {"narrow": 1, "broad": 1}),
    ],
)
def test_what_counts_as_a_category(read, content, category, sets):
    assert {s.title: len(s.codes) for s in read(content, layout=ListLayout(category=category))} == sets


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("topic,entry,source\ndm,250.00,ICD9CM\ndm,99213,CPT4\n", ["ICD-9-CM 250.00", "CPT 99213"]),
        ("ICD-10-CM Diagnosis,Weight\nE119,100\n", ["ICD-10-CM E11.9"]),
        ("n;dx\n101;E11.9\n102;E11.65\n", ["ICD-10-CM E11.9", "ICD-10-CM E11.65"]),
        ("diag\nI500\nI501\n", ["ICD-10 I50.0", "ICD-10 I50.1"]),
        ("id,Readcode\n1,C10F.00\n2,1371.00\n", ["Read v2 C10F.00", "Read v2 1371.00"]),
        ("CPT/HCPCS\n99213\nG0438\n", ["CPT 99213", "HCPCS G0438"]),
        ("Code,Code Category,Code Type\n4280,Procedure,ICD-9-CM\n", ["ICD-9-CM 42.80"]),
        ("code,coding_system\nC10F.,Read codes v2\nE119,ICD10 codes\n", ["Read v2 C10F.", "ICD-10-CM E11.9"]),
        ("code,system\nC10F.,Read V2\n", ["Read v2 C10F."]),
        ("system,snomedctconceptid\nEndocrine,44054006\n", ["SNOMED CT 44054006"]),
        ("dmd_id,name\nNA,Local\n319773006,Aspirin\n", ["dm+d 319773006"]),
        ("ICD10\nI64\nI500\nI501\n", ["ICD-10 I64", "ICD-10 I50.0", "ICD-10 I50.1"]),
        ("ICD10\nI10X\nI110\n", ["ICD-10 I10", "ICD-10 I11.0"]),
        ("code,system\nI50.22,ICD-10\nI10,ICD-10\n", ["ICD-10-CM I50.22", "ICD-10-CM I10"]),
        ("code,system\nI50.1,ICD-10\n", ["ICD-10 I50.1"]),
        ("ICD10,SNOMED\nE11.9,44054006\n", ["ICD-10-CM E11.9", "SNOMED CT 44054006"]),
        ("code,term\nV22.0,Motorcycle driver injured\n", ["ICD-10-CM V22.0"]),
        ("code,name\nH3310,Retinoschisis\n", ["ICD-10-CM H33.10"]),
        ("I11.0, I11.9\nI10*\n", ["ICD-10-CM I11.0", "ICD-10-CM I11.9", "ICD-10-CM I10"]),
    ],
)
def test_the_column_and_the_system_are_found(read, content, expected):
    assert list(map(members, read(content))) == [expected]


def test_an_installed_release_identifies_its_codes(read, icd9):
    assert members(read("code\n428.0\nV22.0\n")[0]) == ["ICD-9-CM 428.0", "ICD-9-CM V22.0"]
    assert members(read("code,term\nV22.0,First pregnancy\n")[0]) == ["ICD-9-CM V22.0"]
    with pytest.raises(InputError, match="may be ICD-9-CM or ICD-10-CM"):
        read("code\n428.0\nV22.0\nI10\n")


@pytest.mark.parametrize("content", ["code\nI10\nI11.0\n428.0\n", "ICD-10\n428.0\n428.22\n"])
def test_icd9_is_not_guessed_from_one_stray_code_or_against_the_header(read, icd9, content):
    with pytest.raises(InputError, match=r"system of '428.0' cannot be told"):
        read(content)


def test_a_description_under_a_header_of_its_own_is_kept(read):
    assert (
        read("codelist_name,icd10cm,Full_Descr\nA,I10,Hypertension\n")[0].codes[0].display == "Hypertension"
    )


def test_the_command_line_names_the_code_columns(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("code,first,second\nX1,I10,I110\nX2,E119,\n")
    options = ("--system", "icd10cm", "--format", "json")
    (found,) = cli("valueset", "convert", "--column", "first", "--column", "second", path, *options).json
    assert [code["code"] for code in found["codes"]] == ["I10", "I11.0", "E11.9"]
    assert "no header row with 'third'" in cli("valueset", "convert", path, "--column", "third").err


def test_rows_keep_their_verdicts_and_notes_and_the_narrowest_decides():
    content = b"icd10cm,decision,notes\nI11.x,include,All\nI11.9,exclude,No failure\nI10,maybe,\n"
    (sheet,) = read_rows(File.from_bytes("a.csv", content))
    assert [(row.code.code, row.verdict, row.comment) for row in sheet.rows] == [
        ("I11", Verdict.INCLUDE, "All"),
        ("I11.0", Verdict.INCLUDE, "All"),
        ("I11.9", Verdict.EXCLUDE, "No failure"),
        ("I10", Verdict.UNDECIDED, ""),
    ]


def test_ten_bare_digits_are_the_one_ndc_that_a_release_lists_or_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="row 2: '2222214030' needs its hyphens"):
        read("ndc\n2222214030\n")
    products = [("1", "x 5 MG Oral Tablet", ["x"], "", ["22222014030"])]
    import_terminology(zipped(tmp_path / "RxNorm_full_01052026.zip", open_files.rxnorm_products(products)))
    assert [code.code for code in read("ndc\n2222214030\n")[0].codes] == ["22222014030"]
