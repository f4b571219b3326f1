import pytest

from clinvouch import drugs, terminology
from clinvouch.drugs.names import DrugNames, find_classes
from clinvouch.files.sources import File
from tests.drugs.labels import DOLMEX, SPL, label, store


def found(text, **options):
    return [mention.name for mention in DrugNames.open().find(text, **options)]


def titles(text):
    names = DrugNames.open()
    (mention,) = names.find(text)
    return [entry.title for entry in names.labels(mention)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Advil, Diflucan and Sinemet", ["ibuprofen", "fluconazole", "carbidopa and levodopa"]),
        ("lisinopril/HCTZ 20/25", ["hydrochlorothiazide and lisinopril"]),
        ("warfarin/aspirin", ["warfarin", "aspirin"]),
        ("Zocor (simvastatin) with grapefruit juice", ["simvastatin", "grapefruit"]),
        ("St. John\u2019s wort", ["St John's wort"]),
        ("serum potassium 5.8 mEq/L, on potassium 20 mEq", ["potassium"]),
        ("Tylenol 3, Tylenol 3 g a day", ["acetaminophen and codeine", "acetaminophen"]),
        ("HLD, myopathy, Capsule, Rhabdomyolysis, alcohol dehydrogenase", []),
    ],
)
def test_names_are_read_with_no_label_stored(text, expected):
    assert found(text, unknown=True) == expected


def test_a_mention_holds_what_is_written_beside_the_name():
    text = "on Metoprolol Succ ER Oral Tablet 50 mg"
    (mention,) = DrugNames.open().find(text)
    assert text[mention.start : mention.end] == mention.written == "Metoprolol Succ ER Oral Tablet"
    assert (mention.salt, mention.release, mention.route) == ("succinate", "extended", "oral")


def test_a_misspelling_is_reported_with_a_suggestion_and_never_replaced():
    store(label("warfarin sodium", indications_and_usage="For clots."))
    names = DrugNames.open()
    misspelled, new = names.find("warfrin and Quobzatrel 5 mg", unknown=True)
    assert (misspelled.known, misspelled.suggestions, names.labels(misspelled)) == (False, ("warfarin",), ())
    assert (new.name, new.suggestions) == ("quobzatrel", ())


def test_only_a_label_that_fits_all_that_was_written_is_chosen():
    text = {"indications_and_usage": "For something."}
    store(
        label("levothyroxine sodium", "Synthroid", **text),
        label("sodium nitrite", route="INTRAVENOUS", **text),
        label("paliperidone", "Invega", **text),
        label("metoprolol tartrate", **text),
        label("sildenafil citrate", "Viagra", **text),
        DOLMEX,
    )
    assert titles("Levothyroxine Sodium") == titles("Levoxyl") == ["Synthroid (levothyroxine sodium), oral"]
    assert titles("tarnuxen") == titles("DOLMEX") == ["Dolmex (tarnuxen), oral"]
    assert titles("Lopressor") == ["metoprolol tartrate, oral"]
    for another_product in ("Invega Sustenna", "Dolmex Qvantig", "Toprol-XL", "Revatio", "topical tarnuxen"):
        assert titles(another_product) == []


@pytest.mark.parametrize(
    ("wording", "member", "other"),
    [
        ("strong CYP3A4 inhibitors", "voriconazole", "diltiazem"),
        ("moderate or strong inhibitors of CYP3A", "diltiazem", "amlodipine"),
        ("strong (e.g., rifampin) or moderate CYP 3A4/5 inducers", "efavirenz", "ketoconazole"),
        ("combined P-gp and strong CYP3A4 inhibitors", "ketoconazole", "voriconazole"),
        ("drugs that prolong the QT interval", "sotalol", "metoprolol"),
        ("blood thinners", "clopidogrel", "ibuprofen"),
        ("β-blockers", "zanterolol", "albuterol"),
        ("organic nitrates", "isosorbide mononitrate", "sildenafil"),
        ("NSAIDs", "tarnuxen", "acetaminophen"),
    ],
)
def test_a_class_has_its_members_and_respects_strength(wording, member, other):
    store(DOLMEX)
    names, (mention,) = DrugNames.open(), find_classes(f"Avoid {wording} here.")
    assert mention.written == wording
    inside = [any(names.is_in(drug, name) for name in mention.classes) for drug in (member, other)]
    assert inside == [True, False]


def test_a_class_lies_within_a_wider_one():
    names = DrugNames.open()
    assert names.is_in("strong CYP3A inhibitor", "CYP3A inhibitor")
    assert names.is_in("SSRI", "serotonergic")
    assert not names.is_in("CYP3A inhibitor", "strong CYP3A inhibitor")


def test_an_effect_or_a_salt_is_no_class():
    assert find_classes("anticholinergic effects of silver nitrate, a non-opioid") == []


def test_a_label_can_state_its_own_class():
    store(label("pexamide", drug_interactions="Pexamide is a strong CYP2D6 inhibitor."))
    assert DrugNames.open().is_in("pexamide", "strong CYP2D6 inhibitor")


def test_installed_rxnorm_adds_brands(tmp_path):
    product = "24 HR tarnuxen sodium 5 MG Extended Release Oral Tablet [Zeppadril]"
    row = f"1|ENG||||||1||1||RXNORM|SBD|1|{product}||N||\n"
    (tmp_path / "RXNCONSO.RRF").write_text(row)
    assert found("Zeppadril") == []
    terminology.import_terminology(tmp_path / "RXNCONSO.RRF")
    (mention,) = DrugNames.open().find("Zeppadril")
    assert (mention.name, mention.release, mention.route) == ("tarnuxen", "extended", "oral")


def test_a_brands_suffix_is_a_word_and_a_swab_gives_a_kit_no_route():
    swab = (
        '<part><partProduct><formCode displayName="SWAB"/></partProduct>'
        '<routeCode displayName="TOPICAL"/></part>'
    )
    spl = SPL.replace("<name>Brelox</name>", f"<name>Brelox<suffix>XL</suffix></name>{swab}")
    drugs.import_documents(File.from_bytes("label.xml", spl.encode()))
    assert titles("Brelox XL") == titles("Brelox") == ["Brelox Xl (breloxan), oral, extended-release"]


def test_a_label_named_only_by_its_listing_is_found_by_its_generic_name():
    listing = "Quorvex zanterolol hydrochloride ZANTEROLOL HYDROCHLORIDE ZANTEROLOL LACTOSE"
    store(DOLMEX | {"openfda": {}, "spl_product_data_elements": [listing]})
    assert titles("zanterolol") == titles("Quorvex") == ["Quorvex (zanterolol hydrochloride)"]
