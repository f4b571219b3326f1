import datetime
import json
from dataclasses import asdict

import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import ICD10CM, LOINC, RXNORM, SNOMED, diff_sets, read_sets, upgrade_sets
from clinvouch.valuesets.library import Library
from tests.terminology.downloads import code_set, codes_of, rxnorm, snomed, tabular

pytestmark = pytest.mark.usefixtures("small_icd")

ICD_2024 = {
    "E66": "Overweight and obesity",
    "E66.3": "Overweight",
    "E66.8": "Other obesity",
    "E66.9": "Obesity, unspecified",
    "I50": "Heart failure",
    "I50.1": "Left ventricular failure",
    "I50.2": "Systolic heart failure",
    "I50.7": "Soon to be deleted",
    "I50.9": "Heart failure, unspecified",
}
HEART = code_set(ICD10CM, "I50.1", "I50.2", "I50.7", "I50.9", title="Heart")


@pytest.fixture
def icd_2024(install):
    install({"2024.xml": tabular(2024, ICD_2024)})


@pytest.fixture
def saved(tmp_path):
    def save(name, *sets):
        (tmp_path / name).write_text("".join(json.dumps(asdict(one)) + "\n" for one in sets))
        return tmp_path / name

    return save


def changes(system, *codes, **options):
    (result,) = upgrade_sets([code_set(system, *codes)], **options)
    return [(c.kind, c.code.code, codes_of(c.proposed), codes_of(c.to_review)) for c in result.changes]


def test_a_release_renames_retires_and_adds(icd_2024):
    assert changes(ICD10CM, *codes_of(HEART.codes)) == [
        ("renamed", "I50.1", set(), set()),
        ("retired", "I50.7", set(), {"I50.3"}),
        ("added", "I50.3", {"I50.3"}, set()),
    ]


def test_a_split_code_proposes_its_parts_once(icd_2024):
    assert changes(ICD10CM, "E66.8") == [("split", "E66.8", {"E66.81", "E66.89"}, set())]


def test_a_new_code_is_only_for_review_where_the_set_is_selective(icd_2024):
    assert changes(ICD10CM, "I50.2") == [("added", "I50.3", set(), {"I50.3"})]
    assert changes(ICD10CM, "E66.3") == []


def test_with_one_release_only_retirements_and_splits_can_be_seen():
    assert changes(ICD10CM, "E66.8", "I50", "I50.1", "I50.7") == [
        ("split", "E66.8", {"E66.81", "E66.89"}, set()),
        ("retired", "I50.7", set(), {"I50.2", "I50.3", "I50.9"}),
    ]


def test_a_code_that_was_already_gone_or_divided_is_reported_but_is_no_change(icd_2024):
    (result,) = upgrade_sets([code_set(ICD10CM, "E66.3", "E66.7", "I50")])
    assert ([change.kind for change in result.changes], codes_of(result.stale)) == (
        ["added"],
        {"E66.7", "I50"},
    )


def test_a_sole_successor_is_proposed_and_several_are_for_review(install):
    names = {str(n): f"Concept {n}" for n in range(1, 6)}
    install(snomed(20240131, names))
    install(snomed(20250131, names, successors=[("1", "2"), ("2", "3"), ("4", "3"), ("4", "5")]))
    assert changes(SNOMED, "1", "4") == [("retired", "1", {"3"}, set()), ("retired", "4", set(), {"3", "5"})]


def test_new_drugs_are_proposed_only_of_the_kinds_that_the_set_holds(install):
    old = [(1, "SCDF", "Form", "RXNORM", "N"), (2, "SCD", "5 MG", "RXNORM", "N")]
    new = [*old, (3, "SCD", "10 MG", "RXNORM", "N"), (4, "SBD", "5 MG [Brand]", "RXNORM", "N")]
    install(rxnorm(old, [(2, "isa", 1)]), date=datetime.date(2025, 1, 6))
    install(
        rxnorm(new, [(2, "isa", 1), (3, "isa", 1), (4, "tradename_of", 2)]), date=datetime.date(2026, 1, 5)
    )
    assert changes(RXNORM, "2") == [("added", "3", {"3"}, set())]


def test_releases_can_be_chosen(icd_2024):
    assert changes(ICD10CM, "E66.8", to=["2024"]) == []
    assert changes(ICD10CM, "I50.1", since=["2026"]) == []
    with pytest.raises(NotFoundError, match="'2019'"):
        changes(ICD10CM, "I50.1", since=["2019"])
    with pytest.raises(InputError, match="Swap them"):
        changes(ICD10CM, "I50.1", since=["2026"], to=["2024"])


def test_upgrade_changes_nothing_unasked_and_has_an_exit_code(cli, icd_2024, saved, tmp_path):
    file, new = saved("heart.jsonl", HEART), tmp_path / "new.json"
    before = file.read_text()
    assert "Heart: 1 renamed, 1 retired, 1 added" in cli("valueset", "upgrade", file).out
    assert cli("valueset", "upgrade", file, "--check").code == 10
    assert "would be overwritten" in cli("valueset", "upgrade", file, "--write", file).err
    assert cli("valueset", "upgrade", file, "--write", new).code == 0
    assert codes_of(next(read_sets(new)).codes) == {"I50.1", "I50.2", "I50.3", "I50.7", "I50.9"}
    assert cli("valueset", "upgrade", new, "--check", "--since", "2026").code == 0
    cli("valueset", "upgrade", file, "--write", new, "--drop-retired")
    assert codes_of(next(read_sets(new)).codes) == {"I50.1", "I50.2", "I50.3", "I50.9"}
    assert file.read_text() == before


def test_a_system_that_cannot_be_checked_never_passes_a_check(cli, icd_2024):
    Library().add([code_set(ICD10CM, "E66.3", title="Weight"), code_set(LOINC, "1-8", title="Lab")])
    report = cli("valueset", "upgrade", "--library", "--format", "json")
    assert [(line["id"], line["unchecked"]) for line in report.json] == [("lab", [LOINC]), ("weight", [])]
    assert "No release of LOINC" in report.err
    assert cli("valueset", "upgrade", "--library", "--check").code == 3
    assert cli("valueset", "upgrade", "--library", "--check", "--system", "icd10cm").code == 0
    assert cli("valueset", "upgrade", "lab").code == 3


def test_an_empty_library_never_passes_a_check(cli):
    result = cli("valueset", "upgrade", "--library", "--check")
    assert result.code == 3
    assert "library import" in result.err


def test_diff_groups_by_category_and_places_retired_codes():
    difference = diff_sets(HEART, code_set(ICD10CM, "I50.1", "I50.2", "I50.3", "E66.81"))
    assert [
        (g.parent.display, codes_of(g.added), codes_of(g.removed), g.kept) for g in difference.groups
    ] == [
        ("Overweight and obesity", {"E66.81"}, set(), 0),
        ("Heart failure", {"I50.3"}, {"I50.7", "I50.9"}, 2),
    ]


def test_diff_groups_under_the_parent_that_gathers_most(install):
    install(snomed(20250131, dict.fromkeys("1234", "Name"), [("3", "1"), ("3", "2"), ("4", "2")]))
    placed, unplaced = diff_sets(code_set(SNOMED), code_set(SNOMED, "3", "4", "99")).groups
    assert (placed.parent.code, codes_of(placed.added)) == ("2", {"3", "4"})
    assert (unplaced.parent, codes_of(unplaced.added)) == (None, {"99"})


def test_diff_reads_any_format_and_pairs_sets_by_id(cli, saved, tmp_path):
    before = saved("before.jsonl", HEART)
    (tmp_path / "after.csv").write_text("code\ni501\ni502\ni503\ni507\ni509\n")
    shown = cli("valueset", "diff", before, tmp_path / "after.csv", "--system", "icd10cm", "--check")
    assert (shown.code, "+ I50.3  Diastolic heart failure" in shown.out) == (10, True)
    assert cli("valueset", "diff", before, before, "--check").code == 0
    after = saved("after.jsonl", code_set(ICD10CM, "E66.3", title="Weight"), HEART)
    lines = cli("valueset", "diff", before, after, "--format", "json").json
    assert [(line["after"]["id"], len(line["added"]), line["kept"]) for line in lines] == [
        ("heart", 0, 4),
        ("weight", 1, 0),
    ]
