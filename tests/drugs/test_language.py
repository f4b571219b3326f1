import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.drugs.language.classes import classes_in
from clinvouch.drugs.language.drug_names import ingredients
from clinvouch.drugs.language.quantities import find_quantities
from clinvouch.drugs.language.sentences import LONGEST, sentence_spans
from clinvouch.drugs.language.terms import plain
from clinvouch.drugs.questions.parts import parts_of
from clinvouch.drugs.reading import Wording
from clinvouch.drugs.statements.checks import mismatches

PIECES = [
    "1",
    "0",
    ".5",
    " mg",
    "/kg",
    " to ",
    "every ",
    "twice",
    " daily",
    "q0h",
    ". ",
    "\n",
    "• ",
    "A",
    "?",
    " and what ",
    "²",
    "İ",
    "٣",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


def fails(claim, passage):
    return bool(mismatches(Wording(plain(claim)), (), Wording(plain(passage)), None))


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("0.5 g", "500 mg"),
        ("2.55 g", "2,550 mg"),
        ("100 mcg", "0.1 mg"),
        ("14 days", "two weeks"),
        ("3 months", "12 weeks"),
        ("10 mg q8h", "10 mg three times a day"),
        ("10 mg bid", "10 mg every 12 hours"),
        ("20 mg a day", "10 mg twice daily"),
        ("100 mg twice daily", "200 mg/day in two divided doses"),
        ("10-20 mg", "10 mg to 20 mg"),
        ("must be at least 2 months old", "contraindicated under 2 months of age"),
        ("aged 11 or younger", "younger than 12 years"),
        ("Child-Pugh B", "moderate hepatic impairment"),
    ],
)
def test_equal_amounts_pass(claim, passage):
    assert not fails(claim, passage)


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("5 mg", "5 mcg"),
        ("5 mg", "5 mg/kg"),
        ("5 mg/kg", "5 mg/m 2"),
        (".5 mg", "5 mg"),
        ("10 mg daily", "10 mg once weekly"),
        ("10 mg a day", "10 mg twice daily"),
        ("10 mg twice daily", "10 mg daily in two divided doses"),
        ("6 hours", "6 days"),
        ("11 months", "1 year"),
        ("6 hours", "4 of 6 rabbits"),
        ("20 mg twice daily, then 15 mg once daily", "15 mg twice daily, then 20 mg once daily"),
        ("CrCl above 30 mL/min", "CrCl < 30 mL/min"),
        ("in children", "in adults"),
        ("given IV", "given subcutaneously"),
        ("is indicated for acne", "is not indicated for acne"),
        ("a CYP2C9 inhibitor", "a CYP2C19 inhibitor"),
    ],
)
def test_unequal_ones_are_vetoed(claim, passage):
    assert fails(claim, passage)


def test_sentences_end_where_a_pharmacist_would_end_them():
    text = "Give vitamin K. Avoid St. John's wort, e.g. Kira. ( 7.1 ) 2.1 Dose Take 2.5 mg."
    assert [text[a:b] for a, b in sentence_spans(text)] == [
        "Give vitamin K.",
        "Avoid St. John's wort, e.g. Kira. ( 7.1 )",
        "2.1 Dose Take 2.5 mg.",
    ]


@given(texts, st.sampled_from([1, 60]))
def test_sentences_lose_nothing(text, repeats):
    pieces = [(text * repeats)[start:end] for start, end in sentence_spans(text * repeats)]
    assert "".join("".join(pieces).split()) == "".join((text * repeats).split())
    assert all(len(piece) <= LONGEST for piece in pieces)


@given(texts)
def test_any_text_can_be_parsed(text):
    assert all(0 <= q.start < q.end <= len(plain(text)) for q in find_quantities(plain(text)))
    assert parts_of(f"x{text}")[-1].end == len(text) + 1


@pytest.mark.parametrize(
    ("generic", "expected"),
    [
        ("METOPROLOL SUCCINATE", ("metoprolol",)),
        ("potassium chloride", ("potassium chloride",)),
        ("adalimumab-ryvk", ("adalimumab",)),
        ("Olanzapine and Fluoxetine HCl", ("fluoxetine", "olanzapine")),
    ],
)
def test_ingredients_drop_salts_but_not_minerals(generic, expected):
    assert ingredients(generic) == expected


def test_enzyme_classes_keep_their_strength():
    assert classes_in("strong or moderate CYP3A4 inhibitors") == {
        "strong CYP3A inhibitor",
        "moderate CYP3A inhibitor",
    }
    assert classes_in("potent inducers of CYP2C9") == {"strong CYP2C9 inducer"}
