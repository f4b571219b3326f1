import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.text.ages import find_ages
from clinvouch.text.lexicon import defined_abbreviations, find_terms, term_set, usual_wording
from clinvouch.text.negation import denied_spans
from clinvouch.text.quantities import find_quantities
from clinvouch.text.schedules import find_schedules
from clinvouch.text.sentences import LONGEST, sentence_spans

PIECES = (
    "1|0|.5| mg|/kg| to |every |twice| daily|q0h|. |\n|• |A|?|²|İ|٣|\u017f|"
    "no |not |n't|½| years| old|:|under "
)
texts = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=3), max_size=30).map("".join)


def shown(values):
    return "; ".join(map(str, values))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["0.5 g", "500 mg", "500mg", "five hundred milligrams"], "500 mg"),
        (["2.55 g", "2,550 mg"], "2,550 mg"),
        (["50 micrograms", "50 mcg", "50 µg"], "50 mcg"),
        (["10-20 mg", "10 mg to 20 mg", "between 10 and 20 mg"], "10 to 20 mg"),
        (["15 or 20 mg", "15 mg and 20 mg", "from 15 mg to 20 mg"], "15 mg; 20 mg"),
        (["CrCl < 30 mL/min", "below 30 mL/min/1.73 m2"], "under 30 mL/min"),
        (["at least two weeks", "2 weeks or more", "≥2 weeks", "2 or more weeks"], "at least 2 weeks"),
        (["5 mg/m 2", "5 mg per square meter"], "5 mg/m2"),
        (["half an hour", "one-half hour"], "0.5 hours"),
        (["type 2 diabetes", "COVID-19", "CYP3A4", "twice a day", "Table 3"], ""),
    ],
)
def test_one_quantity_is_read_however_it_is_written(texts, expected):
    assert {shown(find_quantities(text)) for text in texts} == {expected}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["bid", "B.I.D.", "twice a day", "2 times daily", "every 12 hours", "q12h", "2x/day"],
            "twice a day",
        ),
        (["qHS", "once daily", "every morning", "once-daily", "q24h"], "once a day"),
        (["q4-6h", "every four to six hours", "4 to 6 times per day"], "4 to 6 times a day"),
        (["every other week", "every 2 weeks", "once every two weeks", "q2w"], "every 2 weeks"),
        (["mg/day", "a day", "per 24 hours"], "a day"),
        (["for a day", "at least a day"], ""),
    ],
)
def test_one_schedule_is_read_however_it_is_written(texts, expected):
    assert {shown(find_schedules(text)) for text in texts} == {expected}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["an eight-year-old", "8 yo", "8 y/o F", "aged 8", "my son is 8", "8M", "an 8-year-old child"], "8"),
        (["if you're 80 or older", "age ≥80 years", "80 years of age and older"], "at least 80"),
        (["adults over 60", "older than 60", "greater than 60 years of age"], "over 60"),
        (["children 6 to 12 years", "ages 6-12"], "6 to 12"),
        (["she is 4 months late", "for 8 years", "Child-Pugh B", "he is 80 kg"], ""),
    ],
)
def test_one_age_is_read_however_it_is_written(texts, expected):
    assert {shown(age.years for age in find_ages(text)) for text in texts} == {expected}


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("I am not pregnant, can I take it?", ["pregnant"]),
        ("No history of asthma, gout or diabetes.", ["history of asthma, gout or diabetes"]),
        ("No asthma, pregnant", ["asthma"]),
        ("I have no problems taking warfarin", ["problems"]),
        ("no complaints about her pregnancy", ["complaints"]),
        ("I don't take warfarin but I drink", ["take warfarin"]),
        ("Rash with zorvanib: not observed.", ["Rash with zorvanib:"]),
        ("Do not take it with warfarin", []),
        ("It shouldn't be used in pregnancy", []),
        ("I am not sure if I am pregnant", []),
        ("with or without food", []),
    ],
)
def test_a_denial_has_a_scope(text, denied):
    assert [text[start:end] for start, end in denied_spans(text)] == denied


def test_lay_words_and_abbreviations_give_the_usual_terms():
    assert term_set("HTN") == term_set("high blood pressure") == term_set("hypertension")
    assert term_set("kidney problems") == term_set("renal impairment")
    assert usual_wording("Hives with AFib.") == "urticaria with atrial fibrillation."


def test_a_documents_own_abbreviations_come_first():
    defined = defined_abbreviations("It treats erectile dysfunction (ED).")
    assert {term.stem for term in find_terms("ED", defined=defined)} == term_set("erectile dysfunction")


def test_sentences_end_where_a_pharmacist_would_end_them():
    text = "Give vitamin K. Avoid St. John's wort, e.g. Kira. ( 7.1 ) 2.1 Dose Take 2.5 mg."
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "Give vitamin K.",
        "Avoid St. John's wort, e.g. Kira. ( 7.1 )",
        "2.1 Dose Take 2.5 mg.",
    ]


@given(texts)
def test_any_text_is_read_into_spans_of_itself(text):
    values = [*find_quantities(text), *find_schedules(text), *find_ages(text), *find_terms(text)]
    assert all(0 <= value.start < value.end <= len(text) for value in values)
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(len(sentence) <= LONGEST for sentence in sentences)
