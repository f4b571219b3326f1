import pytest

from clinvouch.text.spelling import correction, nearest_spellings

KNOWN = ["diabetes", "hypotension", "hypertension", "dysphagia", "dysphasia", "afebrile"]


@pytest.mark.parametrize("typed", ["diabets", "diabettes", "diabetis", "daibetes"])
def test_one_slip_is_corrected(typed):
    assert correction(typed, KNOWN) == "diabetes"


@pytest.mark.parametrize("typed", ["diabetes", "diabtis", "dysphazia", "febrile", "dysphagia"])
def test_a_known_distant_or_doubtful_word_is_not(typed):
    assert correction(typed, KNOWN) is None


def test_only_the_nearest_are_suggested():
    assert nearest_spellings("hypertenson", KNOWN, slips=3) == ["hypertension"]
    assert nearest_spellings("dysphazia", KNOWN) == ["dysphagia", "dysphasia"]
