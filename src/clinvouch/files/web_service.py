"""Polite GET requests to one public service: rate-limited, retried, and silent about keys."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Self, cast

import httpx2
import orjson
import tenacity

from clinvouch.errors import NotFoundError, ServiceError
from clinvouch.files import limits
from clinvouch.files.partial_file import PartialFile

Params = Mapping[str, str | int]

_ATTEMPTS = 5
_ATTEMPTS_TO_CONNECT = 2
_BACKOFF = tenacity.wait_exponential()
_LONGEST_WAIT = 120.0
_PASSING_FAULTS = frozenset({408, 429, 500, 502, 503, 504})


class _PassingError(Exception):
    """A fault that is worth `attempts` tries in all. `seconds` is the wait that the service asked for."""

    def __init__(self, problem: str, attempts: int, seconds: float = 0) -> None:
        super().__init__(problem)
        self.attempts, self.seconds = attempts, seconds


def _fault(state: tenacity.RetryCallState) -> _PassingError:
    return cast(_PassingError, state.outcome and state.outcome.exception())


class WebService:
    """A client for the addresses under `base_url`. Threads may share one, and its rate.

    `api_key` goes out as the query parameter of that name, `auth` as Basic authentication, and neither to
    any other host. Tests pass `transport=httpx2.MockTransport(handler)`, and `sleep` to skip the waits.
    """

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        per_second: float,
        api_key: str | None = None,
        auth: tuple[str, str] | None = None,
        transport: httpx2.BaseTransport | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.name = name
        self._base = httpx2.URL(base_url.rstrip("/") + "/")
        self._key = {"api_key": api_key} if api_key else {}
        self._interval, self._next_turn, self._turns = 1 / per_second, 0.0, threading.Lock()
        self._sleep = sleep
        self._client = httpx2.Client(
            auth=auth,
            transport=transport,
            follow_redirects=True,
            timeout=httpx2.Timeout(60, connect=10),
            headers={"User-Agent": "clinvouch"},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def get(self, address: str, params: Params | None = None) -> "Reply":
        """Fetch a path under the base, or a link that the service gave. A 404 is a `NotFoundError`."""
        body = BytesIO()
        self._retry(partial(self._get, self._url(address, params), body))
        return Reply(self.name, body.getvalue())

    def download(self, address: str, target: Path, params: Params | None = None) -> None:
        """Stream to a file, which appears only when it is whole. One that broke off is taken up again.

        A web page in place of the file is a `NotFoundError`, like a 404.
        """
        self._retry(partial(self._download, self._url(address, params), PartialFile(target)))

    def _url(self, address: str, params: Params | None) -> httpx2.URL:
        try:
            url = self._base.join(address)
        except (httpx2.InvalidURL, ValueError):
            raise ServiceError(f"{self.name} gave a link that is no address. Try again later.") from None
        if url.host != self._base.host:
            raise ServiceError(f"{self.name} linked to another host, {url.host}, which is not followed.")
        # A service behind a proxy may write http:// in its links, and a key must not travel that way.
        url = url.copy_with(scheme=self._base.scheme, port=self._base.port)
        query = {**(params or {}), **self._key}
        return url.copy_merge_params(query) if query else url

    def _retry(self, attempt: Callable[[], None]) -> None:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=lambda state: state.attempt_number >= _fault(state).attempts,
            wait=lambda state: _fault(state).seconds or _BACKOFF(state),
            sleep=self._sleep,
        )
        try:
            retrying(attempt)
        except tenacity.RetryError as error:
            problem = error.last_attempt.exception()
            raise ServiceError(f"{self.name} {problem}. Check the connection, or try again later.") from None

    def _get(self, url: httpx2.URL, body: IO[bytes]) -> None:
        with self._stream(url) as response:
            self._check(response, url)
            self._receive(response, body, limits.DOCUMENT_BYTES)

    def _download(self, url: httpx2.URL, file: PartialFile) -> None:
        with self._stream(url, file.request_headers()) as response:
            if response.status_code == 416:
                file.discard()
                raise _PassingError("would not resume the download", _ATTEMPTS)
            self._check(response, url)
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise NotFoundError(f"{self.name} has a web page at {url.path}, and no file.")
            file.receive(response)

    @contextmanager
    def _stream(self, url: httpx2.URL, headers: Mapping[str, str] | None = None) -> Iterator[httpx2.Response]:
        self._wait_for_turn()
        try:
            with self._client.stream("GET", url, headers=headers) as response:
                yield response
        except httpx2.RequestError as error:
            # The library's own message may quote the address, and with it the key.
            problem = f"could not be reached at {url.host} ({type(error).__name__})"
            offline = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise _PassingError(problem, _ATTEMPTS_TO_CONNECT if offline else _ATTEMPTS) from None

    def _wait_for_turn(self) -> None:
        with self._turns:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._interval
        if turn > now:
            self._sleep(turn - now)

    def _check(self, response: httpx2.Response, url: httpx2.URL) -> None:
        status = f"{response.status_code} {response.reason_phrase}"
        if response.status_code in _PASSING_FAULTS:
            asked = response.headers.get("Retry-After", "")
            seconds = float(asked) if asked.isdecimal() else 0
            raise _PassingError(f"answered {status}", 1 if seconds > _LONGEST_WAIT else _ATTEMPTS, seconds)
        if response.status_code in (404, 410):
            raise NotFoundError(f"{self.name} has nothing at {url.path}. Check the name or identifier.")
        if response.status_code in (401, 403):
            advice = (
                "Check the key and its licence." if self._key or self._client.auth else "Try again later."
            )
            raise ServiceError(f"{self.name} refused access ({status}). {advice}")
        if not response.is_success:
            raise ServiceError(f"{self.name} refused the request for {url.path} ({status}). Check its terms.")

    def _receive(self, response: httpx2.Response, body: IO[bytes], limit: int) -> None:
        body.seek(0)
        body.truncate()
        for block in response.iter_bytes():
            body.write(block)
            if body.tell() > limit:
                raise ServiceError(f"{self.name} sent more than the limit of {limit // limits.MIB} MiB.")


@dataclass(frozen=True, slots=True)
class Reply:
    service: str
    content: bytes

    def json(self) -> Any:
        try:
            return orjson.loads(self.content)
        except orjson.JSONDecodeError:
            raise ServiceError(f"{self.service} sent something other than JSON. Try again later.") from None


def _hide_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"(?<=api_key=)[^&\s]+", "...", record.getMessage()), ()
    return True


# The library logs every address that it fetches.
logging.getLogger("httpx2").addFilter(_hide_keys)
