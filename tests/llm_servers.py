"""Models for any test to call, behind the real protocol on loopback.

`llm_server` is scripted. Set its `respond` to a function of the request that returns the answer as a
dict, or raw text, or a `Response` for a fault; then use `--llm openai:test` or `llm_server.config()`:

    llm_server.respond = lambda request: {"ids": [1]} if request.prompt == "judge" else refusal()

`answer_batch(requests, results, respond)` answers a batch file with the same kind of function.

`llama_server` is a real llama.cpp server with a tiny model, whose answers fit the schema and mean
nothing. It gives a `Config`, and sets up `--llm llamacpp:tiny`. Tests that use it are skipped unless
CLINVOUCH_TEST_LLAMA_URL names a running server; `.ci/llama-server COMMAND` runs a command with one.
"""

import json
import os
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from clinvouch.llm import Config, chat


@dataclass
class Request:
    body: dict
    path: str = "/v1/chat/completions"
    headers: dict = field(default_factory=dict)

    @property
    def prompt(self):
        """The prompt's name, with `_` for each character other than letters, digits and `-`."""
        return self.body["response_format"]["json_schema"]["name"]

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: dict | str
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, *, finish_reason="stop", refusal=None, usage=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Response({"object": "chat.completion", "model": "test-1", "choices": [choice], "usage": counts})


def refusal():
    return completion(None, refusal="I cannot help with that.")


def cut_off(content='{"'):
    return completion(content, finish_reason="length")


def error(status, message="Something went wrong.", *, headers=None, **fields):
    """An error that asks to be retried at once, unless `headers` say otherwise."""
    return Response({"error": {"message": message, **fields}}, status, headers or {"retry-after-ms": "1"})


def _response(answer):
    if isinstance(answer, Response):
        return answer
    return completion(answer if isinstance(answer, str) else json.dumps(answer))


def answer_batch(requests, results, respond):
    """Write the results file for a file of requests, and return the requests."""
    lines = [json.loads(line) for line in Path(requests).read_bytes().splitlines()]
    with Path(results).open("w") as out:
        for line in reversed(lines):
            response = _response(respond(Request(line["body"])))
            wrapped = {"status_code": response.status, "body": response.body}
            print(json.dumps({"custom_id": line["custom_id"], "response": wrapped, "error": None}), file=out)
    return [Request(line["body"]) for line in lines]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(body, self.path, {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        try:
            response = _response(self.server.respond(request))
        except Exception as mistake:
            self.server.mistakes.append(mistake)
            response = error(400, repr(mistake))
        self._send(response)

    def do_GET(self):
        page = self.server.pages.get(self.path)
        self._send(Response(page) if page else error(404))

    def _send(self, response):
        payload = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        headers = {"content-type": "application/json", "content-length": len(payload), **response.headers}
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond = lambda request: error(400, "The test gave the server no script.")
        self.requests = []
        self.pages = {}
        self.mistakes = []
        self.released = Event()

    def script(self, *answers):
        """Give these answers in turn, and the last one from then on. One may be a function of the request."""
        queue = list(answers)

        def respond(request):
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            return answer(request) if callable(answer) else answer

        self.respond = respond

    def hang(self, request):
        """Answer nothing until the test ends."""
        self.released.wait()
        return error(500)

    def config(self, model="openai:test", **options):
        return Config(model, endpoint=self.url, **options)


@contextmanager
def scripted_server():
    with ScriptedServer() as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
    if server.mistakes:
        raise server.mistakes[0]


@pytest.fixture
def llm_server(monkeypatch):
    with scripted_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-key")
        yield server


@pytest.fixture
def llama_server(monkeypatch):
    if not (url := os.environ.get("CLINVOUCH_TEST_LLAMA_URL")):
        pytest.skip("CLINVOUCH_TEST_LLAMA_URL names no llama-server; run the tests through .ci/llama-server")
    monkeypatch.setenv("LLAMACPP_BASE_URL", url)
    return Config("llamacpp:tiny", concurrency=1, output_tokens=300)


@pytest.fixture
def terse_llama_server(llama_server, monkeypatch):
    """`llama_server` with the least room in every schema: a tiny model never ends a list or a string."""

    def terse(schema):
        if schema.get("type") == "array":
            return schema | {"maxItems": schema.get("minItems", 1)}
        return (
            schema | {"maxLength": 20} if schema.get("type") == "string" and "enum" not in schema else schema
        )

    roomy = chat.strict_schema
    monkeypatch.setattr(
        chat, "strict_schema", lambda *a, **k: json.loads(json.dumps(roomy(*a, **k)), object_hook=terse)
    )
    return llama_server
