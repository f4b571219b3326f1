import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinvouch.errors import InputError
from clinvouch.terminology import ICD10CM, LOINC, SNOMED, Code, import_terminology
from clinvouch.terminology.formats import parse_meds_code
from clinvouch.terminology.systems import ICD9CM, ICD10PCS
from clinvouch.valuesets.usage import read_usage
from tests.terminology.downloads import snomed, write

HEART_FAILURE = Code(ICD10CM, "I50.23")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("DIAGNOSIS//ICD//10//I5023", HEART_FAILURE),
        ("ICD10CM/I50.23", HEART_FAILURE),
        ("DIAGNOSIS//ICD//9//4280", Code(ICD9CM, "428.0")),
        ("DIAGNOSIS//ICD//9//E8497", Code(ICD9CM, "E849.7")),
        ("PROCEDURE//ICD//9//4280", Code(ICD9CM, "42.80")),
        ("PROCEDURE//ICD//10//027134Z", Code(ICD10PCS, "027134Z")),
        ("LAB//LOINC//718-7//g/dL", Code(LOINC, "718-7")),
        ("SNOMED/123", Code(SNOMED, "123")),
        ("LAB//51222//g/dL", None),
        ("HCPCS//Hospital observation", None),
        ("MEDS_BIRTH", None),
    ],
)
def test_a_meds_code_gives_its_standard_code(text, code):
    assert parse_meds_code(text) == code


def test_a_meds_folder_is_counted_across_shards_spellings_and_parents(tmp_path):
    files = {
        "data/train/0": {"code": ["DIAGNOSIS//ICD//10//I5023", "LAB//1", "LAB//1", None]},
        "data/held_out/0": {"code": pa.array(["ICD10CM/I50.23", "LAB//2"]).dictionary_encode()},
        "metadata/codes": {
            "code": ["LAB//1", "LAB//2", "DIAGNOSIS//ICD//10//I5023"],
            "parent_codes": [["LOINC/718-7"] * 2, [None], ["ICD10CM/I50.23"]],
        },
    }
    for name, columns in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    usage = read_usage(tmp_path)
    assert list(map(usage.count, [HEART_FAILURE, Code(LOINC, "718-7"), Code(ICD10CM, "I50")])) == [2, 2, 2]


@pytest.mark.parametrize(
    "text",
    [
        "code,count\nI5023,1200\n",
        'System,Code,Records\nICD-10-CM,I50.23,"1,199"\nicd10cm,i5023,<11\nicd10,I50.23,5\nlocal,I50.23,5\n',
        "Usage in 2026\ncode;n\nICD10CM/I50.23;1.200\nNoDx;3\n;1203\n",
        '{"code": "I50.23", "count": 1200.0}',
    ],
)
def test_a_table_of_counts_is_the_same_however_it_is_written(tmp_path, text):
    (path := tmp_path / "counts").write_text(text)
    assert read_usage(path).count(HEART_FAILURE) == 1200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("code,count\nI10,2.5\n", "row 2: The count is not a whole number"),
        ("code,count\n1.6E+16,2\n", "row 2: The code is in scientific notation"),
        ("code\nI10\n", '"count"'),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, text, cause):
    (path := tmp_path / "counts.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_usage(path)


def test_a_folder_that_is_not_meds_names_its_cause(tmp_path):
    with pytest.raises(InputError, match="Name a MEDS folder"):
        read_usage(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "0.parquet").write_text("cut")
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read_usage(tmp_path)


def test_counts_on_real_records_match_a_direct_query(data):
    folder = data / "patients" / "mimic-iv-demo-meds"
    query = "SELECT count(*) FROM read_parquet(?) WHERE code = 'DIAGNOSIS//ICD//10//I5023'"
    with duckdb.connect() as sql:
        (expected,) = sql.execute(query, [f"{folder}/data/**/*.parquet"]).fetchone()
    assert read_usage(folder).count(HEART_FAILURE) == expected > 0


@pytest.mark.parametrize("systems", [("icd10cm", "icd9", "ICD9Proc"), ("", "", "ICD9Proc")])
def test_a_count_includes_descendants_however_claims_spell_them(tmp_path, systems):
    new, old, procedure = systems
    rows = f"{new},I5023,5\n{new},I509,7\n{new},I50,1\n{old},4280,20\n{old},42822,30\n{procedure},4280,400\n"
    (path := tmp_path / "counts.csv").write_text(f"system,code,count\n{rows}")
    usage = read_usage(path)
    assert [usage.count(Code(ICD10CM, code)) for code in ("I50", "I50.2", "I50.23")] == [13, 5, 5]
    assert [usage.count(Code(ICD9CM, code)) for code in ("428", "428.0", "42", "42.80")] == [50, 20, 400, 400]
    assert usage.own_count(Code(ICD10CM, "I50")) == 1


def test_a_record_counts_once_for_an_ancestor_that_it_reaches_twice(tmp_path):
    terms = {"1": "Top", "2": "Left", "3": "Right", "4": "Both"}
    links = [("2", "1"), ("3", "1"), ("4", "2"), ("4", "3")]
    import_terminology(write(tmp_path / "snomed", snomed(20250131, terms, links)))
    (path := tmp_path / "counts.csv").write_text("system,code,count\nsnomed,4,10\nsnomed,2,1\n")
    assert [read_usage(path).count(Code(SNOMED, code)) for code in terms] == [11, 11, 10, 10]
