"""Running parts on Dask."""

import pickle
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from clinvouch.errors import NotFoundError, ServiceError
from clinvouch.llm import Client
from clinvouch.llm.calls import Settled
from clinvouch.llm.privacy import is_loopback
from clinvouch.parallel.inputs import Inputs
from clinvouch.parallel.kept import KeptParts
from clinvouch.workspace import Workspace, notify

try:
    import cloudpickle
    import distributed
except ImportError:
    raise NotFoundError("A cluster needs Dask: pip install 'clinvouch[cluster]'.") from None

from clinvouch.parallel import scheduler
from clinvouch.parallel.parcels import Parcel, Report, digest, pack, work

T = TypeVar("T")
R = TypeVar("R")

# Parts under way for each thread of the cluster: one slow part stalls no others.
_LOOKAHEAD = 4
_AGAIN = "Run the same command again to carry on."


class Cluster:
    """Dask workers: `local`, or those of the scheduler at an address. Use it in a `with` block.

    With `keep`, each finished part is written to that folder and skipped when the same work is run again.
    The parts are removed when the block succeeds.

    Workers never call an LLM. They hand their questions to the client in this process, so its limits,
    its key, its record and its rule on patient data hold for the whole run.
    """

    def __init__(
        self, address: str = "local", *, keep: str | Path | None = None, workspace: Workspace | None = None
    ) -> None:
        self.address = scheduler.full_address(address)
        self._workspace = workspace or Workspace()
        self._kept = KeptParts(Path(keep), self._workspace) if keep else None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._resources.close()
        if self._kept and kind is None:
            self._kept.clear()

    def map(
        self, function: Callable[[T], R], parts: Sequence[T], *, inputs: Inputs, patient_data: bool
    ) -> Iterator[R]:
        """The result of each part, in order. A part whose worker dies is made again by another."""
        hosts = self._admit(patient_data)
        parcel, llm = pack(function, inputs, self._workspace, secrets.token_hex())
        job = digest([function, parcel.expected]) if self._kept else ""
        # As a task and not scattered data, so that the scheduler can restore it after a worker's death.
        shared = self._client.submit(_same, parcel, pure=False, workers=hosts)
        finish = partial(self._finish, partial(self._try, shared, hosts), llm)
        ahead = _LOOKAHEAD * max(1, sum(self._client.nthreads().values()))
        pool, skipped = ThreadPoolExecutor(ahead), 0
        started: deque[Future[Report]] = deque()
        try:
            for number, part in enumerate(parts, 1):
                name = digest([job, part]) if self._kept else ""
                if self._kept and (kept := self._kept.get(name)):
                    started.append(pool.submit(pickle.loads, kept))
                    skipped += 1
                else:
                    started.append(pool.submit(copy_context().run, finish, name, part))
                if skipped and number == len(parts):
                    notify(f"Skipped {skipped:,} of {len(parts):,} parts, which an earlier run finished.")
                while len(started) > (ahead if number < len(parts) else 0):
                    yield _opened(started.popleft().result())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @cached_property
    def _client(self) -> distributed.Client:
        if self.address != scheduler.LOCAL and not is_loopback(self.address):
            notify(f"Sending the work to {self.address}.")
        return scheduler.connect(self.address, self._resources)

    def _admit(self, patient_data: bool) -> list[str] | None:
        """The hosts to which the work is confined, also if others join later; None if it may go to any."""
        if not patient_data or scheduler.is_trusted(self.address, self._workspace):
            return None
        scheduler.require_private([self.address], self.address, self._workspace)
        if self.address.startswith(scheduler.TLS):
            scheduler.require_private(scheduler.links_of(self._client), self.address, self._workspace)
            return None
        workers = list(self._client.nthreads())
        scheduler.require_private(workers, self.address, self._workspace)
        return list({"127.0.0.1", *(str(urlsplit(worker).hostname) for worker in workers)})

    def _finish(
        self, attempt: Callable[[bytes, bytes], bytes], llm: Client | None, name: str, part: object
    ) -> Report:
        packed, answers = pickle.dumps(part), dict[str, Settled]()
        while True:
            report: Report = pickle.loads(content := attempt(packed, cloudpickle.dumps(answers)))
            if not (llm and report.questions):
                break
            answers |= llm.settle(report.questions)
        if report.error:
            raise report.error
        totals = report.totals
        if llm:
            llm.count_unfinished(totals)
        if self._kept and not (totals.failed_inputs or totals.waiting_inputs):
            self._kept.put(name, content)
        return report

    def _try(self, shared: Any, hosts: list[str] | None, part: bytes, answers: bytes) -> bytes:
        try:
            return bytes(self._client.submit(work, shared, part, answers, pure=False, workers=hosts).result())
        except distributed.KilledWorker:
            raise ServiceError(
                "Several workers died on the same part, most likely for lack of memory. Give them more, or "
                f"cut the data into smaller shards. {_AGAIN}"
            ) from None
        except (CancelledError, distributed.client.ClosedClientError, OSError) as error:
            raise ServiceError(f"The Dask scheduler at {self.address} was lost. {_AGAIN}") from error


def _same(parcel: Parcel) -> Parcel:
    return parcel


def _opened(report: Report) -> Any:
    for notice in report.notices:
        notify(notice)
    return pickle.loads(report.result)
