"""The guard that keeps any command from writing its result over one of its inputs."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path

from clinvouch.errors import InputError

_WRITTEN = {"output", "write", "plot", "report", "batch_requests"}
_PERHAPS_PATHS = {"task", "file", "before", "after", "more", "sets"}
"""Arguments that take either a name or a path, and so are text."""
_MEDS = {"data", "usage"}
_MEDS_FOLDERS = ("data", "metadata")


def protect_inputs(arguments: Mapping[str, object]) -> None:
    """Refuse a command's parsed arguments if it would write to a file that it reads, or to one file twice."""
    named = list(_paths(arguments))
    inputs = [(name, path) for name, path in named if name not in _WRITTEN]
    outputs = [path for name, path in named if name in _WRITTEN and (path.is_file() or not path.exists())]
    for number, output in enumerate(outputs):
        if output in outputs[:number]:
            raise InputError(f"{output} would be overwritten by a second result. Give each its own name.")
        for name, source in inputs:
            if name in _MEDS and source.is_dir():
                if any(output.is_relative_to(source / folder) for folder in _MEDS_FOLDERS):
                    raise InputError(f"{output} would become part of the dataset. Choose another folder.")
            elif (
                output.exists() and source.exists() and (output.samefile(source) or source in output.parents)
            ):
                raise InputError(f"{output} is also the input, and would be overwritten. Name another file.")


def _paths(arguments: Mapping[str, object]) -> Iterator[tuple[str, Path]]:
    for name, value in arguments.items():
        if is_dataclass(value):
            yield from _paths(getattr(value, "__dict__", {}))
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, Path) or (isinstance(each, str) and name in _PERHAPS_PATHS):
                yield name, Path(each).expanduser().resolve()
