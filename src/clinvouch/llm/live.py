"""Sending one request through the maker's SDK, which retries timeouts, 429 and 5xx with Retry-After."""

import logging
import os
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import httpx2

from clinvouch.llm import chat
from clinvouch.llm.chat import Body, Reply
from clinvouch.llm.config import Config
from clinvouch.llm.failures import ProviderError
from clinvouch.llm.privacy import Holds, is_loopback
from clinvouch.llm.prompts import Prompt

_CONNECT_SECONDS = 10
# The SDKs insist on a key, and look for one elsewhere if they are given none.
_NO_KEY = "no-key"
# Blanking a placeholder such as "x" would garble the message.
_SHORTEST_SECRET = 6


def connect(config: Config, holds: Holds) -> "Connection":
    kinds: dict[str, type[Connection]] = {"anthropic": _Anthropic, "ollama": _Ollama}
    kind = kinds.get(config.provider.name, _OpenAI)
    return kind(config, direct=holds is Holds.PATIENT_DATA or is_loopback(config.endpoint))


class Connection(ABC):
    def __init__(self, config: Config, *, direct: bool) -> None:
        self._config = config
        provider = config.provider
        self._key = os.environ.get(provider.key_variable, "").strip()
        if not self._key and not provider.self_hosted and not is_loopback(config.endpoint):
            raise ProviderError(f"Set {provider.key_variable} to call {config.endpoint}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ProviderError(f"{provider.key_variable} holds characters that no key has. Copy it again.")
        # A client that is given its transport ignores proxy variables, but still trusts SSL_CERT_FILE.
        self._http = httpx2.Client(
            transport=httpx2.HTTPTransport() if direct else None, follow_redirects=False
        )
        self._options: dict[str, Any] = {
            "api_key": self._key or _NO_KEY,
            "base_url": config.endpoint,
            "http_client": self._http,
            "max_retries": config.retries,
            "timeout": httpx2.Timeout(config.timeout, connect=min(config.timeout, _CONNECT_SECONDS)),
        }

    @abstractmethod
    def send(self, prompt: Prompt[Any], text: str, output_limit: int) -> tuple[Body, Reply]:
        """The request as it was sent, and what came back."""

    def close(self) -> None:
        self._http.close()

    def _rejected(self, status: int, body: object) -> Reply:
        config = self._config
        reply = chat.read_error(status, body)
        advice = {
            401: f"Check {config.provider.key_variable}.",
            403: f"Check that the key in {config.provider.key_variable} may use {config.model_name}.",
            404: f"Check the model's name, {config.model_name}, and {config.provider.url_variable}.",
            429: "Its rate limit or your quota is used up. Run the same command later to continue.",
        }.get(status)
        if 300 <= status < 400:
            advice = f"Redirects are never followed: set {config.provider.url_variable} to the final address."
        if advice:
            raise ProviderError(f"{config.endpoint} answered with status {status}. {advice}") from None
        if len(self._key) < _SHORTEST_SECRET:
            return reply
        return replace(reply, detail=reply.detail.replace(self._key, "[key]"))

    def _lost(self, cause: BaseException | None) -> Reply:
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            raise ProviderError(
                f"Could not connect to {self._config.endpoint} ({cause}). Start the server or correct "
                f"{self._config.provider.url_variable}, and run the same command to continue."
            ) from None
        if isinstance(cause, httpx2.TimeoutException):
            problem = f"no answer came within {self._config.timeout:g} seconds (--llm-timeout)"
        else:
            problem = "the connection was lost"
        return Reply(problem=problem, final=True, output_tokens=0)


class _OpenAI(Connection):
    def __init__(self, config: Config, *, direct: bool) -> None:
        import openai

        super().__init__(config, direct=direct)
        if config.provider.name != "openai":
            self._options["default_headers"] = self._own_headers()
        self._sdk = openai.OpenAI(**self._options)
        self._refused: set[str] = set()

    def send(self, prompt: Prompt[Any], text: str, output_limit: int) -> tuple[Body, Reply]:
        import openai

        body = chat.chat_body(self._config, prompt, text, output_limit)
        body["temperature"] = 0
        # No list says which model takes which option, so we learn it from the first refusal.
        optional = {"temperature", "store", "max_completion_tokens"}
        for option in self._refused & body.keys():
            del body[option]
        if "max_completion_tokens" not in body:
            body["max_tokens"] = output_limit
        try:
            response = self._sdk.chat.completions.with_raw_response.create(**body)
        except openai.APIConnectionError as error:
            return body, self._lost(error.__cause__)
        except openai.APIStatusError as error:
            reply = self._rejected(error.status_code, error.body)
            if error.status_code in (400, 422) and (
                refused := _unsupported(reply.detail, optional & body.keys())
            ):
                self._refused = self._refused | refused
                return self.send(prompt, text, output_limit)
            return body, reply
        return body, chat.read_completion(response.content)

    def _own_headers(self) -> dict[str, object]:
        """Cancel the headers that the SDK takes from OpenAI's variables: they are not for other servers."""
        from openai import omit

        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
        cancelled = {name: omit for name in names if name.lower() != "authorization"}
        return {**cancelled, "Authorization": f"Bearer {self._options['api_key']}"}


def _unsupported(message: str, options: set[str]) -> set[str]:
    signs = ("support", "unrecognized", "unknown", "not permitted")
    return {option for option in options if option in message and any(s in message.lower() for s in signs)}


class _Ollama(_OpenAI):
    """Ollama cuts a long prompt without a word, and tells its context only once the model is loaded."""

    def send(self, prompt: Prompt[Any], text: str, output_limit: int) -> tuple[Body, Reply]:
        answered = super().send(prompt, text, output_limit)
        wanted = self._config.context_limit
        if (loaded := self._loaded_context()) and loaded < wanted:
            raise ProviderError(
                f"Ollama runs {self._config.model_name} with a context of {loaded:,} tokens, not {wanted:,}, "
                f"and would cut prompts. Start it with OLLAMA_CONTEXT_LENGTH={wanted}, or give "
                f"--context-tokens {loaded}."
            )
        return answered

    def _loaded_context(self) -> int | None:
        name = self._config.model_name.lower()
        url = self._config.endpoint.removesuffix("/v1") + "/api/ps"
        try:
            loaded = self._http.get(url, headers={"Authorization": f"Bearer {self._sdk.api_key}"}).json()
            sizes = {str(model["name"]).lower(): int(model["context_length"]) for model in loaded["models"]}
        except (httpx2.HTTPError, ValueError, KeyError, TypeError):
            return None
        return sizes.get(name) or sizes.get(f"{name}:latest")


class _Anthropic(Connection):
    def __init__(self, config: Config, *, direct: bool) -> None:
        try:
            import anthropic
        except ImportError:
            raise ProviderError("Claude needs its SDK: pip install 'clinvouch[anthropic]'.") from None

        super().__init__(config, direct=direct)
        self._sdk = anthropic.Anthropic(**self._options, open_telemetry=False)
        # In a program that logs at debug level, this SDK would write out every request.
        logging.getLogger("anthropic._base_client").addFilter(_without_requests)

    def send(self, prompt: Prompt[Any], text: str, output_limit: int) -> tuple[Body, Reply]:
        import anthropic

        body = chat.anthropic_body(self._config, prompt, text, output_limit)
        try:
            response = self._sdk.messages.with_raw_response.create(**body)
        except anthropic.APIConnectionError as error:
            return body, self._lost(error.__cause__)
        except anthropic.APIStatusError as error:
            return body, self._rejected(error.status_code, error.body)
        return body, chat.read_anthropic_message(response.http_response.content)


def _without_requests(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("Request options")
