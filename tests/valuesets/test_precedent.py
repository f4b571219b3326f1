import numpy as np
import pytest

from clinvouch import valuesets
from clinvouch.terminology.systems import ICD10CM, RXNORM, SNOMED
from clinvouch.valuesets.ranking.policy import Policy
from tests.valuesets.conftest import line

TITLE = "Referral or counseling for alcohol use"
MEMBERS = [
    (ICD10CM, "Z71.41", "Alcohol abuse counseling and surveillance of alcoholic"),
    (ICD10CM, "Z71.42", "Counseling for family member of alcoholic"),
]


def codes(draft):
    return {each.code for each in draft.included}


def test_a_title_that_the_library_knows_is_one_idea_and_others_are_still_parted(stocked, tmp_path):
    (path := tmp_path / "sets.jsonl").write_text(line("alcohol", TITLE, MEMBERS))
    valuesets.import_sets(path)
    known = valuesets.draft(TITLE)
    assert [idea.text for idea in known.reading.ideas] == [TITLE]
    assert codes(known) >= {"Z71.41", "Z71.42"}
    assert codes(valuesets.draft(TITLE, scope="Exclude family members")) == codes(known) - {"Z71.42"}
    assert len(valuesets.draft("Asthma or gout").reading.ideas) == 2


@pytest.mark.parametrize("scope", ["Exclude non-prescribable forms", "Exclusion Criteria: Non-human forms"])
def test_a_denial_of_what_no_name_says_excludes_nothing(stocked, scope):
    assert len(codes(valuesets.draft("Atorvastatin", scope=scope, systems=[RXNORM]))) == 4


@pytest.mark.parametrize(("named", "system"), [("ICD10CM", ICD10CM), ("SNOMED", SNOMED)])
def test_a_title_that_names_a_system_is_drafted_in_it(stocked, tmp_path, named, system):
    members = [(SNOMED, "90560007", "Gout"), (SNOMED, "190828008", "Gouty arthropathy")]
    (path := tmp_path / "sets.jsonl").write_text(line("joints", "Crystal arthritis", members))
    valuesets.import_sets(path)
    assert {each.system for each in valuesets.draft(f"Gout ({named})").included} == {system}


def test_doubtful_codes_are_included_only_where_none_is_sure():
    policy = Policy([1, 0, 0], 1, 0.35, {})
    assert policy.included(np.array([0.96, 0.96, 0.27, 0.27])).tolist() == [True, True, False, False]
    assert policy.included(np.array([0.4, 0.4, 0.27, 0.27])).all()
    assert not policy.included(np.zeros(3)).any()
