"""Requests and results as OpenAI Batch JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import orjson
from pydantic import BaseModel, ValidationError

from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.llm.chat import Body, Reply, read_completion, read_error
from clinvouch.workspace import atomic_file

# What the Batch API takes in one file.
_MOST_REQUESTS = 50_000
_MOST_BYTES = 200_000_000


class RequestsFile:
    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self._count = self._bytes = 0

    def add(self, call: str, body: Body) -> bool:
        """Write a request, unless the file is full."""
        request = {"custom_id": call, "method": "POST", "url": "/v1/chat/completions", "body": body}
        line = orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE)
        if self._count >= _MOST_REQUESTS or self._bytes + len(line) > _MOST_BYTES:
            return False
        self._bytes += self._out.write(line)
        self._count += 1
        return True


@contextmanager
def open_requests(path: Path) -> Iterator[RequestsFile]:
    with atomic_file(path, private=True) as scratch, scratch.open("wb") as out:
        yield RequestsFile(out)


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _Result(BaseModel):
    custom_id: str
    response: _Response | None = None
    error: Any = None


def read_results(paths: Iterable[Path]) -> dict[str, list[Reply]]:
    """Every reply to each call, in the order of the files."""
    replies = defaultdict(list)
    for path in paths:
        for place, line in read_json_values(path):
            try:
                result = _Result.model_validate(line)
            except ValidationError:
                result = None
            if result is None or not (result.response or result.error):
                raise InputError(
                    f"{place} is not a batch result, which has a custom_id and a response or an error. Give "
                    "--batch-results the file that came back, not the file of requests."
                )
            replies[result.custom_id].append(_reply(result))
    return dict(replies)


def _reply(result: _Result) -> Reply:
    response = result.response
    if result.error or response is None:
        return read_error(None, result.error)
    if response.status_code != 200:
        return read_error(response.status_code, response.body)
    return read_completion(json.dumps(response.body).encode())
