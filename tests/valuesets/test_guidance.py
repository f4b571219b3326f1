"""Questions about a draft, and what follows from the answers."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest

from clinvouch import valuesets
from clinvouch.errors import InputError
from clinvouch.llm import Client, Config
from clinvouch.terminology import ICD10CM, RXNORM, SNOMED, Code
from clinvouch.valuesets import Answer, Method, Usage
from clinvouch.valuesets.guidance import beliefs
from clinvouch.valuesets.guidance.guide import Guide
from clinvouch.valuesets.guidance.records import Answered, Prospect

SEQUELAE = "kind:ICD-10-CM:sequela"


def under(code):
    return f"under:ICD-10-CM:{code}"


def included(draft):
    return {each.code for each in draft.included}


def reply_of(wanted, question):
    share = np.mean([wanted(code.code) for code in question.codes])
    return "yes" if share >= 0.9 else "no" if share <= 0.1 else "some"


@pytest.mark.parametrize(
    ("title", "pattern"),
    [("Heart failure", r"I50|I11\.0|I13\.[02]"), ("Gout", r"M10")],
)
def test_ten_answers_bring_a_draft_close_to_what_its_author_means(first_run, title, pattern):
    drafter = valuesets.Drafter.open(workspace=first_run)
    interview = drafter.interview(valuesets.Request(title))
    for _ in range(10):
        asked = interview.draft.questions[:1]
        interview = interview.after(
            Answer(q.id, reply_of(lambda c: bool(re.match(pattern, c)), q)) for q in asked
        )
    draft = interview.draft
    meant = {each.code for each in draft.candidates if re.match(pattern, each.code)}
    assert 2 * len(meant & included(draft)) / (len(meant) + len(draft.included)) >= 0.9
    assert drafter.draft(valuesets.Request(title, answers=draft.answers)) == draft


def test_each_question_is_about_exactly_the_codes_that_its_id_names(draft):
    first = draft("Hip fracture")
    everyone = [code for question in first.questions for code in question.codes]
    assert 3 <= len(first.questions) <= 5
    assert len(everyone) == len(set(everyone))
    answered = draft("Hip fracture", answers=[Answer(each.id, "no") for each in reversed(first.questions)])
    assert {each.as_code() for each in answered.candidates if " answered no " in each.reason} == set(everyone)
    assert not {code for question in answered.questions for code in question.codes} & set(everyone)


def test_an_answer_settles_its_codes_and_moves_their_like(draft):
    def chances(answers):
        return {each.code: each.probability for each in draft("Hip fracture", answers=answers).candidates}

    no, yes = (chances([Answer(f"{SEQUELAE}&{under('S72.0')}", reply)]) for reply in ("no", "yes"))
    assert (no["S72.001S"], yes["S72.001S"]) == (0, 1)
    assert no["S72.141S"] < yes["S72.141S"]


def test_a_draft_with_answers_promises_no_more_than_an_estimate(draft):
    first = draft("Heart failure")
    after = draft("Heart failure", answers=[Answer(under("I50"), "yes")])
    assert (first.recall.guaranteed, after.recall.guaranteed) == (True, False)
    assert after.answers[0].text == "Include all of I50 Heart failure?"
    assert after.expected_errors < first.expected_errors


def test_what_the_request_rules_out_comes_back_only_by_name(draft):
    request = {"title": "Heart failure", "scope": "Exclude diastolic heart failure."}
    assert "I50.32" not in included(draft(**request, answers=[Answer(under("I50"), "yes")]))
    named = draft(**request, answers=[Answer(f"origin:ruled-out&{under('I50.3')}", "yes")])
    assert ("I50.32" in included(named), "although the request" in named.answers[0].text) == (True, True)


def test_the_pool_grows_where_a_yes_points(draft):
    first = draft("Burn of hand")
    grown = draft("Burn of hand", answers=[Answer(under("T25"), "yes")])
    found = {each.code for each in grown.candidates if each.sources == ("answer",)}
    assert "T25.012A" in found
    assert found == {each.code for each in grown.candidates} - {each.code for each in first.candidates}


def test_a_yes_that_the_draft_foresaw_brings_in_no_other_branch(draft):
    answered = draft("Stroke", answers=[Answer(under("I63"), "yes")])
    assert {code[:2] for code in included(answered) - included(draft("Stroke"))} <= {"I6"}


def test_a_question_counts_records_and_a_title_that_means_nothing_has_none(draft):
    usage = Usage({(ICD10CM, each.code): 7 for each in draft("Gout").candidates})
    question = draft("Gout", usage=usage).questions[0]
    assert question.records == 7 * len(question.codes)
    assert draft("Quarterly budget meeting").questions == ()


@pytest.mark.parametrize(
    ("question", "text", "codes"),
    [
        ("kind:RxNorm:branded", "Include the branded products?", "2"),
        (
            "says:warfarin&!kind:RxNorm:branded",
            "Include the codes that mention “warfarin sodium”, apart from branded products?",
            "1 3",
        ),
        ("says:gout&system:SNOMED+CT", "Include the SNOMED CT codes that mention “gout”?", "4 5"),
        ("code:SNOMED+CT:4", "Include 4 Chronic gout (disorder)?", "4"),
    ],
)
def test_codes_without_a_hierarchy_are_asked_about_by_kind_and_wording(question, text, codes):
    pool = [
        Code(RXNORM, "1", "warfarin sodium 5 MG Oral Tablet"),
        Code(RXNORM, "2", "warfarin sodium 5 MG Oral Tablet [Coumadin]"),
        Code(RXNORM, "3", "warfarin sodium 2 MG Oral Tablet"),
        Code(SNOMED, "4", "Chronic gout (disorder)"),
        Code(SNOMED, "5", "Gout of hand (disorder)"),
        Code(RXNORM, "6", "heparin 5 UNT Injection [Hepflush]"),
    ]
    guide = Guide([Prospect(code, 0.5, "drafted") for code in pool], lambda system: None)
    covered, words = guide.covered_by(question, ())
    assert (words, [code.code for code in covered if code.code != "6"]) == (text, codes.split())


def test_the_estimate_agrees_with_drawing_sets_and_keeping_those_that_fit():
    pool = [Code(ICD10CM, f"A0{n // 3}.{n}", f"Fever of type {n % 3}") for n in range(9)]
    guide = Guide(
        [Prospect(code, 0.2 + n / 15, "candidate") for n, code in enumerate(pool)], lambda system: None
    )
    said = {0: "yes", 4: "no", 8: "yes"}
    answers = [Answered(Answer(f"code:x:{n}", reply), (pool[n],)) for n, reply in said.items()]
    covariance = beliefs.infer(guide.prior, []).covariance(np.arange(9))
    draws = np.random.default_rng(0).multivariate_normal(guide.prior.means, covariance, 200_000) > 0
    fitting = draws[np.all([draws[:, n] == (reply == "yes") for n, reply in said.items()], axis=0)]
    assert guide.estimate(answers, {}).probabilities == pytest.approx(fitting.mean(axis=0), abs=0.06)


def test_answers_in_a_file_give_the_same_draft_in_any_process_and_format(indexed, cli, tmp_path):
    (first,) = cli("valueset", "draft", "Asthma", "--format", "json").json
    answers = [
        {"question": q["id"], "answer": a} for q, a in zip(first["questions"], ("no", "yes"), strict=False)
    ]
    (lines := tmp_path / "in.jsonl").write_text(json.dumps({"title": "Asthma", "answers": answers}))
    cell = "; ".join(f"{each['question']}={each['answer'].upper()}" for each in answers)
    (table := tmp_path / "in.csv").write_text(f"title,answers\nAsthma,{cell}\n")
    command = [sys.executable, "-m", "clinvouch", "valueset", "draft", "--from", lines, "--format", "json"]
    apart = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [apart] == cli("valueset", "draft", "--from", table, "--format", "json").json
    assert [each["answer"] for each in apart["answers"]] == ["no", "yes"]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([{"question": "q1", "answer": "yes"}], "not the id of a question"),
        ([{"question": SEQUELAE, "answer": "maybe"}], "Give yes, no or some"),
        ([{"id": SEQUELAE, "answer": True}], "Give the answers as"),
        ([{"question": SEQUELAE, "answer": "no"}] * 201, "the limit is 200"),
    ],
)
def test_a_bad_answer_is_refused_with_its_place(tmp_path, answers, cause):
    (path := tmp_path / "in.jsonl").write_text(json.dumps({"title": "Gout", "answers": answers}))
    with pytest.raises(InputError, match=f"in.jsonl.*{cause}"):
        valuesets.read_requests(path)


def test_an_answer_about_no_code_says_so_and_a_second_one_replaces_the_first(draft):
    assert "had no effect" in draft("Gout", answers=[Answer(under("Z99.99"), "yes")]).notices[-1]
    assert "M10.9" in included(draft("Gout", answers=[Answer(under("M10"), r) for r in ("no", "yes")]))


def test_the_terminal_asks_undoes_and_keeps_the_answers(indexed, cli, monkeypatch):
    first = valuesets.draft("Asthma").questions[0]
    monkeypatch.setattr("sys.stdin", io.StringIO("what?\nl\ny\nu\nno\np\n"))
    outcome = cli("valueset", "draft", "Asthma", "--ask", "--format", "json")
    assert [(each["question"], each["answer"]) for each in outcome.json[0]["answers"]] == [(first.id, "no")]
    review = valuesets.Reviews().read("asthma")
    assert [each.text for each in review.answers] == [first.text]
    assert {c.code for c in review.code_set().codes} == {
        c["code"] for c in outcome.json[0]["candidates"] if c["included"]
    }


def test_a_model_can_answer_the_questions_and_cannot_add_a_code(draft, llm_server):
    def respond(request):
        replies = ["no" if "chronic" in line.lower() else "yes" for line in request.text.splitlines()[1:]]
        said = [{"number": n, "answer": reply} for n, reply in enumerate(replies, 1)]
        return {"answers": [*said, {"number": 99, "answer": "yes"}]}

    llm_server.respond = respond
    with Client(Config("openai:test")) as llm:
        made = draft("Gout", llm=llm, method=Method(selector="questions"))
    verdict_of = {code: ruling.verdict for ruling in made.llm.rulings for code in ruling.codes}
    assert set(verdict_of.values()) == {"yes", "no"}
    assert all((verdict == "yes") == (code in included(made)) for code, verdict in verdict_of.items())
    assert {each.code for each in made.candidates} == {each.code for each in draft("Gout").candidates}
    assert (made.answers, set(made.llm.rejected)) == ((), {"99"})
