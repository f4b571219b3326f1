"""Starting or reaching a Dask scheduler, and deciding whether it may be given patient data."""

import asyncio
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import dask
import distributed
from dask.system import CPU_COUNT
from distributed.comm import core as comms

import clinvouch
from clinvouch.errors import InputError, ServiceError
from clinvouch.llm import PrivacyError
from clinvouch.llm.privacy import is_approved, is_loopback
from clinvouch.workspace import Workspace, notify

LOCAL, TLS = "local", "tls://"

_CONNECT_SECONDS = 10
_LOCAL_SETTINGS: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.log-length": 0,
}


def full_address(address: str) -> str:
    if address == LOCAL:
        return address
    full = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(full)
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and "@" not in full:
            return full.rstrip("/")
    except ValueError:
        pass
    raise InputError("Give --cluster as local, or as a scheduler's address, such as tls://host:8786.")


def is_trusted(address: str, workspace: Workspace) -> bool:
    """Whether patient data may go to this scheduler, and on to any worker of it."""
    return address == LOCAL or is_approved(address, workspace)


def links_of(client: distributed.Client) -> list[str]:
    """The addresses of the workers, and those at which the scheduler would take in others."""
    return [*client.nthreads(), *client.run_on_scheduler(_listening_at)]


def _listening_at(dask_scheduler: distributed.Scheduler) -> list[str]:
    return [listener.listen_address for listener in dask_scheduler.listeners]


def require_private(addresses: Iterable[str], scheduler: str, workspace: Workspace) -> None:
    if remote := [each for each in addresses if not each.startswith(TLS) and not is_loopback(each)]:
        raise PrivacyError(
            f"This work holds patient data, so it was not sent unencrypted to {remote[0]}. Use tls:// for "
            "the scheduler and all its workers, or, if your organisation has approved that cluster for "
            "patient data, add "
            f'approved_endpoints = ["{scheduler}"] to {workspace.settings_path}.'
        )


def connect(address: str, resources: ExitStack) -> distributed.Client:
    """A client with at least one worker."""
    resources.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
    target = _start_local(resources) if address == LOCAL else _reached(address)
    # Never straight to workers: their addresses come from the scheduler, and not from the user.
    client = distributed.Client(target, set_as_default=False, direct_to_workers=False)
    resources.callback(client.close)
    if not client.nthreads():
        notify(f"Waiting for a worker to join {address}.")
        client.wait_for_workers(1)
    if address != LOCAL:
        _check_versions(client)
    return client


def _reached(address: str) -> str:
    """A client that fails to start holds up the exit for half a minute, so the address is tried first."""

    async def greet() -> None:
        credentials = distributed.Security().get_connection_args("client")
        await (await comms.connect(address, _CONNECT_SECONDS, **credentials)).close()

    try:
        # In a thread, as this one may be running a loop, in a notebook perhaps.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, greet()).result()
    except (OSError, TypeError, RuntimeError) as error:
        raise ServiceError(
            f"Could not connect to the Dask scheduler at {address}. Check that it runs there, and for "
            "tls:// that Dask's distributed.comm.tls settings name your certificates."
        ) from error
    return address


def _start_local(resources: ExitStack) -> distributed.LocalCluster:
    resources.enter_context(dask.config.set(_LOCAL_SETTINGS))
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        # Certificates made for this run keep out the machine's other users, who could run code as this one.
        security=True,
        n_workers=CPU_COUNT,
        threads_per_worker=1,
        # With a limit, Dask would spill patient data to disk, and count mapped indexes as memory in use.
        memory_limit=0,
        local_directory=resources.enter_context(TemporaryDirectory(prefix="clinvouch-")),
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    resources.callback(cluster.close)
    return cluster


def _check_versions(client: distributed.Client) -> None:
    versions: Any = client.get_versions(packages=["clinvouch"])
    for name, facts in {"The scheduler": versions["scheduler"], **versions["workers"]}.items():
        if (found := facts["packages"].get("clinvouch")) != clinvouch.__version__:
            raise ServiceError(
                f"{name} has {f'Clinvouch {found}' if found else 'no Clinvouch'}. Install "
                f"clinvouch[cluster]=={clinvouch.__version__} there, and start it again."
            )
