import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clinvouch import Workspace
from clinvouch.errors import NotFoundError
from clinvouch.terminology import ICD10CM, Terminologies, search_concepts, staging, store


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("bundled"))


@pytest.fixture(scope="module")
def icd(home):
    return Terminologies(home).current()[ICD10CM]


def test_the_codes_are_exactly_the_official_list(icd):
    (listing,) = store.bundled_tabular().parent.glob("code-list*.txt")
    official = {code for code in listing.read_text().split() if "-" not in code and not code.isdigit()}
    codes, kinds = (icd.concepts()[name].to_pylist() for name in ("code", "kind"))
    real = {code for code, kind in zip(codes, kinds, strict=True) if kind not in ("chapter", "block")}
    assert {code.replace(".", "") for code in real} == official
    assert codes == sorted(set(codes))


def test_seventh_characters_follow_the_tabular(icd):
    assert icd.lookup("s72001a").display.endswith("right femur, initial encounter for closed fracture")
    assert [icd.lookup(code).billable for code in ("T07", "T07.XXXA", "I10", "I50")] == [
        False,
        True,
        True,
        False,
    ]
    assert icd.children("S06.1X7") == ["S06.1X7A"]


def test_notes_are_kept(icd):
    assert "high blood pressure" in icd.lookup("I10").synonyms
    assert "cardiac arrest (I46.-)" in icd.lookup("I50").excludes


def test_blocks_nest_and_never_collide_with_codes(icd):
    assert icd.ancestors("C50.01") == ["C50.0", "C50", "C50-C50", "C00-C75", "C00-C96", "chapter-2"]
    assert icd.lookup("B20").billable
    assert icd.lookup("B20-B20").is_heading


def test_hierarchy_queries_agree_across_threads_and_processes(icd):
    with ThreadPoolExecutor(4) as pool:
        copy = pickle.loads(pickle.dumps(icd))
        assert (
            list(pool.map(copy.descendants, ["I50.2"] * 8)) == [["I50.20", "I50.21", "I50.22", "I50.23"]] * 8
        )
    assert icd.subsumes("I50", "i5021")
    assert not icd.subsumes("I50.21", "I50")
    with pytest.raises(NotFoundError, match=r"ICD-10-CM .* has no code 'I50.99'"):
        icd.parents("I50.99")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("e119", "E11.9"),
        ("heart failure", "I50"),
        ("sjogren syndrome", "M35.0"),
        ("Sjögren syndrome", "M35.0"),
        ("FAIL chron diast", "I50.32"),
        ("high blood pressure", "I10"),
    ],
)
def test_search_puts_the_obvious_answer_first(home, text, first):
    assert search_concepts(text, workspace=home)[0].code == first


def test_listing_loads_no_heavy_library(home, icd):
    script = (
        "import sys; from clinvouch import Workspace; from clinvouch.terminology import Terminologies;"
        "Terminologies(Workspace(sys.argv[1])).current();"
        "print({'pyarrow', 'duckdb', 'lxml', 'numpy', 'simple_icd_10_cm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, home.root], text=True).strip() == "set()"


def test_an_interrupted_first_use_is_simply_done_again(small_icd, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(staging, "_link_batches", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Terminologies().current()
    assert Terminologies().releases() == []
    assert "I50.9" in Terminologies().release("icd10cm")
