"""A function on its way to a worker, and what the worker does with it."""

import hashlib
import io
import pickle
import socket
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

import clinvouch
from clinvouch.errors import ClinvouchError, WorkspaceError
from clinvouch.llm import Client, Config, Totals
from clinvouch.llm.calls import Question, Settled
from clinvouch.llm.stand_in import StandIn
from clinvouch.workspace import Database, Listener, Workspace, listening

_NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs"),
    *("glusterfs", "davfs", "fuse."),
)


@dataclass(frozen=True, slots=True)
class Parcel:
    function: bytes
    """Pickled, with a gap where it held an LLM client."""
    llm: Config | None
    inputs: bytes
    expected: str
    """The digest of what `inputs` gave the command."""
    root: Path
    databases: tuple[Path, ...]
    host: str
    run: str


@dataclass(slots=True)
class Report(Listener):
    """What came of one try at a part."""

    result: bytes = b""
    error: Exception | None = None
    questions: list[Question[Any]] = field(default_factory=list)
    """For the LLM. If there are any, the part must be tried again with their answers."""
    totals: Totals = field(default_factory=Totals)
    notices: list[str] = field(default_factory=list)

    def notify(self, message: str) -> None:
        self.notices.append(message)


def pack(function: object, inputs: Any, workspace: Workspace, run: str) -> tuple[Parcel, Client | None]:
    """The parcel, and the client that was taken out of `function`, if it held one."""
    packer = _Packer(packed := io.BytesIO())
    packer.dump(function)
    parcel = Parcel(
        function=packed.getvalue(),
        llm=packer.client.config if packer.client else None,
        inputs=cloudpickle.dumps(inputs),
        expected=digest([workspace.settings, inputs()]),
        root=workspace.folder(),
        databases=tuple(packer.databases),
        host=socket.gethostname(),
        run=run,
    )
    return parcel, packer.client


def work(parcel: Parcel, part: bytes, answers: bytes) -> bytes:
    """Run on a worker. A failure is returned: Dask would log it with the arguments, patient data included."""
    report = Report()
    settled: Mapping[str, Settled] = pickle.loads(answers)
    stand_in = StandIn(parcel.llm, settled) if parcel.llm else None
    try:
        with listening(report):
            _check_worker(replace(parcel, function=b""))
            function = _Unpacker(parcel.function, stand_in).load()
            report.result = pickle.dumps(function(pickle.loads(part)))
    except Exception as error:
        if not isinstance(error, ClinvouchError):
            error.add_note(f"On the worker at {socket.gethostname()}:\n{traceback.format_exc()}")
        report.error = error
    if stand_in:
        report.questions, report.totals = stand_in.questions, stand_in.totals
    return bytes(cloudpickle.dumps(report))


def digest(value: object) -> str:
    """Equal in two processes only for equal values and the same Clinvouch."""
    fingerprinter = _Fingerprinter(written := io.BytesIO())
    fingerprinter.fast = True  # Or equal values would differ by which of their objects are shared.
    fingerprinter.dump([clinvouch.__version__, value])
    return hashlib.sha256(written.getbuffer()).hexdigest()[:32]


def on_network(path: Path, mounts: Iterable[tuple[str, str]]) -> bool:
    """Whether `path` is on a network file system, given each mount's point and type."""
    holding = [(len(point), kind) for point, kind in mounts if path.is_relative_to(point)]
    return max(holding, default=(0, ""))[1].lower().startswith(_NETWORK_FILE_SYSTEMS)


@lru_cache(maxsize=8)
def _check_worker(parcel: Parcel) -> None:
    """Once for each run in each worker."""
    host = socket.gethostname()
    if missing := [path for path in (parcel.root, *parcel.databases) if not path.exists()]:
        raise WorkspaceError(f"The worker on {host} has no {missing[0]}. Copy the workspace to that path.")
    mounts = [(mount.mountpoint, mount.fstype) for mount in psutil.disk_partitions(all=True)]
    for database in parcel.databases:
        if host != parcel.host and on_network(database, mounts):
            raise WorkspaceError(
                f"The worker on {host} would open {database} over a network file system, which can corrupt "
                "it. Give each host its own copy of the workspace, at that path on a local disk."
            )
    try:
        found = digest([Workspace(parcel.root).settings, pickle.loads(parcel.inputs)()])
    except FileNotFoundError as error:
        raise WorkspaceError(
            f"The worker on {host} has no {error.filename}. Mount or copy it at that path."
        ) from None
    if found != parcel.expected:
        raise WorkspaceError(
            f"The worker on {host} has other data, settings or another version of Clinvouch than this "
            "command. Copy the data and the workspace again, keeping their times (rsync -a)."
        )


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.client: Client | None = None
        self.databases: set[Path] = set()

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, Client):
            self.client = value
            return "client"
        if isinstance(value, Database):
            self.databases.add(value.path)
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, stand_in: StandIn | None) -> None:
        super().__init__(io.BytesIO(packed))
        self._stand_in = stand_in

    def persistent_load(self, name: object) -> StandIn | None:
        return self._stand_in


class _Fingerprinter(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, Client):
            config = value.config
            return repr([config.model, config.endpoint, config.context_limit, config.output_limit])
        if isinstance(value, Path):
            return str(value)
        # The order of a set of strings differs from process to process.
        return repr(sorted(map(repr, value))) if isinstance(value, set | frozenset) else None
