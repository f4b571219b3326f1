import subprocess
import sys

import pytest

from clinvouch.cli import main
from clinvouch.llm import Records
from tests.llm import toy
from tests.llm_servers import answer_batch, refusal


@pytest.fixture
def count(cli, llm_server):
    """Run a command that has the shared LLM options."""
    llm_server.respond = toy.respond
    main.app.command(toy.app)
    yield lambda *arguments: cli("toy", *arguments)
    del main.app["toy"]


def test_a_key_in_the_environment_turns_nothing_on(count, llm_server):
    assert count("a").code == 0
    refused = count("a", "--dry-run")
    assert (refused.code, llm_server.requests) == (2, [])
    assert "Add --llm" in refused.err


def test_a_run_ends_with_its_tokens_and_the_place_of_the_record(count):
    run = count("a-bb", "--llm", "openai:test")
    assert (run.code, run.out) == (0, "a-bb done 3\n")
    assert "New: 3 calls" in run.err
    assert str(Records().path) in run.err
    assert "New: none. Cached: 3 calls" in count("a-bb", "--llm", "openai:test").err


def test_a_dry_run_succeeds_and_writes_no_batch_file(count, llm_server, tmp_path):
    run = count("a", "b", "--llm", "openai:test", "--dry-run", "--batch-requests", tmp_path / "requests")
    assert (run.code, llm_server.requests, (tmp_path / "requests").exists()) == (0, [], False)
    assert "Dry run: 2 requests of about" in run.err


def test_a_failed_input_fails_the_command_after_the_other_results(count, llm_server):
    llm_server.respond = lambda request: refusal() if request.text == "bad" else toy.respond(request)
    run = count("bad", "good", "--llm", "openai:test")
    assert (run.code, run.out) == (5, "bad failed None\ngood done 4\n")
    assert "1 input failed" in run.err


def test_reaching_the_cap_is_not_success(count):
    run = count("a", "--llm", "openai:test", "--token-cap", 100)
    assert run.code == 6
    assert "cap of 100 tokens" in run.err


def test_batch_rounds_exit_with_6_until_the_job_is_done(count, llm_server, tmp_path):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    command = ["a-bb", "--llm", "openai:test"]
    run = count(*command, "--batch-requests", requests)
    assert run.code == 6
    assert "Wrote 1 request of" in run.err

    answer_batch(requests, results, toy.respond)
    assert "match no request of this run: 1" in count("other", *command[1:], "--batch-results", results).err
    assert "Add --batch-requests" in count(*command, "--batch-results", results).err
    assert count(*command, "--batch-requests", requests).code == 6

    answer_batch(requests, results, toy.respond)
    run = count(*command, "--batch-results", results)
    assert (run.code, run.out, llm_server.requests) == (0, "a-bb done 3\n", [])


def test_list_shows_no_text_and_show_gives_every_attempt(cli, llm_server):
    llm_server.script({"size": "creatinine"}, {"size": 7})
    toy.ask(llm_server.config(), "[bold]creatinine 4.2", toy.CHART)
    listed = cli("llm", "list", "--format", "json")
    assert [row["problem"] for row in listed.json] == [None, "the answer was not valid"]
    assert "creatinine" not in listed.out + cli("llm", "list").out

    call = listed.json[0]["call"]
    shown = cli("llm", "show", call[:6]).out
    assert shown.count("[bold]creatinine 4.2") == 2
    assert "Read the chart." in shown
    assert cli("llm", "show", call, "--format", "json").json[1]["answer"] == '{"size": 7}'
    assert cli("llm", "show", "nothing").code == 3


def test_purge_leaves_no_trace_of_patient_data_and_keeps_the_rest(cli, llm_server, workspace):
    llm_server.respond = toy.respond
    for number in range(10):
        toy.ask(llm_server.config(), f"{number} " + "creatinine " * 10 * number**2, toy.CHART)
        toy.ask(llm_server.config(), f"aspirin {number}")
    assert ": 10." in cli("llm", "purge").err
    assert not any(b"creatinine" in file.read_bytes() for file in workspace.root.glob("llm*"))
    assert len(Records().latest(100)) == 10
    cli("llm", "purge", "--all")
    assert Records().latest(100) == []


def test_the_options_load_no_sdk():
    probe = (
        "import sys, clinvouch.cli.llm_options; print({'openai', 'pydantic', 'httpx2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
