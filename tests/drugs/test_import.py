import json
import zipfile

import pytest

from clinvouch import drugs
from clinvouch.drugs.passages import cut
from clinvouch.errors import InputError
from clinvouch.files import limits
from tests.drugs.labels import DOLMEX, SPL, VELTRA, label, store


def passage(document, words):
    return next(p for p in cut(drugs.read_document(document)) if words in p.reading)


def test_the_newest_version_wins_in_any_order():
    old, new = (label("tarnuxen", version=v, dosage_and_administration=f"Take {v} mg.") for v in (9, 10))
    assert (store(old).added, store(new).updated, store(old, new).unchanged) == (1, 1, 2)
    assert "Take 10 mg." in drugs.read_document("tarnuxen-id").text
    assert len(drugs.list_documents()) == 1


def test_a_list_item_keeps_its_lead_in_and_a_sentence_its_heading():
    store(VELTRA)
    assert passage("veltra-id", "Porphyria").lead_in == "VELTRA is contraindicated in patients with"
    assert passage("veltra-id", "Take VELTRA with food").heading == "Recommended Dosage"
    assert passage("veltra-id", "Breastfeeding is not").topic == "lactation"


def test_a_flattened_table_gets_its_headers_back():
    table = (
        "<table><thead><tr><th>Use</th><th>Weight</th><th>Dose</th></tr></thead><tbody>"
        '<tr><td rowspan="2">Gout</td><td>&lt; 50 kg</td><td>5 mg</td></tr>'
        "<tr><td>≥ 50 kg</td><td>10 mg</td></tr>"
        "</tbody></table>"
    )
    flat = "Use Weight Dose Gout < 50 kg 5 mg ≥ 50 kg 10 mg"
    store(label("tarnuxen", dosage_and_administration=flat, dosage_and_administration_table=table))
    row = passage("tarnuxen-id", "10 mg")
    assert (row.reading, row.evidence().quote) == ("Use: Gout; Weight: ≥ 50 kg; Dose: 10 mg", "≥ 50 kg 10 mg")


def test_a_label_with_no_openfda_block_is_named_from_its_listing():
    record = DOLMEX | {"spl_product_data_elements": ["Dolmex tarnuxen sodium TARNUXEN SODIUM TARNUXEN TALC"]}
    record["description"] = ["Each tablet contains tarnuxen sodium."]
    del record["openfda"]
    store(record)
    assert drugs.list_documents()[0].title == "Dolmex (tarnuxen sodium)"


def test_a_bulk_file_is_streamed_and_a_cut_one_keeps_its_whole_records(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1000)
    bulk = json.dumps({"meta": {}, "results": [VELTRA, DOLMEX]}, indent=2)
    for name, text, added, skipped in (("cut.zip", bulk[:-60], 1, 1), ("whole.zip", bulk, 1, 0)):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("drug-label.json", text)
        imported = drugs.import_documents(tmp_path / name)
        assert (imported.added, len(imported.skipped)) == (added, skipped)


def test_spl_in_a_zip_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as inner:
        inner.writestr("label.xml", SPL)
        inner.writestr("carton.jpg", b"\xff\xd8")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as outer:
        outer.write(tmp_path / "one.zip", "one.zip")
    assert drugs.import_documents(tmp_path / "all.zip") == drugs.Imported(1, 0, 0, ())
    (entry,) = drugs.list_documents()
    assert (entry.title, entry.version, entry.date) == (
        "Brelox (breloxan), oral, extended-release",
        3,
        "2020-05-04",
    )
    assert passage(entry.id, "asthma").lead_in == "Brelox is contraindicated in"
    assert passage(entry.id, "5 mg").reading == "Group: Adults; Dose: 5 mg"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "index.xml",
            SPL.replace("HUMAN PRESCRIPTION DRUG LABEL", "Indexing - Pharmacologic Class"),
            "not a human drug label",
        ),
        ("entity.xml", '<!DOCTYPE document [<!ENTITY x "boom">]>' + SPL.replace("asthma", "&x;"), "entities"),
        ("page.xml", "<html/>", "neither an SPL label nor PubMed"),
        ("other.json", '{"name": "x"}', "not an openFDA drug label"),
        ("bare.json", json.dumps(label("tarnuxen")), "none of the sections"),
        ("nameless.json", '{"set_id": "a", "warnings": ["Careful."]}', "which drug"),
        ("cut.json", '{"set_id": ', "not valid JSON"),
        ("empty.md", " ", "empty"),
        ("scan.pdf", "%PDF", "not JSON, XML"),
    ],
)
def test_what_is_no_evidence_is_refused_alone_and_skipped_among_others(tmp_path, name, content, cause):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        drugs.import_documents(folder)
    (folder / "good.json").write_text(json.dumps(DOLMEX))
    imported = drugs.import_documents(folder)
    assert imported.added == 1
    assert cause in imported.skipped[0].reason


def test_every_real_layout_is_read(data):
    imported = drugs.import_documents([data / "drugs" / name for name in ("spl", "pubmed")])
    assert imported.added == 32
    assert len(imported.skipped) == 3
    for entry in drugs.list_documents():
        topics = {passage.topic for passage in cut(drugs.read_document(entry.id))}
        assert entry.kind == "abstract" or {"indications", "dosage"} <= topics, entry.title


def test_an_inner_list_keeps_the_outer_lead_in():
    text = (
        "It is contraindicated in: • Patients who take: ◦ nitrates ◦ riociguat • Gout • Those with: ◦ asthma"
    )
    store(label("tarnuxen", contraindications=text))
    assert {
        p.reading: p.lead_in for p in cut(drugs.read_document("tarnuxen-id")) if p.reading[-1] != ":"
    } == {
        "nitrates": "It is contraindicated in: Patients who take",
        "riociguat": "It is contraindicated in: Patients who take",
        "Gout": "It is contraindicated in",
        "asthma": "It is contraindicated in: Those with",
    }


def test_nested_spl_lists_keep_their_depth(tmp_path):
    nested = "<item>those who take:<list><item>nitrates</item></list></item><item>asthma"
    (tmp_path / "label.xml").write_text(SPL.replace("<item>asthma", nested))
    drugs.import_documents(tmp_path / "label.xml")
    (entry,) = drugs.list_documents()
    assert passage(entry.id, "nitrates").lead_in == "Brelox is contraindicated in: those who take"
    assert passage(entry.id, "asthma").lead_in == "Brelox is contraindicated in"
