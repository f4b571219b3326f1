"""Which model to call, where, and within what limits."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from clinvouch.errors import InputError

_OUTPUT_TOKENS = 16_000
_SMALLEST_CONTEXT = 1024


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    url_variable: str
    default_url: str
    key_variable: str
    context_tokens: int
    self_hosted: bool = False


_PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("openai", "OPENAI_BASE_URL", "https://api.openai.com/v1", "OPENAI_API_KEY", 128_000),
        Provider("azure", "AZURE_OPENAI_ENDPOINT", "", "AZURE_OPENAI_API_KEY", 128_000),
        Provider(
            "anthropic", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "ANTHROPIC_API_KEY", 200_000
        ),
        Provider("ollama", "OLLAMA_BASE_URL", "http://127.0.0.1:11434/v1", "OLLAMA_API_KEY", 4096, True),
        Provider("vllm", "VLLM_BASE_URL", "http://127.0.0.1:8000/v1", "VLLM_API_KEY", 8192, True),
        Provider("llamacpp", "LLAMACPP_BASE_URL", "http://127.0.0.1:8080/v1", "LLAMA_API_KEY", 8192, True),
    )
}


@dataclass(frozen=True, slots=True)
class Config:
    """Everything needed to open a client, in this process or another. It holds no key."""

    model: str
    """`PROVIDER:MODEL`, such as `openai:gpt-5` or `ollama:qwen3:8b`."""

    endpoint: str = ""
    """The base URL. If empty, the provider's variable or usual address is filled in."""

    dry_run: bool = False
    token_cap: int | None = None
    concurrency: int = 4
    context_tokens: int | None = None
    output_tokens: int | None = None
    timeout: float = 600
    retries: int = 4
    """Further tries after a timeout, a lost connection, a 429 or a 5xx."""

    batch_requests: Path | None = None
    batch_results: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if self.model.partition(":")[0].lower() not in _PROVIDERS or not self.model_name:
            raise InputError(
                f"{self.model!r} does not name a model. Write PROVIDER:MODEL, such as openai:gpt-5, "
                f"with one of these providers: {', '.join(_PROVIDERS)}."
            )
        object.__setattr__(self, "endpoint", _endpoint(self.provider, self.endpoint))
        least = {"token_cap": 0, "concurrency": 1, "retries": 0, "output_tokens": 1}
        for name, lowest in (least | {"context_tokens": _SMALLEST_CONTEXT}).items():
            if (value := getattr(self, name)) is not None and value < lowest:
                raise InputError(f"Set {name.replace('_', ' ')} to {lowest:,} or more, not {value:,}.")
        if not self.timeout > 0:
            raise InputError(f"Set the timeout to a positive number of seconds, not {self.timeout}.")
        if self.output_limit >= self.context_limit:
            raise InputError(
                f"An answer of {self.output_limit:,} tokens leaves no room for a question in a context of "
                f"{self.context_limit:,}. Lower --output-tokens or raise --context-tokens."
            )
        if self.batch_requests and self.batch_requests.resolve() in map(Path.resolve, self.batch_results):
            raise InputError(
                f"The requests would overwrite the results in {self.batch_requests}. Rename one."
            )

    @property
    def provider(self) -> Provider:
        return _PROVIDERS[self.model.partition(":")[0].lower()]

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2].strip()

    @property
    def context_limit(self) -> int:
        return self.context_tokens or self.provider.context_tokens

    @property
    def output_limit(self) -> int:
        """The part of the context that is kept for the answer and for any reasoning before it."""
        return self.output_tokens or min(_OUTPUT_TOKENS, self.context_limit // 4)

    @property
    def live(self) -> bool:
        """Whether questions are sent. Dry runs and batch rounds need neither a key nor a network."""
        return not (self.dry_run or self.batch_requests or self.batch_results)


def _endpoint(provider: Provider, given: str) -> str:
    url = (given or os.environ.get(provider.url_variable) or provider.default_url).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        plain = False
    # The address is shown and recorded, so it may hold no secret, and a refused one is not repeated.
    if not plain or not url.isprintable() or set(url) & set("@?#\\ "):
        raise InputError(
            f"Set {provider.url_variable} to the server's address, as in https://host/path, with no user, "
            f"password or query. A key goes in {provider.key_variable}."
        )
    if provider.name == "azure":
        return url.removesuffix("/v1").removesuffix("/openai") + "/openai/v1"
    return f"{url}/v1" if provider.self_hosted and not parts.path else url
