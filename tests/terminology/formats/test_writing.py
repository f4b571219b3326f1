import io
import json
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
def test_sql_holds_text_as_text_and_can_run_twice(sets):
    with duckdb.connect() as sql:
        sql.execute(written(sets, "sql").decode() * 2)
        rows = sql.execute("FROM value_set_member").fetchall()
    assert sorted(rows) == sorted((s.id, s.title, c.system, c.code, c.display) for s in sets for c in s.codes)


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


@pytest.mark.parametrize(("format", "items"), [("atlas", 6), ("atlas-rules", 3)])
def test_circe_resolves_an_atlas_export_to_the_same_members(athena, format, items):
    from circe.sqlrender import render, translate
    from circe.vocabulary.concept import ConceptSetExpression
    from circe.vocabulary.concept_set_expression_query_builder import ConceptSetExpressionQueryBuilder

    members = (*(Code(SNOMED, str(code)) for code in range(101, 106)), Code(ICD10CM, "E11.9"))
    sets = [CodeSet(id="a", title="A", codes=members)]
    expression = ConceptSetExpression.model_validate_json(written(sets, format))
    query = ConceptSetExpressionQueryBuilder().build_expression_query(expression)
    with duckdb.connect() as sql:
        for path in athena.iterdir():
            sql.read_csv(str(path), sep="\t").create(path.stem)
        found = sql.execute(translate(render(query, vocabulary_database_schema="main"), "duckdb")).fetchall()
    assert (len(expression.items), sorted(found)) == (items, [(1,), (2,), (3,), (4,), (5,), (20,)])
    sets.append(CodeSet(id="b", title="B", codes=members[:1]))
    assert [(s.id, s.title, set(s.codes)) for s in read_back(sets, format)] == [
        (s.id, s.title, set(s.codes)) for s in sets
    ]
    with pytest.raises(NotFoundError, match="SNOMED CT 999"):
        written([CodeSet(id="c", title="C", codes=(Code(SNOMED, "999"),))], format)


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
