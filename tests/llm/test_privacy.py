import logging
import os
import stat

import httpx2
import pytest

from clinvouch.llm import CallError, Config, PrivacyError, ProviderError, Records, Waiting
from tests.llm.toy import CHART, SPLIT, ask, respond, run_all
from tests.llm_servers import Response, completion, error, scripted_server

REMOTE = "https://llm.hospital.example/v1"
VALUE = "creatinine 4.2"


@pytest.fixture
def sent(monkeypatch):
    """The addresses of the requests that would have left the machine. No socket is opened."""
    urls = []

    def answer(transport, request):
        urls.append(str(request.url))
        return httpx2.Response(200, json=completion('{"size": 1, "parts": []}').body)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", answer)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-key")
    return urls


def approve(workspace, endpoint):
    workspace.settings_path.write_text(f'approved_endpoints = ["{endpoint}"]')


@pytest.mark.parametrize(
    "endpoint",
    [REMOTE, "http://localhost.example/v1", "http://127.0.0.1.example/v1", "http://192.0.2.7:8000/v1"],
)
def test_patient_data_is_not_sent_beyond_loopback(sent, endpoint):
    with pytest.raises(PrivacyError, match="approved_endpoints") as refused:
        run_all(Config("openai:m", endpoint), [VALUE], lambda session, text: session.ask(CHART, text))
    assert sent == []
    assert VALUE not in str(refused.value)


@pytest.mark.parametrize("endpoint", ["http://localhost:1/v1", "http://127.0.0.1:1/v1", "http://[::1]:1/v1"])
def test_loopback_needs_no_approval_and_no_notice(sent, caplog, endpoint):
    ask(Config("openai:m", endpoint), VALUE, CHART)
    assert (sent, caplog.text) == ([f"{endpoint}/chat/completions"], "")


@pytest.mark.parametrize(
    "entry", [REMOTE, f"{REMOTE}/", "https://LLM.hospital.example:443", "llm.hospital.example"]
)
def test_an_approved_endpoint_gets_patient_data(sent, workspace, caplog, entry):
    approve(workspace, entry)
    ask(Config("openai:m", REMOTE), VALUE, CHART)
    assert sent == [f"{REMOTE}/chat/completions"]
    assert f"Sending patient data to {REMOTE}" in caplog.text


@pytest.mark.parametrize(
    "endpoint",
    [
        "http://llm.hospital.example/v1",
        "https://llm.hospital.example:8443/v1",
        "https://llm.hospital.example.other.example/v1",
        "https://llm.hospital.example/v10",
        "https://llm.hospital.example/v1/../other",
    ],
)
def test_approval_does_not_stretch_to_a_similar_address(sent, workspace, endpoint):
    approve(workspace, REMOTE)
    with pytest.raises(PrivacyError):
        ask(Config("openai:m", endpoint), VALUE, CHART)
    assert sent == []


def test_a_cloud_model_behind_a_local_ollama_is_remote(sent):
    with pytest.raises(PrivacyError, match=r"ollama\.com"):
        ask(Config("ollama:gpt-oss:120b-cloud"), VALUE, CHART)
    assert sent == []


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("counts_as_remote", [False, True])
def test_a_proxy_variable_is_ignored_for_patient_data(llm_server, monkeypatch, provider, counts_as_remote):
    llm_server.script(error(400))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-key")
    monkeypatch.setattr("clinvouch.llm.live.is_loopback", lambda url: not counts_as_remote)
    with scripted_server() as proxy:
        use_proxy(monkeypatch, proxy)
        with pytest.raises(CallError):
            ask(llm_server.config(f"{provider}:m"), VALUE, CHART)
    assert (len(llm_server.requests), proxy.requests) == (1, [])


def test_other_requests_to_a_remote_endpoint_do_use_the_proxy(llm_server, monkeypatch):
    monkeypatch.setattr("clinvouch.llm.live.is_loopback", lambda url: False)
    with scripted_server() as proxy:
        proxy.respond = respond
        use_proxy(monkeypatch, proxy)
        assert ask(llm_server.config()).size == 7
    assert (llm_server.requests, len(proxy.requests)) == ([], 1)


def use_proxy(monkeypatch, proxy):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_redirect_is_not_followed(llm_server, provider):
    with scripted_server() as elsewhere:
        llm_server.script(Response("", 307, {"location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(ProviderError, match="Redirects are never followed"):
            ask(llm_server.config(f"{provider}:m"), VALUE, CHART)
    assert elsewhere.requests == []


@pytest.mark.parametrize("endpoint", [REMOTE, "http://127.0.0.1:8000/v1"])
def test_a_batch_file_of_patient_data_needs_approval_even_for_loopback(workspace, tmp_path, endpoint):
    path = tmp_path / "out" / "requests.jsonl"
    config = Config("openai:m", endpoint, batch_requests=path)
    with pytest.raises(PrivacyError, match="batch file"):
        ask(config, VALUE, CHART)
    assert list(path.parent.iterdir()) == []
    approve(workspace, endpoint)
    with pytest.raises(Waiting):
        ask(config, VALUE, CHART)
    assert VALUE in path.read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, Records().path)} == {0o600}


def test_the_user_hears_once_where_their_text_goes_before_it_goes(sent, monkeypatch):
    monkeypatch.setattr("clinvouch.llm.privacy.notify", sent.append)
    run_all(Config("openai:m", REMOTE), ["a", "b", "c"])
    assert sent == [f"Sending your text to {REMOTE} (m).", *[f"{REMOTE}/chat/completions"] * 3]


def test_a_missing_key_is_named_before_anything_is_sent(sent, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(ProviderError, match="Set OPENAI_API_KEY"):
        ask(Config("openai:m", REMOTE), prompt=SPLIT)
    assert sent == []


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_key_that_the_server_repeats_reaches_no_error_log_or_record(llm_server, caplog, status):
    llm_server.respond = lambda request: error(status, f"Bad header {request.headers['authorization']}")
    with caplog.at_level(logging.DEBUG), pytest.raises((CallError, ProviderError)) as failed:
        ask(llm_server.config(retries=0))
    assert "sk-test-key" not in f"{failed.value} {caplog.text} {Records().latest(5)}"


@pytest.mark.parametrize("response", [error(400, f"Cannot read {VALUE}"), completion(None, refusal=VALUE)])
def test_patient_values_that_the_server_repeats_reach_no_error_or_log(llm_server, caplog, response):
    llm_server.script(response)
    with caplog.at_level(logging.DEBUG), pytest.raises(CallError) as failed:
        ask(llm_server.config(), VALUE, CHART)
    assert VALUE not in f"{failed.value} {caplog.text}"
