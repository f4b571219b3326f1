"""The open vocabularies, read as their publishers lay them out."""

import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import Terminologies, import_terminology, normalize_code
from clinvouch.terminology.systems import DIAGNOSIS_GEMS, NDC
from tests.terminology import open_files
from tests.terminology.downloads import athena, rxnorm, snomed, tabular

ICD9 = open_files.icd9cm(
    {"428.0": "Congestive heart failure", "428.20": "Systolic heart failure, unspecified"},
    {"42.80": "Repair of esophagus", "84.11": "Amputation of toe"},
)
ICD9_TABULAR = open_files.icd9cm_tabular(
    "7.  DISEASES OF THE CIRCULATORY SYSTEM (390-459)",
    "OTHER FORMS OF HEART DISEASE (420-429)",
    "428\tHeart failure",
    "Excludes:\trheumatic (398.91)",
    "428.0\tCongestive heart failure",
    "Cardiac:",
    "dropsy",
    "Use additional code for its cause",
    "428.2\tSystolic",
)
PCS = {
    "0Y6": "Anatomical Regions, Lower Extremities, Detachment",
    "0Y6H0Z1": "Detachment at Right Lower Leg, High, Open Approach",
    "0Y6H0Z3": "Detachment at Right Lower Leg, Low, Open Approach",
}
PRODUCT = (
    "0597-0152-30",
    "Jardiance",
    "EMPAGLIFLOZIN",
    "TABLET",
    "ORAL",
    "A, B [CS],C [EPC]",
    "20140801",
    "",
)


def facts(concept):
    return [(item.code, item.value) for item in concept.properties]


def test_an_order_file_gives_a_year_with_what_changed_in_it(install):
    codes = {"N18": "Chronic kidney disease", "N18.3": "Stage 3", "N18.30": "Stage 3, unspecified"}
    (icd,) = install(open_files.order_file(codes, 2021, added=["N18.30"], deleted=["N18.3", "N19.1"]))
    assert (icd.version, icd.date, icd.ancestors("n1830")) == ("2021", "2020-10-01", ["N18.3", "N18"])
    assert (icd.lookup("N18.3").billable, facts(icd.lookup("N18.3"))) == (False, [("deleted", "2021")])
    assert not icd.lookup("N19.1").active
    assert Terminologies().release("icd10cm").version == "2026"


def test_a_newer_order_file_keeps_the_chapters_but_yields_to_its_own_tabular_list(install):
    (full,) = install({"tabular.xml": tabular(2027, {"I50": "Heart failure"})})
    (order,) = install(open_files.order_file({"I50": "Heart failure", "I5B": "A new category"}, 2027))
    assert order.ancestors("I50") == order.ancestors("I5B") == ["A00-Z99", "chapter-1"]
    assert Terminologies().release("icd10cm") == full


def test_icd10pcs_has_a_level_for_each_of_its_first_axes(install):
    (pcs,) = install(open_files.order_file(PCS, 2026, "pcs"))
    assert [pcs.lookup(code).display for code in pcs.ancestors("0y6h0z1")] == [
        "Detachment at Right Lower Leg",
        "Anatomical Regions, Lower Extremities, Detachment",
        "Anatomical Regions, Lower Extremities",
        "Medical and Surgical",
    ]
    assert facts(pcs.lookup("0Y6H0Z1")) == [("operation", "Detachment"), ("approach", "Open")]


@pytest.mark.parametrize("downloads", [[ICD9, ICD9_TABULAR], [ICD9_TABULAR, ICD9], [ICD9 | ICD9_TABULAR]])
def test_icd9cm_joins_its_tabular_list_in_any_order_and_keeps_procedures_apart(install, downloads):
    for files in [*downloads, *downloads]:
        install(files)
    icd = Terminologies().release("icd9cm")
    assert icd.ancestors("428.20") == ["428.2", "428", "420-429", "390-459"]
    assert icd.ancestors("42.80") == ["42.8", "42", "42-54"]
    assert (icd.lookup("428.0").kind, icd.lookup("42.80").kind) == ("diagnosis", "procedure")
    assert icd.lookup("428.0").synonyms == ("Cardiac dropsy",)
    assert icd.lookup("428").excludes == ("rheumatic (398.91)",)
    assert icd.lookup("428.2").display == "Heart failure: Systolic"


def test_the_gems_are_a_supplement_with_both_directions(install):
    install(open_files.gems([("428.0", "I50.9", "10000")], [("I50.1", "428.1", "00000")]))
    gems = Terminologies().supplements()[DIAGNOSIS_GEMS]
    assert gems.related("9:428.0") == [("approximate", "10:I50.9")]
    assert gems.related("10:I50.1") == [("exact", "9:428.1")]
    assert gems not in Terminologies().releases()


def test_hcpcs_joins_long_descriptions_and_keeps_dates(install):
    long = f"{'Blood glucose strips':79} per 50"
    (hcpcs,) = install(
        open_files.hcpcs([("A4253", long, "19860101", ""), ("C9744", "Scan", "20161001", "20181231")])
    )
    assert (hcpcs.date, hcpcs.lookup("a4253").display) == ("2026-10-01", "Blood glucose strips per 50")
    assert not hcpcs.lookup("C9744").active
    assert facts(hcpcs.lookup("C9744")) == [("valid-from", "2016-10-01"), ("valid-to", "2018-12-31")]


def test_a_vaccine_that_is_no_longer_given_keeps_a_usable_code(install):
    (cvx,) = install({"cvx.txt": open_files.CVX})
    assert (cvx.date, cvx.lookup("1").code, cvx.lookup("1").active) == ("2026-06-02", "01", True)
    assert cvx.lookup("03").synonyms == ("measles, mumps and rubella virus vaccine",)


def test_the_ndc_directory_is_windows_1252_and_has_packages_under_products(tmp_path, small_icd):
    for name, text in open_files.ndc_directory([PRODUCT]).items():
        (tmp_path / name).write_bytes(text.replace("Jardiance", "Jardiance\u2122").encode("cp1252"))
    import_terminology(tmp_path)
    ndc = Terminologies().ndc_directory()
    package = ndc.lookup("0597-0152-30")
    assert package.code == "00597015230"
    assert package.display == "Jardiance\u2122 (empagliflozin) 5 mg tablet; 30 in 1 BOTTLE"
    assert facts(package) == [("printed", "0597-0152-30"), ("valid-from", "2014-08-01")]
    product = ndc.lookup(ndc.parents(package.code)[0])
    assert [value for name, value in facts(product) if name == "class"] == ["A, B [CS]", "C [EPC]"]


@pytest.mark.parametrize("printed", ["1234-0678-09", "01234-678-09", "01234-0678-9", "01234-0678-09"])
def test_every_printed_ndc_has_one_spelling(printed):
    assert normalize_code(NDC, printed) == "01234067809"


@pytest.mark.parametrize(
    "files",
    [
        open_files.order_file({"I50": "Heart failure", "I51": "Other"}, 2020),
        open_files.order_file(PCS, 2026, "pcs"),
        ICD9,
        ICD9_TABULAR,
        open_files.gems([("428.0", "I50.9", "10000")] * 3, [("I50.1", "428.1", "00000")] * 3),
        open_files.hcpcs([("A4253", "Strips", "19860101", "")]),
        {"cvx.txt": open_files.CVX},
        open_files.ndc_directory([PRODUCT]),
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_file_that_is_cut_short_installs_nothing(install, files):
    name = next(iter(files))
    with pytest.raises(InputError, match=r"cut short.*(again|as it came)"):
        install(files | {name: files[name][: len(files[name]) * (8 if "product" in name else 5) // 10]})
    assert Terminologies().installed() == []


def test_rxnorm_keeps_its_ndcs(install):
    (drugs,) = install(open_files.rxnorm_products([("1", "x 5 MG Oral Tablet", ["x"], "", ["00597015230"])]))
    assert facts(drugs.lookup("1")) == [("TTY", "SCD"), ("NDC", "00597015230")]


def test_neither_a_weekly_update_nor_the_subset_displaces_the_full_rxnorm(install):
    def drugs(readme):
        return rxnorm([("1", "IN", readme, "RXNORM", "N")]) | {f"Readme_{readme}.txt": ""}

    (full,) = install(drugs("Full_01052026"))
    with pytest.raises(InputError, match="weekly update"):
        install(drugs("Weekly_01072026"))
    (subset,) = install(drugs("Full_Prescribe_02022026"))
    assert not subset.complete
    assert Terminologies().release("rxnorm") == full


def test_athena_s_brands_and_loinc_parts_are_as_in_their_own_releases(install):
    concepts = [
        (1, "RxNorm", "10", "Ingredient", ""),
        (2, "RxNorm", "20", "Brand Name", ""),
        (3, "RxNorm", "30", "Branded Drug", ""),
        (4, "LOINC", "LP16413-4", "LOINC Component", ""),
        (5, "LOINC", "4548-4", "Lab Test", ""),
    ]
    links = [(1, "Has brand name", 2), (2, "Brand name of", 1), (3, "Has brand name", 2)]
    loinc, drugs = install(athena(concepts, links))
    assert [drugs.related(code) for code in ("10", "20", "30")] == [
        [("has_tradename", "20")],
        [("tradename_of", "10")],
        [("has_ingredient", "20")],
    ]
    assert (loinc.lookup("LP16413-4").billable, loinc.lookup("4548-4").billable) == (False, True)


def test_any_national_edition_of_snomed_ct_is_named_by_its_own_module(install):
    files = snomed("20250930", {"100": "Thing"})
    concepts = files.pop("sct2_Concept_Snapshot_INT_20250930.txt")
    files["sct2_Concept_Snapshot_NL1000146_20250930.txt"] = f"{concepts}7\t20250930\t1\t11000146104\r\n"
    assert install(files)[0].version == "http://snomed.info/sct/11000146104/version/20250930"


def test_a_missing_system_names_the_command_that_gets_it(small_icd):
    with pytest.raises(NotFoundError, match="terminology fetch icd10pcs`"):
        Terminologies().release("icd10pcs")
    with pytest.raises(NotFoundError, match="terminology fetch icd10cm-years`"):
        Terminologies().release("icd10cm", "2019")
