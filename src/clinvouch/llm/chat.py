"""Requests and replies as the providers spell them. Live calls and batch files share these."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from clinvouch.llm.config import Config
from clinvouch.llm.prompts import Prompt
from clinvouch.llm.schemas import strict_schema

Body = dict[str, Any]
_Count = Annotated[int, Field(ge=0, lt=2**32)]

CUT_OFF = "the answer was cut off at the output limit"
REFUSED = "the model refused"
FILTERED = "the provider's content filter stopped it"
OFF_SCHEMA = "the provider could not hold the answer to its schema"
UNREADABLE = "the server's reply was not a model's answer"

_ROOM_TO_THINK = 8_000


@dataclass(frozen=True, slots=True)
class Reply:
    """What came back from one attempt, before validation."""

    text: str = ""
    problem: str | None = None
    """Why the attempt failed, in our words, which are safe to show."""
    detail: str = ""
    """The same in the provider's or the validator's words, which may quote the request."""
    final: bool = False
    """Whether asking again is pointless."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    served_by: str | None = None


def chat_body(config: Config, prompt: Prompt[Any], text: str, output_limit: int) -> Body:
    schema = strict_schema(prompt.answer, bounds=config.provider.name != "azure")
    system = prompt.system
    if config.provider.self_hosted:
        # These servers turn the schema into a grammar, and do not show it to the model.
        system += f"\n\nAnswer in JSON with this schema: {json.dumps(schema, separators=(',', ':'))}"
        options: Body = {"max_tokens": output_limit, "temperature": 0}
        if config.provider.name == "ollama" and output_limit < _ROOM_TO_THINK:
            # Ollama's thinking models think unless told not to, and would spend the whole limit on it.
            options["reasoning_effort"] = "none"
    else:
        # Left out, `store` follows the project's setting, which may keep every request in a dashboard.
        options = {"max_completion_tokens": output_limit, "store": False}
    return {
        "model": config.model_name,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": text}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": prompt.schema_name, "strict": True, "schema": schema},
        },
        **options,
    }


def anthropic_body(config: Config, prompt: Prompt[Any], text: str, output_limit: int) -> Body:
    from anthropic import transform_schema

    # Left to itself, the SDK keeps a field with a default optional, and an answer without it is not valid.
    schema = transform_schema(strict_schema(prompt.answer, bounds=True))
    return {
        "model": config.model_name,
        "system": prompt.system,
        "messages": [{"role": "user", "content": text}],
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
        "max_tokens": output_limit,
    }


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None


def read_completion(body: bytes) -> Reply:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return Reply(problem=UNREADABLE)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    stopped = {"length": CUT_OFF, "content_filter": FILTERED}.get(choice.finish_reason or "")
    return Reply(
        text=choice.message.content or "",
        problem=REFUSED if choice.message.refusal else stopped,
        detail=choice.message.refusal or "",
        # No request is empty, so a count of zero means that the server does not count.
        input_tokens=usage.prompt_tokens or None,
        output_tokens=usage.completion_tokens or None,
        served_by=completion.model,
    )


class _Block(BaseModel):
    text: str = ""


class _MessageUsage(BaseModel):
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None


class _AnthropicMessage(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _MessageUsage = _MessageUsage()
    model: str | None = None


def read_anthropic_message(body: bytes) -> Reply:
    try:
        message = _AnthropicMessage.model_validate_json(body)
    except ValidationError:
        return Reply(problem=UNREADABLE)
    stops = {
        "max_tokens": CUT_OFF,
        "model_context_window_exceeded": CUT_OFF,
        "refusal": REFUSED,
        "schema_enforcement_failed": OFF_SCHEMA,
    }
    return Reply(
        text="".join(block.text for block in message.content),
        problem=stops.get(message.stop_reason or ""),
        input_tokens=message.usage.input_tokens,
        output_tokens=message.usage.output_tokens,
        served_by=message.model,
    )


def read_error(status: int | None, body: object) -> Reply:
    """A failed request, from the error object of any provider. No tokens were used."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    detail = " ".join(str(fields[key]) for key in ("code", "type", "param", "message") if fields.get(key))
    if "content_filter" in detail:
        problem = FILTERED
    elif any(sign in detail for sign in ("context_length", "context length", "context size", "too long")):
        problem = "the request is longer than the model's context; set --context-tokens to its true size"
    else:
        problem = f"the server answered with status {status}" if status else "the request was not run"
    return Reply(problem=problem, detail=detail, final=True, input_tokens=0, output_tokens=0)
