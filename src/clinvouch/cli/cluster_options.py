"""The `--cluster` flag."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clinvouch import parallel

ClusterAddress = Annotated[
    str | None,
    Parameter(
        help="Run on Dask: local, or a scheduler's address. With --output, a run that is interrupted "
        "carries on from its finished parts."
    ),
]


def open_cluster(
    address: str | None, output: Path | None
) -> "AbstractContextManager[parallel.Cluster | None]":
    """Finished parts may hold patient data, so they go beside the output, where the user chose to put it."""
    if address is None:
        return nullcontext()
    to_file = output and (output.is_file() or not output.exists())
    keep = output.with_name(f".{output.name}.parts") if output and to_file else None
    return parallel.Cluster(address, keep=keep)
