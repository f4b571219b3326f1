"""Long work: a little at a time, apart from quick requests, and with its progress shown."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from threading import BoundedSemaphore, Thread
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from clinvouch.errors import ClinvouchError
from clinvouch.files.json_text import to_json
from clinvouch.web.failures import UNEXPECTED, BusyError, failure, status_of
from clinvouch.workspace import Listener, listening

T = TypeVar("T")
Event = dict[str, Any]

STREAM = "application/x-ndjson"
MOST_WAITING = 64

# More would finish no sooner, and would take the interpreter from the quick requests.
_AT_ONCE = 2
_SECONDS_BETWEEN_REPORTS = 0.25


def json_response(value: object) -> Response:
    """Results are the library's own dataclasses, which need no validating on the way out."""
    return Response(to_json(value), media_type="application/json")


class Lane:
    """Runs one kind of long work. Work that has started is finished even if its client leaves."""

    def __init__(self) -> None:
        self._running, self._admitted = BoundedSemaphore(_AT_ONCE), BoundedSemaphore(_AT_ONCE + MOST_WAITING)

    async def answer(self, request: Request, work: Callable[[], object]) -> Response:
        """The result as JSON. A client that accepts `STREAM` gets lines of progress first."""
        events, loop = asyncio.Queue[Event](), asyncio.get_running_loop()

        def report(event: Event) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(events.put_nowait, event)

        async def until_done() -> AsyncIterator[Event]:
            while True:
                yield (event := await events.get())
                if "status" in event:
                    return

        self.start(work, report)
        if STREAM in request.headers.get("accept", ""):
            return StreamingResponse(
                (to_json(event) + "\n" async for event in until_done()), media_type=STREAM
            )
        *_, last = [event async for event in until_done()]
        if "result" in last:
            return json_response(last["result"])
        return failure(request.url.path, last["status"], last["detail"])

    def start(self, work: Callable[[], object], report: Callable[[Event], None] = lambda event: None) -> None:
        if not self._admitted.acquire(blocking=False):
            raise BusyError(f"{MOST_WAITING} long requests are waiting already. Try again in a few seconds.")
        # A daemon, so that stopping the server never waits for an index, which resumes where it was left.
        Thread(target=self._run, args=(work, report), daemon=True).start()

    def _run(self, work: Callable[[], object], report: Callable[[Event], None]) -> None:
        try:
            with self._running, listening(_Reporter(report)):
                report({"status": 200, "result": work()})
        except ClinvouchError as error:
            report({"status": status_of(error), "detail": str(error)})
        except Exception:
            logging.getLogger("clinvouch").exception("A request failed.")
            report({"status": 500, "detail": UNEXPECTED})
        finally:
            self._admitted.release()


class _Reporter(Listener):
    def __init__(self, report: Callable[[Event], None]) -> None:
        self._report = report

    def notify(self, message: str) -> None:
        self._report({"notice": message})

    def track(self, items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
        due = 0.0
        for done, item in enumerate(items):
            if time.monotonic() >= due:
                self._report({"progress": description, "done": done, "total": total})
                due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            yield item
        self._report({"progress": "", "done": 0, "total": None})
