"""Noticing that a folder of immutable files has been damaged, at almost no cost to the usual command."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

from clinvouch.workspace.atomic import atomic_file

_CHECKSUMS, _CHECKED = ".checksums", ".checked"


def seal(folder: Path) -> None:
    """Record what each file holds, once it is on disk: a power cut must not leave it the right size only."""
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    for path in files:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    checksums = {path.relative_to(folder).as_posix(): file_checksum(path) for path in files}
    with atomic_file(folder / _CHECKSUMS) as scratch:
        scratch.write_text(json.dumps(checksums))
    (folder / _CHECKED).write_bytes(_state(folder, checksums))


def is_intact(folder: Path) -> bool:
    """Whether the folder is there, with its files as they were sealed.

    They are read only if one was written to since the last check, or else once a day, for a failing disk.
    """
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())
        state = _state(folder, checksums)
        with suppress(FileNotFoundError):
            if (folder / _CHECKED).read_bytes() == state:
                return True
        if checksums != {name: file_checksum(folder / name) for name in checksums}:
            return False
    except PermissionError:
        raise
    except (OSError, ValueError, TypeError):
        return False
    # On a full or read-only disk the files are merely read again next time.
    with suppress(OSError):
        (folder / _CHECKED).write_bytes(state)
    return True


def sealed_at(folder: Path) -> int:
    """Tells a folder from the one that it replaced, for the key of a cache."""
    with suppress(FileNotFoundError):
        return (folder / _CHECKSUMS).stat().st_mtime_ns
    return 0


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _state(folder: Path, names: Iterable[str]) -> bytes:
    # Not `Path`, which takes longer to build than the system takes to answer.
    stats = (os.stat(f"{folder}/{name}") for name in (_CHECKSUMS, *names))  # noqa: PTH116
    return repr([date.today(), *((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)]).encode()
