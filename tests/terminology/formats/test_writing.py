import io
import json
import re
from dataclasses import replace

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import NotFoundError
from clinvouch.files.sources import File
from clinvouch.terminology import ICD10CM, RXNORM, SNOMED, Code, CodeSet, Terminologies
from clinvouch.terminology.formats import read_sets, to_fhir, write_sets

awkward = st.sampled_from(
    ["=1+1", "'", '"', "\\", ",", ";", "\n", "\t", "--", "<r>", "</r>", "_x0041_", "code", "é"]
)
texts = (
    st.lists(awkward | st.text(st.characters(categories=["L", "N", "P", "S"])), max_size=4)
    .map("".join)
    .map(str.strip)
)
names = texts.filter(bool)
codes = st.one_of(
    st.builds(Code, st.just(RXNORM), st.integers(1, 10**7).map(str), texts),
    st.builds(Code, st.just(SNOMED), st.sampled_from(["44054006", "16294321000119104"]), texts),
    st.builds(
        Code, st.just("http://example.org/local"), st.sampled_from(["007", "-", "=A", "a b", "1.10"]), texts
    ),
)
code_sets = st.builds(
    CodeSet,
    id=names,
    title=names,
    codes=st.lists(codes, unique=True, max_size=5).map(tuple),
    scope=texts,
    publisher=texts,
    version=texts,
    url=st.uuids().map(lambda uuid: uuid.urn),
)
libraries = st.lists(code_sets, min_size=1, max_size=3, unique_by=lambda code_set: code_set.id)


def written(sets, format):
    content = io.BytesIO()
    write_sets(sets, format, content)
    return content.getvalue()


def read_back(sets, format):
    return list(read_sets(File.from_bytes("export", written(sets, format))))


def spelled_out(code_set):
    return replace(code_set, codes=()), sorted((c.system, c.code, c.display) for c in code_set.codes)


@pytest.mark.parametrize("format", ["json", "csv", "xlsx", "fhir"])
@given(libraries)
def test_writing_and_reading_loses_nothing(format, sets):
    assert list(map(spelled_out, read_back(sets, format))) == list(map(spelled_out, sets))


@given(libraries)
def test_valueset_db_keeps_all_that_it_has_a_place_for(sets):
    kept = [replace(code_set, scope="", publisher="", url="") for code_set in sets]
    assert list(map(spelled_out, read_back(sets, "valueset-db"))) == list(map(spelled_out, kept))


@given(libraries)
def test_an_independent_reader_accepts_the_fhir(sets):
    from fhir.resources.R4B.bundle import Bundle
    from fhir.resources.R4B.valueset import ValueSet

    model = ValueSet if len(sets) == 1 else Bundle
    parsed = model.model_validate_json(written(sets, "fhir"))
    resources = [parsed] if len(sets) == 1 else [entry.resource for entry in parsed.entry]
    assert [resource.title for resource in resources] == [code_set.title for code_set in sets]


def test_a_description_of_how_a_set_was_made_is_not_its_scope(read):
    resource = to_fhir(CodeSet(id="a", title="A", codes=(Code(RXNORM, "1"),)), description="Drafted today.")
    assert (resource["description"], read(resource)[0].scope) == ("Drafted today.", "")


def test_fhir_rules_are_short_valid_and_expand_to_the_same_members():
    from fhir.resources.R4B.valueset import ValueSet

    below = Terminologies().release(ICD10CM).descendants("E11")
    members = (*(Code(ICD10CM, code) for code in below if code != "E11.9"), Code(RXNORM, "6809"))
    sets = [CodeSet(id="dm", title="Complicated diabetes", codes=members)]
    compose = ValueSet.model_validate_json(written(sets, "fhir-rules")).compose
    assert (len(compose.include), [c.code for c in compose.exclude[0].concept]) == (2, ["E11.9"])
    assert set(read_back(sets, "fhir-rules")[0].codes) == set(members)


def resolved_by_circe(content, athena):
    from circe.sqlrender import render, translate
    from circe.vocabulary.concept import ConceptSetExpression
    from circe.vocabulary.concept_set_expression_query_builder import ConceptSetExpressionQueryBuilder

    expression = ConceptSetExpression.model_validate_json(content)
    query = ConceptSetExpressionQueryBuilder().build_expression_query(expression)
    with duckdb.connect() as sql:
        for path in athena.iterdir():
            sql.read_csv(str(path), sep="\t").create(path.stem)
        found = sql.execute(translate(render(query, vocabulary_database_schema="main"), "duckdb")).fetchall()
    return len(expression.items), sorted(concept_id for (concept_id,) in found)


@pytest.mark.parametrize(
    ("format", "items", "concepts"),
    [
        ("atlas", 5, [1, 2, 3, 4, 5]),
        ("atlas-rules", 2, [1, 2, 3, 4, 5]),
        ("atlas-source", 5, [1, 3, 4, 5, 20]),
    ],
)
def test_circe_resolves_an_atlas_export(athena, format, items, concepts):
    members = (*(Code(SNOMED, code) for code in ("101", "103", "104", "105")), Code(ICD10CM, "E11.9"))
    sets = [CodeSet(id="a", title="A", codes=members)]
    assert resolved_by_circe(written(sets, format), athena) == (items, concepts)
    sets.append(CodeSet(id="b", title="B", codes=members[:1]))
    assert [(s.id, s.title, len(s.codes)) for s in read_back(sets, format)] == [("a", "A", 5), ("b", "B", 1)]
    assert (set(read_back(sets, format)[0].codes) == set(members)) == (format == "atlas-source")
    with pytest.raises(NotFoundError, match="SNOMED CT 999"):
        written([CodeSet(id="c", title="C", codes=(Code(SNOMED, "999"),))], format)


def test_an_atlas_export_says_what_the_mapping_gains_and_loses(athena, caplog):
    sets = [CodeSet(id="a", title="A", codes=tuple(Code(ICD10CM, c) for c in ("E11.9", "E11", "I10")))]
    assert resolved_by_circe(written(sets, "atlas"), athena) == (1, [2])
    assert "1 of 3 codes map to standard concepts (1 Condition)" in caplog.text
    assert (
        "Lost: ICD-10-CM E11, ICD-10-CM I10. Gained, as they map to the same concepts: E13.9." in caplog.text
    )
    rows = [line.split(",") for line in written(sets, "atlas-report").decode().splitlines()[1:]]
    assert [(row[1], row[3], row[5]) for row in rows] == [
        ("lost", "E11", ""),
        ("lost", "I10", ""),
        ("gained", "E13.9", "2"),
        ("mapped", "E11.9", "2"),
    ]


def test_fhir_rules_name_no_version_that_other_servers_would_not_know(athena):
    sets = [CodeSet(id="a", title="A", codes=tuple(Code(SNOMED, code) for code in ("106", "107", "108")))]
    assert json.loads(written(sets, "fhir-rules"))["compose"]["include"] == [
        {"system": SNOMED, "filter": [{"property": "concept", "op": "is-a", "value": "106"}]}
    ]


def test_cql_codes_is_a_list_for_each_version():
    sets = [CodeSet(id="1.2.3.4", title="A", version="2", codes=(Code(RXNORM, "1", "One"),))]
    assert json.loads(written(sets, "cql-codes")) == {
        "1.2.3.4": {"2": [{"system": RXNORM, "code": "1", "display": "One"}]}
    }


@pytest.mark.parametrize("format", ["json", "csv", "xlsx", "fhir", "valueset-db", "cql-codes"])
def test_every_shape_of_code_in_a_release_comes_back(icd9, format):
    """One code for each arrangement of letters, digits, zeros and X. The benchmark takes them all."""
    shapes = {}
    for release in Terminologies().releases():
        for row in release.concepts().select(["code", "display", "kind"]).to_pylist():
            if row["kind"] not in ("chapter", "block"):
                shape = re.sub("[1-9]", "9", re.sub("[A-DF-UW-Z](?<!X)", "A", row["code"]))
                shapes[release.system, shape] = Code(release.system, row["code"], row["display"])
    sets = [CodeSet(id="all", title="All", codes=tuple(shapes.values()))]
    assert {"QA0", "042", "42"} <= {code.code for code in sets[0].codes}
    assert spelled_out(read_back(sets, format)[0])[1] == spelled_out(sets[0])[1]


def test_cql_declares_the_keys_of_its_valueset_db():
    sets = [
        CodeSet(id="2.16.840.1.9", title='Say "ah"\n', version="v'1", codes=()),
        CodeSet(id="local", title='Say "ah"\n', url="http://example.org/ValueSet/local", codes=()),
    ]
    assert written(sets, "cql").decode().splitlines()[1:] == [
        r"""valueset "Say \"ah\"\n": '2.16.840.1.9' version 'v\'1'""",
        r"""valueset "Say \"ah\"\n (2)": 'http://example.org/ValueSet/local'""",
    ]
    assert list(json.loads(written(sets, "valueset-db"))) == [
        "2.16.840.1.9",
        "http://example.org/ValueSet/local",
    ]
