"""Requests and results as OpenAI Batch JSON Lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import orjson
from pydantic import BaseModel, ValidationError

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.llm.chat import Body, Reply, read_completion, read_error
from clinvouch.workspace import atomic_file


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _Result(BaseModel):
    custom_id: str
    response: _Response | None = None
    error: Any = None


@contextmanager
def open_requests(path: Path) -> Iterator[TextIO]:
    with atomic_file(path, private=True) as scratch, scratch.open("w", encoding="utf-8") as out:
        yield out


def write_request(out: TextIO, call: str, body: Body) -> None:
    out.write(
        to_json({"custom_id": call, "method": "POST", "url": "/v1/chat/completions", "body": body}) + "\n"
    )


def read_results(paths: Iterable[Path]) -> dict[str, list[Reply]]:
    """Every reply to each call, in the order of the files."""
    replies = defaultdict(list)
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), start=1):
            if not line.strip():
                continue
            try:
                result = _Result.model_validate_json(line)
            except ValidationError:
                raise InputError(f"Line {number} of {path} is not a batch result.") from None
            replies[result.custom_id].append(_reply(result))
    return dict(replies)


def _reply(result: _Result) -> Reply:
    response = result.response
    if result.error or response is None:
        return read_error(None, result.error)
    if response.status_code != 200:
        return read_error(response.status_code, response.body)
    return read_completion(orjson.dumps(response.body))
