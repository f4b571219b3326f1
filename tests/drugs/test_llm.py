import re

import pytest

from clinvouch import drugs
from clinvouch.llm import Client

pytestmark = pytest.mark.usefixtures("labels")


def number_of(words, request):
    return int(re.search(rf"\[(\d+)\] [^\n]*{words}", request.body["messages"][-1]["content"])[1])


def verified(server, text, passages):
    server.respond = lambda request: {
        "passages": passages(request),
        "reason": "It does.",
        "status": "certified",
    }
    with Client(server.config()) as client:
        return drugs.verify(text, llm=client)


def test_the_model_certifies_by_pointing_at_a_passage(llm_server):
    answer = verified(
        llm_server, "Veltra goes with meals.", lambda request: [number_of("with food", request)]
    )
    assert (answer.action, answer.bound) == ("full", None)
    assert answer.claims[0].evidence[0].quote == "Take VELTRA with food."


@pytest.mark.parametrize("passages", [[], [999]])
def test_a_certificate_with_no_real_passage_is_refused(llm_server, passages):
    (claim,) = verified(llm_server, "Veltra goes with meals.", lambda _: passages).claims
    assert claim.status == "omitted"
    assert "no real passage" in claim.reason


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Veltra is dosed at 250 mcg twice daily.", "250 mg"),
        ("Veltra is contraindicated with hydralazine.", "hydroxyzine"),
    ],
)
def test_the_exact_checks_overrule_the_model(llm_server, text, words):
    (claim,) = verified(llm_server, text, lambda request: [number_of(words, request)]).claims
    assert claim.status != "certified"
    assert "the stricter stands" in claim.reason


@pytest.mark.parametrize(
    ("says", "action"), [("Take 250 mg twice a day.", "full"), ("Take 750 mg twice a day.", "partial")]
)
def test_the_model_words_an_answer_but_cannot_change_an_amount(llm_server, says, action):
    def respond(request):
        point = {"asked": "the dose", "intent": "dosage", "says": says, "status": "certified"}
        return {"points": [point | {"passages": [number_of("250 mg", request)]}]}

    llm_server.respond = respond
    with Client(llm_server.config()) as client:
        answer = drugs.ask("How much Veltra do I take?", llm=client)
    assert answer.action == action
    assert (answer.claims[0].text == says) is (action == "full")
    assert "LIVER FAILURE" in answer.warnings[0].quote


def test_a_drug_with_no_label_is_not_sent(llm_server):
    with Client(llm_server.config()) as client:
        assert drugs.ask("What is the dose of tadalafil?", llm=client).action == "abstain"
    assert llm_server.requests == []


def test_the_model_cannot_lift_a_restriction_from_a_statement(llm_server):
    (claim,) = verified(llm_server, "Veltra can be taken with hydroxyzine.", lambda _: [1]).claims
    assert claim.status == "conflicting"
    assert claim.reason == (
        "Contraindicated: hydroxyzine. The model said certified (It does.), but the stricter stands."
    )


@pytest.mark.parametrize("question", ["Veltra + hydroxyzine", "Can I take Veltra 2 g a day?"])
def test_the_model_cannot_lift_a_restriction_from_a_question(llm_server, question):
    point = {"asked": question, "intent": None, "says": "It is fine.", "status": "certified", "passages": [1]}
    llm_server.respond = lambda _: {"points": [point]}
    with Client(llm_server.config()) as client:
        ruling, reading = drugs.ask(question, llm=client).claims
    assert (ruling.status, reading.status, reading.text) == ("conflicting", "omitted", "It is fine.")
