import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import WorkspaceError
from clinvouch.llm import CallError, Config, ProviderError, Records
from clinvouch.llm.chat import read_anthropic_message, read_completion, read_error
from tests.llm.toy import SPLIT, ask, respond, run_all
from tests.llm_servers import Response, completion, cut_off, error, refusal

GOOD = {"size": 7}

FAULTS = {
    "500": (error(500), "status 500"),
    "broken JSON": ('{"size": ', "not valid"),
    "another schema": ({"length": 7}, "size: Field required"),
    "no content": (completion(None), "not valid"),
    "a web page": (Response("<html>Sign in</html>"), "not a model's answer"),
    "no choices": (Response({"choices": []}), "not a model's answer"),
    "half a reply": (Response("{", headers={"content-length": 50}), "connection was lost"),
    "refusal": (refusal(), "refused"),
    "cut off": (cut_off(), "Raise --output-tokens"),
    "cut off after valid JSON": (cut_off('{"size": 1}'), "cut off"),
    "content filter": (completion('{"size": 1}', finish_reason="content_filter"), "content filter"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_passing_fault_is_retried(llm_server, name):
    llm_server.script(FAULTS[name][0], GOOD)
    assert ask(llm_server.config()).size == 7
    assert len(llm_server.requests) == 2


@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_is_reported_and_never_cached(llm_server, name):
    fault, message = FAULTS[name]
    llm_server.script(fault)
    with pytest.raises(CallError, match=message):
        ask(llm_server.config(retries=2))
    assert len(llm_server.requests) == 3
    llm_server.script(GOOD)
    assert ask(llm_server.config()).size == 7


def test_429_waits_as_long_as_it_is_told(llm_server):
    times = []
    llm_server.script(
        lambda _: times.append(time.monotonic()) or error(429, headers={"retry-after": "1"}),
        lambda _: times.append(time.monotonic()) or GOOD,
    )
    assert ask(llm_server.config()).size == 7
    assert times[1] - times[0] >= 1


def test_a_hang_times_out_and_is_retried(llm_server):
    llm_server.script(llm_server.hang, GOOD)
    assert ask(llm_server.config(timeout=0.5)).size == 7
    llm_server.script(llm_server.hang)
    with pytest.raises(CallError, match=r"no answer came within 0\.2 seconds"):
        ask(llm_server.config(timeout=0.2, retries=0), "another")


def test_a_failed_branch_fails_its_input_and_the_other_branches_are_kept(llm_server):
    llm_server.respond = lambda request: refusal() if request.text == "bad" else respond(request)
    outcomes, _ = run_all(llm_server.config(), ["a-bad-cc", "ddd"])
    assert [(outcome.status, outcome.result) for outcome in outcomes] == [("failed", None), ("done", 3)]
    llm_server.respond = respond
    outcomes, totals = run_all(llm_server.config(), ["a-bad-cc", "ddd"])
    assert ([outcome.result for outcome in outcomes], totals.spent.calls) == ([6, 3], 1)


def test_an_empty_object_is_not_taken_for_an_empty_selection(llm_server):
    llm_server.script({})
    with pytest.raises(CallError, match="parts: Field required"):
        ask(llm_server.config(), prompt=SPLIT)


def test_the_model_is_told_what_the_jobs_check_found(llm_server):
    def positive(answer):
        if answer.size < 0:
            raise ValueError("the size is negative")

    llm_server.script({"size": -1}, GOOD)
    assert ask(llm_server.config()).size == -1
    llm_server.script({"size": -1}, GOOD)
    assert ask(llm_server.config(), check=positive).size == 7
    assert "the size is negative" in llm_server.requests[-1].text
    assert [record.problem for record in Records().latest(2)] == [None, "the answer was not valid"]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(400, "Filtered.", code="content_filter", param="prompt"), "content filter"),
        (error(400, "Too many tokens.", code="context_length_exceeded"), "--context-tokens"),
        (error(400, "Invalid schema."), "Invalid schema"),
    ],
)
def test_a_rejected_request_is_not_sent_again(llm_server, response, message):
    llm_server.script(response)
    with pytest.raises(CallError, match=message):
        ask(llm_server.config())
    assert len(llm_server.requests) == 1


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "OPENAI_API_KEY"), (403, "may use test"), (404, "name"), (429, "quota")]
)
def test_a_fault_that_would_fail_every_input_stops_the_run(llm_server, status, advice):
    llm_server.script(error(status))
    with pytest.raises(ProviderError, match=advice):
        run_all(llm_server.config(concurrency=2, retries=0), map(str, range(100)))
    assert len(llm_server.requests) <= 2


def test_nothing_more_is_paid_for_once_answers_cannot_be_kept(llm_server, monkeypatch):
    def full_disk(records, record):
        raise WorkspaceError("The disk is full.")

    monkeypatch.setattr(Records, "add", full_disk)
    llm_server.respond = respond
    with pytest.raises(WorkspaceError):
        run_all(llm_server.config(concurrency=2), map(str, range(100)))
    assert len(llm_server.requests) <= 2


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ProviderError, match=f"Could not connect to {url}/v1"):
            ask(Config("vllm:test", endpoint=url, retries=0))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_without_repeating_a_finished_call(llm_server, pytestconfig, stop):
    words = ["a-bb", "ccc-dddd", "eeeee-ffffff"]
    stuck = Event()

    def until_the_fifth(request):
        if len(llm_server.requests) < 5:
            return respond(request)
        stuck.set()
        return llm_server.hang(request)

    llm_server.respond = until_the_fifth
    command = [sys.executable, "-m", "tests.llm.toy", "toy", *words, "--llm=openai:test", "--concurrency=1"]
    with subprocess.Popen(
        command,
        cwd=pytestconfig.rootpath,
        stderr=subprocess.PIPE,
        text=True,
        # A test run that was started in the background ignores interrupts, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert stuck.wait(120)
            if stop == signal.SIGINT:
                process.send_signal(stop)
                assert "Interrupt again" in process.stderr.readline()
            process.send_signal(stop)
            assert process.wait(30) == -stop
        finally:
            process.kill()

    finished = [request.body for request in llm_server.requests[:4]]
    llm_server.respond = respond
    outcomes, totals = run_all(llm_server.config(), words)
    assert [outcome.result for outcome in outcomes] == [3, 7, 11]
    assert (totals.cached.calls, totals.spent.calls) == (4, 5)
    assert not any(request.body in finished for request in llm_server.requests[5:])


KEYS = st.sampled_from(["choices", "message", "content", "usage", "error", "text", "parts", "prompt_tokens"])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(ANY_JSON)
def test_any_reply_at_all_is_a_valid_answer_or_a_stated_problem(value):
    body = json.dumps(value).encode()
    for reply in (read_completion(body), read_anthropic_message(body)):
        assert reply.problem or isinstance(reply.text, str)
    assert read_error(400, value).problem
    with suppress(ValueError):
        assert SPLIT.parse(body.decode()).parts == value["parts"]
