import pytest

from clinvouch import terminology
from clinvouch.errors import InputError
from clinvouch.terminology import systems
from clinvouch.terminology.store import Terminologies

INDEX = """<ICD10CM.index><version>2026</version><title>ICD-10-CM INDEX TO DISEASES and INJURIES</title>
<letter><title>F</title>
  <mainTerm><title>Failure, failed</title>
    <term level="1"><title>heart<nemod>(acute)</nemod></title><code>I50.9</code>
      <term level="2"><title>systolic</title><code>I50.2-</code></term></term>
    <term level="1"><title>pump</title><see>Failure, heart</see></term>
    <term level="1"><title>nerve</title><see>condition</see></term></mainTerm>
</letter></ICD10CM.index>"""
DRUGS = """<ICD10CM.index><version>2026</version><indexHeading><head col="1">Substance</head></indexHeading>
<letter><mainTerm><title>Zorblafen</title>
<cell col="2">T39.1X1</cell><cell col="7">--</cell></mainTerm></letter>
</ICD10CM.index>"""


def entries(system):
    concepts = Terminologies().supplements()[system].concepts()
    return dict(zip(concepts["code"].to_pylist(), concepts["synonyms"].to_pylist(), strict=True))


def test_entries_keep_their_levels_and_follow_cross_references(tmp_path):
    (folder := tmp_path / "download").mkdir()
    (folder / "index.xml").write_text(INDEX)
    (folder / "drug.xml").write_text(DRUGS)
    terminology.import_terminology(folder)
    assert entries(systems.ICD10CM_INDEX) == {
        "I50.9": ["Failure, failed; heart (acute)", "Failure, failed; pump"],
        "I50.2": ["Failure, failed; heart (acute); systolic"],
    }
    assert entries(systems.ICD10CM_DRUG_TABLE) == {"T39.1X1": ["Zorblafen"]}


def test_an_index_without_its_year_is_refused(tmp_path):
    (tmp_path / "index.xml").write_text(INDEX.replace("2026", ""))
    with pytest.raises(InputError, match="does not state its year"):
        terminology.import_terminology(tmp_path / "index.xml")


def test_coding_notes_become_relations(first_run):
    release = Terminologies(first_run).release(systems.ICD10CM)
    first = {each.target for each in release.related("I50") if each.kind == "code-first"}
    assert first >= {"I11.0", "I13", "I09.81", "O00", "O04", "O07"}
    assert ("use-additional-code", "I50") in release.related("I11.0")
