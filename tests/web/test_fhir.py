import json

import pytest
from fhir.resources.R4B import get_fhir_model_class
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import ResourceNotFound

from benchmarks.fhir_conformance import Template, run_suite
from clinvouch.terminology import ICD10CM, SNOMED, Code, CodeSet
from clinvouch.valuesets import Library
from tests.valuesets.review.samples import INCLUDE, icd, proposal

SET = "/fhir/ValueSet/heart-failure"
OID = "2.16.840.1.999.1"


@pytest.fixture
def published(reviews):
    """Two versions of one set, a draft, and a library set with a system that is not installed."""
    reviews.publish("heart-failure", reviewer="A", accept_pending=True)
    reviews.decide("heart-failure", {icd("I11.0"): INCLUDE, icd("I50"): INCLUDE}, reviewer="A")
    version = reviews.publish("heart-failure", reviewer="A")
    reviews.start(proposal(title="Unsigned"), reviewer="A")
    codes = (Code(SNOMED, "195967001", "Asthma"), Code(ICD10CM, "J45.999", "Since dropped"))
    Library().add(
        [CodeSet(id=OID, title="Asthma, any", codes=codes, url=f"http://sets.example/ValueSet/{OID}")]
    )
    return version


def valid(response):
    """The resource, once an independent reader has accepted it."""
    assert response.headers["Content-Type"] == "application/fhir+json"
    resource = response.json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return resource


def values(resource):
    return {item["name"]: list(item.values())[1] for item in resource["parameter"]}


def codes(resource):
    return [entry["code"] for entry in resource["expansion"].get("contains", ())]


def posted(**resources):
    return {
        "resourceType": "Parameters",
        "parameter": [{"name": n, "resource": r} for n, r in resources.items()],
    }


def test_expansion_filters_and_pages_with_a_true_total(client, published):
    whole = valid(client.get("/fhir/ValueSet/$expand", params={"url": published.url}))
    assert codes(whole) == ["I11.0", "I50", "I50.21", "I50.22", "I50.9"]
    assert not any("abstract" in entry for entry in whole["expansion"]["contains"])
    page = valid(client.get(f"{SET}/$expand?filter=SYSTOLIC heart&offset=1&count=5"))
    assert (codes(page), page["expansion"]["total"], page["expansion"]["offset"]) == (["I50.22"], 2, 1)
    assert codes(valid(client.get(f"{SET}/$expand?count=0"))) == []


def test_an_old_version_stays_and_a_draft_is_never_served(client, published):
    by_url = client.get("/fhir/ValueSet/$expand", params={"url": f"{published.url}|1"})
    assert (
        codes(valid(by_url))
        == codes(valid(client.get(f"{SET}/$expand?valueSetVersion=1")))
        == ["I50.21", "I50.22", "I50.9"]
    )
    assert (valid(client.get(SET))["version"], valid(client.get(f"{SET}/_history/1"))["version"]) == (
        "2",
        "1",
    )
    assert client.get("/fhir/ValueSet/unsigned/$expand").status_code == 404


@pytest.mark.parametrize(
    ("set_id", "query", "result"),
    [
        ("heart-failure", {"system": ICD10CM, "code": "I50.9"}, True),
        ("heart-failure", {"code": "I50.9"}, True),
        ("heart-failure", {"coding": f"{ICD10CM}|I50"}, True),
        (
            "heart-failure",
            {"system": ICD10CM, "code": "I50.9", "display": "heart failure, unspecified"},
            True,
        ),
        ("heart-failure", {"system": ICD10CM, "code": "I50.9", "display": "Asthma"}, False),
        ("heart-failure", {"system": ICD10CM, "code": "I509"}, False),
        ("heart-failure", {"system": ICD10CM, "code": "I10"}, False),
        ("heart-failure", {"system": SNOMED, "code": "I50.9"}, False),
        ("heart-failure", {"system": ICD10CM, "code": "I11.0", "valueSetVersion": "1"}, False),
        (OID, {"system": SNOMED, "code": "195967001"}, True),
        (OID, {"system": SNOMED, "code": "1"}, False),
        (OID, {"system": ICD10CM, "code": "J45.999"}, True),
    ],
)
def test_codes_are_validated(client, published, set_id, query, result):
    answer = values(valid(client.get(f"/fhir/ValueSet/{set_id}/$validate-code", params=query)))
    assert answer["result"] is result
    assert result or answer["message"]


@pytest.mark.parametrize(
    ("query", "versions"),
    [
        ("", ["2", "1", None]),
        ("title=heart&version=1", ["1"]),
        ("title:contains=FAIL&_count=1", ["2"]),
        ("title:exact=Asthma\\, any", [None]),
        ("status=unknown,draft", [None]),
        (f"url=urn:oid:{OID}", [None]),
        ("_id=heart-failure&_summary=true", ["2", "1"]),
        ("name=nothing", []),
    ],
)
def test_sets_are_searched(client, published, query, versions):
    bundle = valid(client.get(f"/fhir/ValueSet?{query}"))
    assert [entry["resource"].get("version") for entry in bundle.get("entry", ())] == versions


def test_concepts_are_looked_up_and_compared(client, indexed):
    found = valid(
        client.get(
            "/fhir/CodeSystem/$lookup", params={"system": ICD10CM, "code": "I50.21", "property": "parent"}
        )
    )
    assert values(found)["display"] == "Acute systolic (congestive) heart failure"
    assert values(found)["property"][1]["valueCode"] == "I50.2"
    pairs = {
        ("I50", "I50.21"): "subsumes",
        ("I50.21", "I50"): "subsumed-by",
        ("I50", "I50"): "equivalent",
        ("I50", "I10"): "not-subsumed",
    }
    for (a, b), outcome in pairs.items():
        answer = client.get("/fhir/CodeSystem/$subsumes", params={"system": ICD10CM, "codeA": a, "codeB": b})
        assert values(valid(answer)) == {"outcome": outcome}


def test_a_definition_may_be_sent_or_implied(client, published):
    below = {"system": ICD10CM, "filter": [{"property": "concept", "op": "is-a", "value": "I11"}]}
    sent = {
        "resourceType": "ValueSet",
        "status": "draft",
        "compose": {"include": [below], "exclude": [{"valueSet": [published.url]}]},
    }
    assert codes(valid(client.post("/fhir/ValueSet/$expand", json=posted(valueSet=sent)))) == ["I11", "I11.9"]
    implied = client.get("/fhir/ValueSet/$expand", params={"url": f"{ICD10CM}?fhir_vs=isa/I11"})
    assert codes(valid(implied)) == ["I11", "I11.0", "I11.9"]


CIRCLE = {"resourceType": "ValueSet", "url": "urn:x:a", "compose": {"include": [{"valueSet": ["urn:x:a"]}]}}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/fhir/Patient", None, 404),
        ("/fhir/metadata?_format=xml", None, 406),
        ("/fhir/ValueSet?code=I10", None, 400),
        ("/fhir/ValueSet/$expand", None, 400),
        (f"/fhir/ValueSet/$expand?url={ICD10CM}?fhir_vs", None, 422),
        (f"{SET}/$expand?count=-1", None, 400),
        (f"{SET}/$expand?count=1&count=2", None, 400),
        (f"{SET}/$expand?exclude-system={ICD10CM}", None, 400),
        (f"{SET}/$validate-code", None, 400),
        (f"{SET}/$validate-code?system={ICD10CM}&code=I50.9&date=2019-01-01", None, 400),
        (f"/fhir/CodeSystem/$lookup?system={ICD10CM}&code=I50.77", None, 404),
        (f"/fhir/CodeSystem/$lookup?system={SNOMED}&code=1", None, 404),
        ("/fhir/ValueSet/$expand", [], 400),
        ("/fhir/ValueSet/$expand", posted(valueSet={"compose": {"include": 3}}), 400),
        ("/fhir/ValueSet/$expand", posted(valueSet=CIRCLE, **{"tx-resource": CIRCLE}), 400),
        ("/fhir/ValueSet/$expand", posted(valueSet={"id": json.loads("[" * 300 + "]" * 300)}), 400),
        (SET, {}, 405),
    ],
)
def test_errors_are_operation_outcomes(client, published, path, body, status):
    response = client.get(path) if body is None else client.post(path, json=body)
    assert (response.status_code, valid(response)["resourceType"]) == (status, "OperationOutcome")


def test_it_describes_itself(client, indexed):
    assert valid(client.get("/fhir/metadata"))["fhirVersion"] == "4.0.1"
    assert valid(client.get("/fhir/metadata?mode=terminology"))["codeSystem"][0]["uri"] == ICD10CM


def test_fhirpy_works_against_it(published, serve):
    fhir = SyncFHIRClient(f"{serve().url}/fhir")
    assert [
        each["version"] for each in fhir.resources("ValueSet").search(title="Heart").limit(1).fetch_all()
    ] == ["2", "1"]
    assert fhir.resources("ValueSet").count() == 3
    value_set = fhir.reference("ValueSet", "heart-failure").to_resource()
    assert value_set.execute("$expand", method="get", params={"count": 2})["expansion"]["total"] == 5
    asked = {
        "resourceType": "Parameters",
        "parameter": [{"name": "coding", "valueCoding": {"system": ICD10CM, "code": "I50.9"}}],
    }
    assert values(value_set.execute("$validate-code", data=asked))["result"] is True
    with pytest.raises(ResourceNotFound):
        fhir.reference("ValueSet", "nothing").to_resource()


def test_all_of_hl7s_general_simple_cases_pass(client, data):
    results = run_suite(client, data / "fhir-tx-tests", "simple-cases")
    assert list(results.values()) == [(None, None)] * 15


@pytest.mark.parametrize("suite", ["validation", "inactive", "case"])
def test_hl7s_other_cases_pass_but_for_wording(client, data, suite):
    results = run_suite(client, data / "fhir-tx-tests", suite)
    # These two forbid an issue's `location`, which other cases require.
    known = {"validation-contained-good", "validation-contained-bad"}
    assert {name for name, (_, difference) in results.items() if difference} <= known


@pytest.mark.parametrize(
    "actual", [{"a": [1]}, {"a": [1, 2, 3]}, {"a": [True, 2]}, {"a": [1, 2], "b": 0}, {}]
)
def test_the_comparison_with_hl7s_templates_can_fail(actual):
    template = Template(any_wording=True, extras_allowed=False)
    assert template.difference({"a": [2, 1]}, {"a": [1, 2]}) is None
    assert template.difference({"a": [2, 1]}, actual)
