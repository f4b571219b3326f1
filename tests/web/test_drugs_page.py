"""The Drugs page in real Chromium: a question, a text and a list, with and without an LLM."""

import re

import pytest
from playwright.sync_api import expect

from tests.drugs.labels import VELTRA, store
from tests.drugs.medications.labels import store_labels
from tests.web.test_browser import MARKUP, press

ASK = re.compile("/drugs/ask")
QUESTION = "Can I take Veltra with hydroxyzine?"
TEXT = "Take Veltra with food. The maximum dose of Veltra is 2,000 mg per day. Hope this helps!"
LIST = f"""70 y/o M, CrCl 24. {MARKUP}
1. Zocor 40 mg qHS
2. Norvasc 5 mg daily
3. Coumadin 5 mg daily
4. Neurontin 800 mg TID
5. Quobzatrel 10 mg daily"""


@pytest.fixture(autouse=True)
def labels(workspace):
    store(VELTRA)
    store_labels()


def enter(page, text, noun, verb):
    page.get_by_label("Question, text or medication list").fill(text)
    expect(page.get_by_text(f"Read as {noun}.")).to_be_visible()
    press(page, verb)


def certify_everything(request):
    passage = int(re.search(r"\[(\d+)\]", request.text)[1])
    verdict = {"status": "certified", "passages": [passage]}
    if "points" in str(request.body["response_format"]):
        return {"points": [verdict | {"asked": "the pair", "intent": "interaction", "says": "It is fine."}]}
    return verdict | {"reason": "The label says so."}


@pytest.mark.parametrize("with_llm", [False, True])
def test_each_kind_of_input_is_told_apart_and_shown_in_its_own_way(with_llm, serve, visit, llm_server):
    llm_server.respond = certify_everything
    server = serve(*["--llm", "openai:test"] * with_llm)
    page = visit(server, "drugs")
    headline = page.locator(".action h2")

    enter(page, QUESTION, "a question", "Ask")
    expect(headline).to_have_text("This goes against the label")
    expect(page.get_by_label("The question")).to_have_text(QUESTION)
    expect(page.locator("mark")).to_contain_text("hydroxyzine")

    enter(page, TEXT, "a text to check", "Check")
    expect(headline).to_have_text("1 of 2 statements goes against the label")
    expect(page.locator(".sentence[aria-expanded=true]")).to_contain_text("2,000 mg")
    expect(page.locator(".detail:visible")).to_contain_text("1,000 mg")
    calls = len(llm_server.requests)
    assert bool(calls) is with_llm

    enter(page, LIST, "a medication list", "Review")
    expect(headline).to_have_text("2 serious findings")
    expect(page.get_by_label("What was read")).to_contain_text("800 mg 3 times a day")
    expect(page.get_by_label("Serious findings")).to_contain_text("the limit with CrCl 24 is 700 mg a day")
    expect(page.get_by_text("Not read: “Quobzatrel 10 mg daily”.")).to_be_visible()
    expect(page.locator(".cautions .finding")).to_be_hidden()
    expect(page.locator(".result img")).to_have_count(0)
    assert len(llm_server.requests) == calls
    assert "Zocor" not in page.url + server.log.read_text() + page.evaluate("JSON.stringify(localStorage)")

    page.emulate_media(media="print")
    expect(page.locator(".cautions .finding")).to_be_visible()
    expect(page.get_by_label("Document")).to_be_hidden()


def test_an_answer_stays_with_its_input(serve, visit):
    page = visit(serve(), "drugs")
    headline, held = page.locator(".action h2"), []
    page.route(ASK, lambda route: held.append(route))
    with page.expect_request(ASK):
        enter(page, QUESTION, "a question", "Ask")
    enter(page, LIST, "a medication list", "Review")
    expect(headline).to_have_text("2 serious findings")
    # Given whole, since the page stops reading a stream at its result and the request then never ends.
    with page.expect_response(ASK):
        held[0].fulfill(response=held[0].fetch())
    page.unroute(ASK)
    expect(headline).to_have_text("2 serious findings")

    page.reload()
    expect(headline).to_have_text("2 serious findings")
    page.go_back()
    expect(page.get_by_label("The question")).to_have_text(QUESTION)
    page.go_forward()
    expect(headline).to_have_text("2 serious findings")
    press(page, "Text to check")
    expect(page.get_by_text("This looks like a medication list.")).to_be_visible()
