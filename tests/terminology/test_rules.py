import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import NotFoundError
from clinvouch.terminology import ICD10CM, SNOMED, Code, Filter, atlas_rules, expand, fhir_rules
from tests.terminology.downloads import ATHENA, TOY, athena, code_set, code_system, codes_of

pytestmark = pytest.mark.usefixtures("small_icd")

_random = random.Random(4)
PARENTS = {n: {_random.randrange(n // 4, n // 2 + 1) for _ in range(1 + (n % 5 == 0))} for n in range(1, 80)}
PARENTS[0] = set()
RETIRED = {17, 60}


def tree(top):
    return {top}.union(*(tree(node) for node, parents in PARENTS.items() if top in parents))


nodes = st.sampled_from(sorted(PARENTS))
lists = st.builds(
    lambda trees, holes, flips: set().union(*map(tree, trees)).difference(*map(tree, holes)) ^ flips,
    st.sets(st.integers(0, 12), max_size=3),
    st.sets(st.integers(4, 40), max_size=2),
    st.sets(nodes, max_size=6),
)


def test_fhir_rules_give_back_exactly_the_members(install):
    install({"toy.json": json.dumps(code_system({str(n): list(map(str, ps)) for n, ps in PARENTS.items()}))})

    def by_hand(clauses):
        found = {int(code.code) for clause in clauses for code in clause.codes}
        for rule in (rule for clause in clauses for rule in clause.filters):
            found |= tree(int(rule.value)) - ({int(rule.value)} if rule.op == "descendent-of" else set())
        return found

    @given(lists)
    def check(members):
        codes = code_set(TOY, *map(str, members)).codes
        rules = fhir_rules(codes)
        assert by_hand(rules.include) - by_hand(rules.exclude) == members
        assert set(expand(rules)) == set(codes)
        assert sum(len(c.codes) + len(c.filters) for c in rules.include + rules.exclude) <= len(members)

    check()


def test_atlas_rules_give_back_exactly_the_members(install):
    # Like OMOP's, this ancestry lacks some pairs that its direct steps imply.
    ancestry = {(top, n) for top in PARENTS for n in tree(top) if top in PARENTS[n] or (top + n) % 23}
    concepts = [(n, "SNOMED", n, "Disorder", "D" * (n in RETIRED)) for n in PARENTS]
    install(athena(concepts, ancestry=[(top, n, 1 if top in PARENTS[n] else 2) for top, n in ancestry]))

    def by_hand(items):
        below = {n for top, n in ancestry for item in items if item.descendants and item.concept_id == top}
        return {item.concept_id for item in items} | (below - RETIRED)

    @given(lists)
    def check(members):
        items = atlas_rules(code_set(SNOMED, *map(str, members)).codes).items
        included, excluded = ([item for item in items if item.excluded == side] for side in (False, True))
        assert by_hand(included) - by_hand(excluded) == members

    check()
    assert len(atlas_rules(code_set(SNOMED, *map(str, tree(1) - tree(6))).codes).items) < len(tree(1)) / 4


def test_a_billable_list_becomes_one_filter_and_unknown_codes_are_listed():
    codes = (*code_set(ICD10CM, "I50.1", "I50.2", "I50.3", "I50.9", "Z99.999").codes, Code(SNOMED, "1"))
    rules = fhir_rules(codes)
    assert (rules.include[0].filters, rules.include[0].version) == (
        (Filter("concept", "descendent-of", "I50"),),
        "2026",
    )
    assert ([codes_of(clause.codes) for clause in rules.include[1:]], rules.exclude) == (
        [{"Z99.999"}, {"1"}],
        (),
    )


def test_no_rule_names_a_block():
    everything = [
        "E66",
        "E66.3",
        "E66.8",
        "E66.81",
        "E66.89",
        "E66.9",
        "I50",
        "I50.1",
        "I50.2",
        "I50.3",
        "I50.9",
    ]
    rules = fhir_rules(code_set(ICD10CM, *everything).codes)
    assert [str(*clause.filters) for clause in rules.include] == ["concept is-a E66", "concept is-a I50"]


def test_atlas_rules_refuse_codes_that_omop_lacks(install):
    install(ATHENA)
    with pytest.raises(NotFoundError, match="lacks 1 of the codes: SNOMED CT 999"):
        atlas_rules(code_set(SNOMED, "100", "999").codes)
