import datetime
import json

import pytest

from clinvouch.errors import InputError, NotFoundError, WorkspaceError
from clinvouch.terminology import (
    ICD10CM,
    LOINC,
    RXNORM,
    SNOMED,
    Code,
    Terminologies,
    import_terminology,
    release_from_code_system,
    search_concepts,
    staging,
)
from clinvouch.terminology.importers import loading
from clinvouch.terminology.systems import ICD9CM
from tests.terminology.downloads import (
    ATHENA,
    TOY,
    code_system,
    rows,
    rrf,
    rxnorm,
    snomed,
    tabular,
    write,
    zipped,
)

pytestmark = pytest.mark.usefixtures("small_icd")

ATOMS = [
    (1, "IN", "warfarin", "RXNORM", "N"),
    (1, "IN", "WARFARIN", "VANDF", "N"),
    (2, "PSN", 'a 5" tablet', "RXNORM", "N"),
    (2, "SCD", "warfarin 5 MG Oral Tablet", "RXNORM", "N"),
    (3, "SBD", "Withdrawn", "RXNORM", "O"),
    (4, "CD", "Only in another source", "MMSL", "N"),
]


def test_rxnorm_keeps_names_status_relations_and_replacements(tmp_path):
    files = rxnorm(ATOMS, [(2, "has_ingredient", 1)]) | rxnorm(ATOMS[:1], folder="prescribe/rrf")
    files["rrf/RXNCUI.RRF"] = rrf((9, "RXNORM_04AC", "RXNORM_10AA", 1, 2))
    files["rrf/RXNATOMARCHIVE.RRF"] = rrf(("7", "", "Old tablet", *[""] * 9, 9, "RXNORM", "SCD", 2))
    (release,) = import_terminology(zipped(tmp_path / "RxNorm_full_01052026.zip", files))
    assert (release.version, release.date, release.size, release.complete) == (
        "01052026",
        "2026-01-05",
        4,
        True,
    )
    tablet, merged = release.lookup("2"), release.lookup("9")
    assert (tablet.display, tablet.kind, tablet.synonyms) == (
        "warfarin 5 MG Oral Tablet",
        "SCD",
        ('a 5" tablet',),
    )
    assert (merged.display, merged.active, release.lookup("3").active) == ("Old tablet", False, False)
    assert release.relations().to_pylist() == [
        {"source": "2", "kind": "has_ingredient", "target": "1"},
        {"source": "9", "kind": "replaced-by", "target": "2"},
    ]


def test_a_prescribable_subset_never_displaces_a_full_release(tmp_path):
    (full,) = import_terminology(zipped(tmp_path / "RxNorm_full_01062025.zip", rxnorm(ATOMS)))
    (part,) = import_terminology(zipped(tmp_path / "RxNorm_full_prescribe_01052026.zip", rxnorm(ATOMS[:1])))
    assert not part.complete
    assert Terminologies().current()[RXNORM] == full


def test_snomed_keeps_terms_hierarchy_and_successors(install):
    (release,) = install(
        snomed(20250131, {"1": "Asthma", "2": "Mild", "3": "Gone"}, [("2", "1")], [("3", "2")])
    )
    asthma = release.lookup("1")
    assert (asthma.display, asthma.kind, asthma.synonyms) == ("Asthma", "disorder", ('"Old" Asthma',))
    assert asthma.designations[0].value == "Asthma (disorder)"
    assert release.version == f"{SNOMED}/900000000000207008/version/20250131"
    assert release.children("1") == ["2"]
    assert (release.lookup("3").active, release.related("3")) == (False, [("replaced-by", "2")])


def test_snomed_history_gives_its_latest_state(install):
    files = snomed(20240131, {"1": "Asthma", "2": "Mild"}, [("2", "1")], kind="Full")
    files["sct2_Relationship_Full_INT_20240131.txt"] += rows((0, 20240731, 0, "", "2", "1", "116680003"))
    assert install(files)[0].children("1") == []


def test_snomed_deltas_are_refused(install):
    with pytest.raises(InputError, match="Delta files hold only changes"):
        install(snomed(20250131, {"1": "Asthma"}, kind="Delta"))


def test_loinc_keeps_parts_status_and_replacements(install, monkeypatch):
    monkeypatch.setattr(loading, "_BLOCK_BYTES", 8)
    (release,) = install(
        {
            "Loinc.csv": '\ufeff"LOINC_NUM","STATUS","CLASS","LONG_COMMON_NAME",VersionLastChanged\n'
            '"1-8","ACTIVE","CHEM","Sodium,\n""serum""","2.9"\n"2-6","DEPRECATED","CHEM","Old","2.77"\n',
            "MapTo.csv": "LOINC,MAP_TO\n2-6,1-8\n",
            "ComponentHierarchyBySystem.csv": "IMMEDIATE_PARENT,CODE,CODE_TEXT\n,LP1-1,Na\nLP1-1,1-8,Na\n",
        }
    )
    assert (release.version, release.lookup("1-8").display) == ("2.77", 'Sodium,\n"serum"')
    assert (release.parents("1-8"), release.lookup("LP1-1").billable) == (["LP1-1"], False)
    assert (release.lookup("2-6").active, release.related("2-6")) == (False, [("replaced-by", "1-8")])


def test_athena_gives_a_release_for_each_system_and_keeps_mappings(install):
    releases = {release.system: release for release in install(ATHENA)}
    assert releases.keys() == {SNOMED, ICD9CM, RXNORM}
    assert releases[SNOMED].lookup("100").display == '"Concept" 1, 5" long'
    assert releases[SNOMED].descendants("100") == ["200", "300"]
    assert releases[SNOMED].related("400") == [("replaced-by", "300")]
    assert releases[ICD9CM].parents("25000") == ["250.0"]
    assert [releases[ICD9CM].lookup(code).billable for code in ("250", "250.00")] == [False, True]
    assert (releases[RXNORM].lookup("12").kind, releases[RXNORM].related("12")) == (
        "SCDC",
        [("has_ingredient", "11")],
    )
    omop, diabetes = Terminologies().omop(), Code(ICD9CM, "250.00")
    assert omop.mappings([diabetes]) == [(diabetes, "Maps to", Code(SNOMED, "300"))]
    assert omop.concepts_for([diabetes, Code(LOINC, "1-8")]) == {diabetes: omop.concepts([7, 99])[7]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"CONCEPT_RELATIONSHIP.csv": ATHENA["CONCEPT_RELATIONSHIP.csv"][:-8]}, "cut short"),
        ({"CONCEPT.csv": ATHENA["CONCEPT.csv"].replace("\n7\t", "\nseven\t")}, "was edited"),
        (
            {"CONCEPT.csv": ATHENA["CONCEPT.csv"].replace("concept_code", "code")},
            "lacks the column concept_code",
        ),
        ({"CONCEPT.csv": ""}, "lacks the column"),
        ({"later.json": json.dumps(code_system({"a": []}, count=2))}, "holds 1 of its 2 concepts"),
    ],
)
def test_a_damaged_download_installs_nothing(install, change, message):
    with pytest.raises(InputError, match=message):
        install(ATHENA | change)
    assert (Terminologies().releases(), Terminologies().find_omop()) == ([], None)


def test_a_code_system_keeps_what_a_terminology_server_needs():
    release = release_from_code_system(
        {
            "url": TOY,
            "caseSensitive": False,
            "property": [{"code": "group", "uri": "http://hl7.org/fhir/concept-properties#notSelectable"}],
            "concept": [
                {
                    "code": "Top",
                    "definition": "Holds the rest",
                    "designation": [{"language": "de", "value": "Oben"}],
                    "property": [
                        {"code": "group", "valueBoolean": True},
                        {"code": "rank", "valueInteger": 3},
                    ],
                    "concept": [{"code": "old", "property": [{"code": "status", "valueCode": "retired"}]}],
                }
            ],
        }
    )
    top = release.lookup("TOP")
    assert (top.code, top.display, top.definition, top.billable) == ("Top", "Top", "Holds the rest", False)
    assert top.designations == (("Oben", "de", "", ""),)
    assert top.properties == (("group", "true", "boolean"), ("rank", "3", "integer"))
    assert (release.children("top"), release.lookup("old").active) == (["old"], False)


def test_code_systems_are_found_in_bundles_and_in_xml(install):
    stub = {"resourceType": "CodeSystem", "url": SNOMED, "content": "not-present"}
    bundle = {"resourceType": "Bundle", "entry": [{"resource": code_system({"a": []})}, {"resource": stub}]}
    xml = (
        '<CodeSystem xmlns="http://hl7.org/fhir"><url value="urn:x:y"/><caseSensitive value="false"/>'
        '<concept><code value="b"/></concept></CodeSystem>'
    )
    first, second = install({"bundle.json": json.dumps(bundle), "other.xml": xml, "notes.json": "{broken"})
    assert (first.system, "A" in first, second.system, "B" in second) == (TOY, False, "urn:x:y", True)


def test_a_code_defined_twice_is_refused():
    with pytest.raises(InputError, match="'a' twice"):
        release_from_code_system({"url": TOY, "concept": [{"code": "a"}, {"code": "a"}]})


def test_releases_stand_side_by_side_and_the_newest_is_current(install):
    install({"icd10cm-tabular-April-2027.xml": tabular(2027, {"A02": "April"})})
    install({"a.xml": tabular(2027, {"A01": "October"}), "b.xml": tabular(2019, {"A00": "Old"})})
    terminologies = Terminologies()
    assert "A02" in terminologies.current()[ICD10CM]
    assert "A00" in terminologies.release("icd10cm", "2019")
    assert "A01" in terminologies.release("icd10cm", "2026-10-01")
    with pytest.raises(NotFoundError, match=r"ICD-10-CM 2020 is not installed \(installed: 2019, 2026, 2027"):
        terminologies.release("icd10cm", "2020")


def test_a_date_orders_releases_that_state_none(install):
    (new,) = install(rxnorm(ATOMS), date=datetime.date(2026, 1, 5))
    install(rxnorm(ATOMS[:1]), date=datetime.date(2025, 1, 6))
    assert (Terminologies().release("rxnorm"), new.version) == (new, "2026-01-05")


def test_import_list_search_and_remove(cli, tmp_path):
    download = zipped(tmp_path / "vocabulary.zip", ATHENA)
    first = cli("terminology", "import", download, "--format", "json").json
    again = cli("terminology", "import", download, "--format", "json")
    assert (again.json, "already installed" in again.err) == (first, True)
    assert cli("terminology", "list").out.count("current") == 4
    found = cli("terminology", "search", "concept 4", "--system", "snomed", "--format", "json").json
    assert [(concept["code"], concept["active"]) for concept in found] == [("400", False)]
    assert "Nothing matches" in cli("terminology", "search", "pizza").err
    assert cli("terminology", "remove", "vocabulary.zip").code == 0
    assert (Terminologies().current().keys(), Terminologies().find_omop()) == ({ICD10CM}, None)
    assert "cannot be removed" in cli("terminology", "remove", "tabular.xml").err


def test_other_files_are_refused_with_what_was_expected(cli, tmp_path):
    outcome = cli("terminology", "import", write(tmp_path / "in", {"codes.csv": "code\nI10\n"}))
    assert (outcome.code, "holds no terminology" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("path", "system", "code", "display"),
    [
        ("rxnorm", RXNORM, "44", "mesna"),
        ("loinc", LOINC, "10013-1", "R' wave amplitude in lead I"),
        ("snomed_rf2/mini_20140731", SNOMED, "404684003", "Clinical finding"),
        ("snomed_rf2", SNOMED, "138875005", "SNOMED CT Concept"),
        ("omop", SNOMED, "15777000", "Prediabetes"),
    ],
)
def test_real_excerpts_import(data, path, system, code, display):
    import_terminology(data / "terminology" / path)
    assert Terminologies().release(system).lookup(code).display == display


def test_a_release_of_many_batches_answers_like_a_small_one(install, monkeypatch):
    monkeypatch.setattr(staging, "_BATCH_ROWS", 2048)
    names = {str(n): f"Name {n}" for n in range(1000, 6000)}
    (release,) = install(snomed(20250131, names, [(code, "1000") for code in names]))
    assert release.concepts()["code"].num_chunks > 1
    assert (release.related("5999"), len(release.descendants("1000"))) == ([("is-a", "1000")], 4999)
    assert [concept.code for concept in search_concepts("old 5999")] == ["5999"]


def test_a_folder_may_hold_several_downloads_packed_or_not(tmp_path):
    folder = write(tmp_path / "in", ATHENA)
    zipped(folder / "athena.zip", ATHENA)
    zipped(folder / "RxNorm_full_01062025.zip", rxnorm(ATOMS))
    zipped(folder / "RxNorm_full_01052026.zip", rxnorm(ATOMS[:1]))
    versions = [release.version for release in import_terminology(folder) if release.system == RXNORM]
    assert versions == ["2020-01-01", "01062025", "01052026"]


def test_a_damaged_release_says_how_to_repair_it(install):
    (release,) = install(rxnorm(ATOMS))
    (release.storage / "concepts.arrows").write_bytes(b"")
    with pytest.raises(WorkspaceError, match="RxNorm is damaged"):
        release.lookup("1")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Loinc.csv": "LOINC_NUM,LONG_COMMON_NAME\nSep-85,HDL\n"}, "'Sep-85' in place of a code"),
        (snomed(20250131, {"9E+17": "Rounded"}), "in place of a code"),
        ({"a.json": json.dumps(code_system({"a": []}, date="1/31/2024"))}, "YYYY-MM-DD"),
        (
            {"a.json": json.dumps(code_system({"a": []}, meta=json.loads("[" * 300 + "]" * 300)))},
            "too deeply",
        ),
    ],
)
def test_a_download_that_would_be_misread_is_refused(install, files, message):
    with pytest.raises(InputError, match=message):
        install(files)
