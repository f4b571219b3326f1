import pytest

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import (
    ICD10CM,
    SNOMED,
    AtlasExpression,
    AtlasItem,
    Clause,
    Code,
    Compose,
    Filter,
    expand,
    release_from_code_system,
)
from tests.terminology.downloads import ATHENA, TOY, code_system, codes_of, rxnorm, snomed

pytestmark = pytest.mark.usefixtures("small_icd")


@pytest.fixture(scope="module")
def toy():
    resource = code_system({"a": [], "b": ["a"], "c": ["b"], "d": ["a", "e"], "e": []})
    resource["concept"][1]["property"] += [{"code": "colour", "valueCode": "red"}]
    resource["concept"][2]["property"] += [{"code": "inactive", "valueBoolean": True}]
    return release_from_code_system(resource)


def where(text, system=TOY, **fields):
    return Clause(system=system, filters=tuple(Filter(*part.split()) for part in text.split(";")), **fields)


@pytest.mark.parametrize(
    ("filters", "members"),
    [
        ("concept is-a a", "abcd"),
        ("concept descendent-of a", "bcd"),
        ("concept descendent-leaf a", "cd"),
        ("concept child-of a", "bd"),
        ("concept is-not-a b", "ade"),
        ("concept generalizes d", "ade"),
        ("concept in a,e", "ae"),
        ("concept not-in a,e", "bcd"),
        ("code regex [a-c]|x", "abc"),
        ("parent = e", "d"),
        ("child = d", "ae"),
        ("ancestor = a", "bcd"),
        ("colour = red", "b"),
        ("colour = blue", ""),
        ("colour exists false", "acde"),
        ("inactive = true", "c"),
        ("concept is-a a;concept is-a e", "d"),
    ],
)
def test_filters(toy, filters, members):
    assert codes_of(expand(Compose(include=(where(filters),)), releases=[toy])) == set(members)


def test_an_exclusion_beats_every_inclusion(toy):
    include = (Clause(system=TOY), Clause(system=TOY, codes=(Code(TOY, "c"),)))
    assert codes_of(
        expand(Compose(include=include, exclude=(where("concept is-a b"),)), releases=[toy])
    ) == set("ade")


def test_inactive_codes_go_only_when_asked(toy):
    assert codes_of(expand(Compose(include=(where("concept is-a b"),), inactive=False), releases=[toy])) == {
        "b"
    }


def test_the_conditions_of_one_clause_intersect(toy):
    sets = {"x": [Code(TOY, "b"), Code(TOY, "d"), Code(TOY, "e")], "y": [Code(TOY, "d"), Code(TOY, "e")]}
    compose = Compose(include=(where("concept is-a a", value_sets=("x", "y")),))
    assert codes_of(expand(compose, find_set=sets.get, releases=[toy])) == {"d"}


def test_listed_codes_need_no_release_and_gain_displays_from_one():
    icd = Clause(system="icd10cm", codes=(Code(ICD10CM, "i509"), Code(ICD10CM, "Z99.999")))
    codes = expand(Compose(include=(icd, Clause(system=SNOMED, codes=(Code(SNOMED, "1", "Mine"),)))))
    assert [(code.code, code.display) for code in codes] == [
        ("I50.9", "Heart failure, unspecified"),
        ("Z99.999", ""),
        ("1", "Mine"),
    ]


def test_chapters_and_blocks_are_never_members():
    codes = expand(Compose(include=(where("concept generalizes I50.9", ICD10CM),)))
    assert codes_of(codes) == {"I50", "I50.9"}


def test_one_error_names_everything_that_is_missing():
    include = (
        where("concept is-a 73211009", SNOMED),
        where("concept is-a I50", ICD10CM, version="2019"),
        where("concept is-a Q99", ICD10CM),
        where("colour = red", ICD10CM),
    )
    with pytest.raises(NotFoundError) as error:
        expand(Compose(include=include, exclude=(Clause(value_sets=("urn:oid:1.2",)),)))
    for missing in ("SNOMED CT, which", "ICD-10-CM 2019", "the code Q99", "'colour'", "urn:oid:1.2"):
        assert missing in str(error.value)


def test_what_a_release_cannot_answer_is_not_an_empty_list(install):
    install(snomed(20250131, {"1": "A reference set"}))
    install(rxnorm([(1, "IN", "warfarin", "RXNORM", "N")], folder="prescribe"))
    with pytest.raises(NotFoundError, match=r"member-of.*only a part is installed"):
        expand(Compose(include=(where("concept in 1", SNOMED), where("TTY = IN", "rxnorm"))))


@pytest.mark.parametrize("clause", [where("code regex ("), where("concept near a"), Clause()])
def test_malformed_rules_are_refused(toy, clause):
    with pytest.raises(InputError):
        expand(Compose(include=(clause,)), releases=[toy])


@pytest.mark.parametrize(
    ("items", "members"),
    [
        ([AtlasItem(concept_id=1)], {"100"}),
        ([AtlasItem(concept_id=1, descendants=True)], {"100", "200", "300"}),
        ([AtlasItem(concept_id=2, mapped=True)], {"200"}),
        ([AtlasItem(concept_id=2, descendants=True, mapped=True)], {"200", "300", "250.00"}),
        (
            [
                AtlasItem(concept_id=2, descendants=True, excluded=True),
                *(AtlasItem(concept_id=n) for n in (1, 3)),
            ],
            {"100"},
        ),
    ],
)
def test_atlas_flags(install, items, members):
    install(ATHENA)
    assert codes_of(expand(AtlasExpression(tuple(items)))) == members


def test_atlas_needs_a_vocabulary_only_for_flags(install):
    plain = AtlasItem(concept_id=99, code=Code(SNOMED, "900"))
    tree = AtlasExpression((AtlasItem(concept_id=99, code=plain.code, descendants=True),))
    assert expand(AtlasExpression((plain,))) == (plain.code,)
    with pytest.raises(NotFoundError, match=r"concept 99 .* no OMOP vocabulary"):
        expand(tree)
    install(ATHENA)
    with pytest.raises(NotFoundError, match=r"lacks 1 OMOP concept.*99"):
        expand(tree)


def test_descendants_need_the_ancestor_table(install):
    install({name: text for name, text in ATHENA.items() if "ANCESTOR" not in name})
    with pytest.raises(NotFoundError, match="CONCEPT_ANCESTOR"):
        expand(AtlasExpression((AtlasItem(concept_id=1, descendants=True),)))
