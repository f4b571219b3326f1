import pickle
import random
import time
from dataclasses import replace
from itertools import count, islice
from threading import Barrier, Lock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, create_model

from clinvouch.errors import InputError, NotFoundError
from clinvouch.llm import Client, Config, Records, Usage, Waiting, estimate_tokens
from tests.llm.toy import MEASURE, Size, ask, letters, respond, run_all
from tests.llm_servers import completion


@pytest.fixture(autouse=True)
def scripted(llm_server):
    llm_server.respond = respond


def measure(session, word):
    return session.ask(MEASURE, word).size


def test_outcomes_come_in_order_with_no_more_calls_in_flight_than_allowed(llm_server):
    flying, most, lock, delays = 0, 0, Lock(), random.Random(1)

    def slow(request):
        nonlocal flying, most
        with lock:
            flying += 1
            most = max(most, flying)
        time.sleep(0.02 + delays.random() / 50)
        with lock:
            flying -= 1
        return respond(request)

    llm_server.respond = slow
    words = [f"{'a' * size}-{'b' * size}-{'c' * size}" for size in range(1, 7)]
    outcomes, _ = run_all(llm_server.config(concurrency=3), words)
    assert [outcome.result for outcome in outcomes] == [3, 6, 9, 12, 15, 18]
    assert 2 <= most <= 3


def test_branches_of_one_input_run_side_by_side(llm_server):
    meeting = Barrier(2, timeout=20)
    llm_server.respond = lambda request: (meeting.wait(), respond(request))[1]

    def job(session, _):
        return session.both(lambda: measure(session, "ab"), lambda: measure(session, "abc"))

    assert run_all(llm_server.config(), [None], job)[0][0].result == (2, 3)


def test_inputs_are_read_lazily_and_no_call_starts_after_the_client_closes(llm_server):
    with Client(llm_server.config(concurrency=2)) as client:
        outcomes = client.map(measure, map(str, count()))
        assert [outcome.result for outcome in islice(outcomes, 3)] == [1, 1, 1]
    sent = len(llm_server.requests)
    outcomes.close()
    assert sent == len(llm_server.requests) == len(Records().latest(100)) <= 11


def test_a_second_run_gives_the_same_outcomes_and_pays_nothing(llm_server):
    first, paid = run_all(llm_server.config(), ["ab-c", "d"])
    second, totals = run_all(llm_server.config(), ["ab-c", "d"])
    assert second == first
    assert len(llm_server.requests) == 5
    assert (totals.spent, totals.cached) == (Usage(), paid.spent)


def test_one_question_asked_by_many_inputs_at_once_is_sent_once(llm_server):
    outcomes, _ = run_all(llm_server.config(concurrency=8), ["same"] * 8, measure)
    assert [outcome.result for outcome in outcomes] == [4] * 8
    assert len(llm_server.requests) == 1


def test_any_change_to_the_request_misses_the_cache(llm_server):
    config = llm_server.config()
    ask(config)
    ask(config, "aspirin ")
    ask(replace(config, model="openai:other"))
    ask(replace(config, endpoint=f"{llm_server.url}/other"))
    for change in ({"version": 2}, {"system": "Count."}, {"answer": create_model("Other", size=float)}):
        ask(config, prompt=replace(MEASURE, **change))
    assert len(llm_server.requests) == 7


def test_an_outcome_links_to_the_record_of_each_call(llm_server):
    llm_server.respond = lambda request: completion('{"size": 7}', usage=(40, 5))
    [outcome], _ = run_all(llm_server.config(), ["aspirin"], measure)
    [record] = Records().attempts(*outcome.calls)
    assert (record.model, record.served_by, record.prompt, record.version) == (
        *("openai:test", "test-1", "measure", 1),
    )
    assert (record.request, record.answer) == (llm_server.requests[0].body, '{"size": 7}')
    assert outcome.usage == Usage(1, 40, 5)


def test_a_jobs_own_error_fails_that_input_alone(llm_server):
    def job(session, word):
        if word == "bad":
            raise NotFoundError("No such subject.")
        return measure(session, word)

    outcomes, totals = run_all(llm_server.config(), ["a", "bad", "abc"], job)
    assert [(o.status, o.result, o.reason) for o in outcomes] == [
        ("done", 1, None),
        ("failed", None, "No such subject."),
        ("done", 3, None),
    ]
    assert totals.failed_inputs == 1


def test_a_dry_run_counts_what_is_not_cached_and_sends_nothing(llm_server):
    run_all(llm_server.config(), ["a"])
    outcomes, totals = run_all(llm_server.config(dry_run=True), ["a", "b-c", "b-c", "d"])
    assert [outcome.status for outcome in outcomes] == ["done", "waiting", "waiting", "waiting"]
    assert totals.pending.calls == 2
    assert totals.pending.input_tokens > 100
    assert len(llm_server.requests) == 2


def test_a_single_input_raises_waiting(llm_server):
    with Client(llm_server.config(dry_run=True)) as client, pytest.raises(Waiting):
        client.run(letters, "a")


@pytest.mark.parametrize("cap", [0, 500, 1500, 4000])
def test_the_cap_holds_when_every_answer_is_as_long_as_it_may_be(llm_server, cap):
    llm_server.respond = lambda r: completion('{"size": 1}', usage=(100, r.body["max_completion_tokens"]))
    config = llm_server.config(token_cap=cap, concurrency=4, output_tokens=500)
    outcomes, totals = run_all(config, list("abcdefghij"), measure)
    assert cap - 500 < totals.spent.tokens <= cap
    assert sum(outcome.status == "waiting" for outcome in outcomes) == 10 - len(llm_server.requests)


def test_a_cap_below_the_output_limit_still_buys_short_answers_and_the_next_run_continues(llm_server):
    llm_server.respond = lambda request: completion('{"size": 1}', usage=(100, 10))
    config = llm_server.config(token_cap=1000)
    assert run_all(config, list("abcdefghij"), measure)[1].spent.calls == 6
    outcomes, totals = run_all(config, list("abcdefghij"), measure)
    assert ({outcome.status for outcome in outcomes}, totals.spent.calls) == ({"done"}, 4)


def test_a_question_that_fills_its_room_is_sent_whole_and_a_longer_one_is_refused(llm_server):
    config = llm_server.config(context_tokens=2000)
    with Client(config) as client:
        room = client.run(lambda session, _: session.room(MEASURE), None)
    assert 1000 < room < 1500
    assert ask(config, "7" * room).size == room
    with pytest.raises(InputError, match="Nothing was cut or sent"):
        ask(config, "7" * (room + 1))
    assert len(llm_server.requests) == 1


@given(st.lists(st.text(), min_size=1))
def test_the_estimates_of_lines_add_up(lines):
    assert estimate_tokens("\n".join(lines)) == sum(map(estimate_tokens, lines)) + len(lines) - 1


def test_a_worker_gets_the_endpoint_but_no_key(llm_server, monkeypatch):
    sent = pickle.dumps(Config("openai:test", token_cap=1000, concurrency=8))
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert pickle.loads(sent) == llm_server.config(token_cap=1000, concurrency=8)
    assert b"sk-test" not in sent


def test_a_schema_that_hosted_providers_refuse_is_refused_everywhere(llm_server):
    class Verdicts(BaseModel):
        by_id: dict[str, Size]

    with pytest.raises(TypeError, match="By Id"):
        ask(llm_server.config(), prompt=replace(MEASURE, answer=Verdicts))
