import logging

import pytest

from clinvouch.errors import InputError
from clinvouch.llm import CallError, Config, ProviderError, Records
from tests.llm.toy import CHART, SPLIT, ask, respond
from tests.llm_servers import Response, error


@pytest.fixture
def origin(llm_server):
    llm_server.respond = respond
    return llm_server.url.removesuffix("/v1")


def message(text, stop_reason="end_turn"):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
    usage = {"input_tokens": 30, "output_tokens": 9}
    return Response({"type": "message", "content": content, "stop_reason": stop_reason, "usage": usage})


def test_openai_gets_a_strict_schema_and_is_asked_to_store_nothing(llm_server, origin):
    ask(Config("openai:gpt-5"), prompt=SPLIT)
    [request] = llm_server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-test-key")
    assert request.body == {
        "model": "gpt-5",
        "messages": [
            {"role": "system", "content": "Split the word."},
            {"role": "user", "content": "aspirin"},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {
                "name": "split",
                "strict": True,
                "schema": {
                    "type": "object",
                    "properties": {"parts": {"type": "array", "items": {"type": "string"}, "maxItems": 5}},
                    "required": ["parts"],
                    "additionalProperties": False,
                },
            },
        },
        "max_completion_tokens": 16_000,
        "temperature": 0,
        "store": False,
    }


@pytest.mark.parametrize("key", ["sk-test-key", "x"])
def test_options_that_a_model_refuses_are_dropped_and_the_record_shows_it(llm_server, monkeypatch, key):
    def choosy(request):
        if "temperature" in request.body:
            return error(400, "Unsupported value: only the default (1) is supported.", param="temperature")
        if "max_completion_tokens" in request.body:
            return error(400, "Unrecognized request argument supplied: max_completion_tokens")
        return respond(request)

    monkeypatch.setenv("OPENAI_API_KEY", key)
    llm_server.respond = choosy
    assert ask(llm_server.config()).size == 7
    [record] = Records().latest(5)
    assert record.request["max_tokens"] == 16_000
    assert "temperature" not in record.request


def test_azure_gets_its_own_path_and_key_and_no_bounds_which_are_checked_here(
    llm_server, origin, monkeypatch
):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{origin}/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    with pytest.raises(CallError, match="at most 5 items"):
        ask(Config("azure:my-deployment"), "a-b-c-d-e-f", SPLIT)
    request = llm_server.requests[0]
    assert (request.path, request.body["model"]) == ("/openai/v1/chat/completions", "my-deployment")
    assert request.headers["authorization"] == "Bearer azure-key"
    parts = request.body["response_format"]["json_schema"]["schema"]["properties"]["parts"]
    assert parts == {"type": "array", "items": {"type": "string"}, "description": "(maxItems: 5)"}


@pytest.mark.parametrize(("provider", "limit"), [("ollama", 1024), ("vllm", 2048), ("llamacpp", 2048)])
def test_a_local_server_sees_the_schema_and_nothing_meant_for_openai(
    llm_server, origin, monkeypatch, provider, limit
):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", origin)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret\nauthorization: Bearer secret")
    ask(Config(f"{provider}:qwen3:8b"))
    [request] = llm_server.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "qwen3:8b")
    assert (request.body["max_tokens"], request.body["temperature"]) == (limit, 0)
    assert '"required":["size"]' in request.system
    assert "secret" not in str(request.headers)
    assert "sk-test" not in str(request.headers)


@pytest.mark.parametrize(
    ("provider", "context", "effort"),
    [("ollama", None, "none"), ("ollama", 32_768, None), ("vllm", None, None)],
)
def test_ollama_thinks_only_where_the_answer_has_room(
    llm_server, origin, monkeypatch, provider, context, effort
):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", origin)
    ask(Config(f"{provider}:qwen3:8b", context_tokens=context))
    assert llm_server.requests[0].body.get("reasoning_effort") == effort


def test_an_answer_from_an_ollama_that_would_cut_the_prompt_is_not_used(llm_server):
    llm_server.respond = respond
    llm_server.pages["/api/ps"] = {"models": [{"name": "qwen3:latest", "context_length": 4096}]}
    with pytest.raises(ProviderError, match="OLLAMA_CONTEXT_LENGTH=32000"):
        ask(llm_server.config("ollama:qwen3", context_tokens=32_000))
    assert Records().latest(1) == []
    assert ask(llm_server.config("ollama:qwen3")).size == 7


def test_anthropic_is_asked_through_its_messages_api_and_logs_no_request(
    llm_server, origin, monkeypatch, caplog
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", origin)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-key")
    llm_server.script(error(529, "Overloaded"), message('{"size": 7}'))
    with caplog.at_level(logging.DEBUG):
        assert ask(Config("anthropic:claude-test"), "creatinine 4.2", CHART).size == 7
    request = llm_server.requests[1]
    assert (request.path, "sk-ant-key" in str(request.headers)) == ("/v1/messages", True)
    assert request.body.keys() == {"model", "system", "messages", "output_config", "max_tokens"}
    assert request.body["output_config"]["format"]["schema"]["additionalProperties"] is False
    assert Records().latest(1)[0].usage.tokens == 39
    assert "creatinine" not in caplog.text
    assert "sk-ant-key" not in caplog.text


def test_anthropic_is_told_that_a_field_with_a_default_is_required(llm_server, origin):
    llm_server.script(message('{"parts": []}'))
    ask(Config("anthropic:claude-test", endpoint=origin), prompt=SPLIT)
    schema = llm_server.requests[0].body["output_config"]["format"]["schema"]
    assert schema["required"] == ["parts"]
    assert "maxItems" not in schema["properties"]["parts"]


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        (message('{"size": 1}', "refusal"), "refused"),
        (message('{"size": 1}', "max_tokens"), "cut off"),
        (message('{"size": 1}', "model_context_window_exceeded"), "cut off"),
        (message('{"size": 1}', "schema_enforcement_failed"), "could not hold the answer"),
        (message("Seven.", "end_turn"), "not valid"),
        (Response("<html>"), "not a model's answer"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "--context-tokens"),
    ],
)
def test_anthropics_ways_to_fail_are_told_apart(llm_server, origin, response, problem):
    llm_server.script(response)
    with pytest.raises(CallError, match=problem):
        ask(Config("anthropic:claude-test", endpoint=origin))


@pytest.mark.parametrize(
    ("model", "options", "advice"),
    [
        ("gpt-5", {}, "PROVIDER:MODEL"),
        ("openai:", {}, "PROVIDER:MODEL"),
        ("gemini:pro", {}, "llamacpp"),
        ("azure:gpt-5", {}, "AZURE_OPENAI_ENDPOINT"),
        ("vllm:m", {"endpoint": "localhost:8000"}, "VLLM_BASE_URL"),
        ("vllm:m", {"endpoint": "http://localhost:port"}, "VLLM_BASE_URL"),
        ("vllm:m", {"endpoint": "http://me:hunter2@localhost"}, "VLLM_API_KEY"),
        ("vllm:m", {"concurrency": 0}, "concurrency to 1 or more"),
        ("vllm:m", {"token_cap": -1}, "token cap to 0 or more"),
        ("vllm:m", {"timeout": 0}, "timeout"),
        ("vllm:m", {"output_tokens": 9000}, "no room"),
    ],
)
def test_a_bad_configuration_says_what_to_change(monkeypatch, model, options, advice):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    with pytest.raises(InputError, match=advice) as refused:
        Config(model, **options)
    assert "hunter2" not in str(refused.value)
