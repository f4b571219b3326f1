import json
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import batch_text
from clinvouch.errors import InputError, NotFoundError
from clinvouch.llm import Client, Config, Records
from tests.llm.toy import MEASURE, SPLIT, respond, run_all
from tests.llm_servers import answer_batch, completion, cut_off, error, refusal
from tests.terminology.formats.test_fuzz import thorough, with_a_strange_value

WORDS = ["a-bb", "ccc-bb", "dddd"]


@pytest.fixture
def requests(tmp_path):
    return tmp_path / "requests.jsonl"


@pytest.fixture
def results(tmp_path):
    path = tmp_path / "results.jsonl"
    path.touch()
    return path


@pytest.fixture
def config(requests, results, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delattr("clinvouch.llm.live.connect")
    return Config("openai:gpt-5", batch_requests=requests, batch_results=(results,))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_job_takes_as_many_rounds_as_it_needs_with_no_key_and_no_network(config, requests, results):
    rounds = []
    for _ in range(2):
        outcomes, _ = run_all(config, WORDS)
        assert {outcome.status for outcome in outcomes} == {"waiting"}
        rounds.append([request.text for request in answer_batch(requests, results, respond)])
    outcomes, _ = run_all(config, WORDS)
    assert rounds == [WORDS, ["a", "bb", "ccc", "dddd"]]
    assert [outcome.result for outcome in outcomes] == [3, 5, 4]
    assert requests.read_text() == ""
    assert run_all(Config("openai:gpt-5"), WORDS)[0] == outcomes


def test_a_request_is_in_the_batch_apis_form_without_a_temperature_that_could_fail_it(config, requests):
    [outcome], _ = run_all(config, ["a"])
    [line] = lines(requests)
    assert line.pop("body").keys() == {
        "model",
        "messages",
        "response_format",
        "max_completion_tokens",
        "store",
    }
    assert line == {"custom_id": outcome.calls[0], "method": "POST", "url": "/v1/chat/completions"}


def test_independent_branches_share_their_rounds(config, requests):
    def job(session, _):
        return session.both(lambda: session.ask(SPLIT, "x"), lambda: session.ask_all(MEASURE, ["y", "z"]))

    run_all(config, [None], job)
    assert len(lines(requests)) == 3


@pytest.mark.parametrize("bad", [error(500), refusal(), cut_off(), "Sorry.", {"parts": 3}, {}])
def test_a_bad_result_is_recorded_and_asked_again(config, requests, results, bad):
    run_all(config, ["a", "b"])
    answer_batch(requests, results, lambda request: bad if request.text == "a" else respond(request))
    outcomes, totals = run_all(config, ["a", "b"])
    assert totals.rejected_results == 1
    assert Records().attempts(*outcomes[0].calls)[0].problem
    again = answer_batch(requests, results, respond)
    assert [(request.prompt, request.text[0]) for request in again] == [("split", "a"), ("measure", "b")]


def test_results_may_be_partial_expired_and_spread_over_files(config, requests, results, tmp_path):
    run_all(config, WORDS)
    answer_batch(requests, results, respond)
    third, second, first = lines(results)
    expired = {"response": None, "error": {"code": "batch_expired", "message": "Not run in time."}}
    errors = tmp_path / "errors.jsonl"
    errors.write_text(f"{json.dumps(first | expired)}\n\n{json.dumps(second | expired)}\n")
    results.write_text(json.dumps(first))
    _, totals = run_all(replace(config, batch_results=(results, errors)), WORDS)
    assert [line["custom_id"] for line in lines(requests)[2:]] == [second["custom_id"], third["custom_id"]]
    assert totals.rejected_results == 1


def test_the_cap_counts_the_most_that_a_batch_could_cost(config, requests):
    _, totals = run_all(replace(config, token_cap=2400, output_tokens=1000), WORDS)
    assert (len(lines(requests)), totals.capped_requests) == (2, 1)


def test_a_full_file_leaves_the_rest_for_the_next_round(config, requests, monkeypatch):
    monkeypatch.setattr("clinvouch.llm.batch._MOST_REQUESTS", 2)
    _, totals = run_all(config, WORDS)
    assert (len(lines(requests)), totals.postponed_requests, totals.waiting_inputs) == (2, 1, 3)


def test_a_wrong_results_file_is_named_and_the_requests_are_kept(config, requests, results, tmp_path):
    run_all(config, WORDS)
    results.write_text(written := requests.read_text())
    with pytest.raises(InputError, match="line 1 is not a batch result"):
        run_all(config, WORDS)
    with pytest.raises(NotFoundError):
        run_all(replace(config, batch_results=(tmp_path / "missing",)), WORDS)
    with pytest.raises(InputError, match="overwrite"):
        replace(config, batch_requests=results)
    assert requests.read_text() == written


def test_a_batch_is_answered_as_text(config, requests, results, tmp_path, capsys):
    run_all(config, WORDS)
    first, second, third = (line["custom_id"] for line in lines(requests))
    batch_text.show(requests)
    shown = capsys.readouterr().out
    assert shown.count("Split the word.") == 1
    assert f"--- REQUEST {second} ---\nccc-bb\n" in shown

    answers = tmp_path / "answers.jsonl"
    given = [{"id": first, "answer": {"parts": []}}, {"id": second, "answer": {"parts": "bb"}}]
    answers.write_text("\n".join([*map(json.dumps, given), "That is all."]))
    assert batch_text.collect(requests, answers, output=results) == 1
    assert f"Missing: {second} {third}" in capsys.readouterr().out
    assert [outcome.result for outcome in run_all(config, WORDS)[0]] == [0, None, None]


def test_text_files_stay_within_their_size_and_lose_nothing(config, requests, tmp_path):
    words = [f"word {number}\n" * 20 for number in range(10)] + ["long line\n" * 300]
    run_all(config, words)
    batch_text.show(requests, output_dir=tmp_path / "parts", max_characters=1000)
    texts = [path.read_text() for path in (tmp_path / "parts").iterdir()]
    assert max(map(len, texts)) <= 1000
    assert all(any(word in text and "Split the word." in text for text in texts) for word in words[:10])
    assert sum(text.count("long line\n") for text in texts) == 300


WORD_NUMBERS = count()


@thorough
@given(st.sampled_from([completion('{"size": 1}', usage=(9, 9)), error(400, code="x")]), st.data())
def test_a_result_with_a_strange_value_is_used_or_explained(results, response, data):
    config, word = Config("openai:gpt-5", batch_results=(results,)), str(next(WORD_NUMBERS))
    with Client(replace(config, batch_results=(), dry_run=True)) as client:
        call = client.run(lambda session, _: session.call_id(MEASURE, word), None)
    wrapped = {"status_code": response.status, "body": response.body}
    results.write_text(with_a_strange_value({"custom_id": call, "response": wrapped, "error": None}, data))
    with suppress(InputError):
        [outcome], _ = run_all(config, [word], lambda session, word: session.ask(MEASURE, word).size)
        assert (outcome.status, outcome.result) in [("done", 1), ("waiting", None)]
