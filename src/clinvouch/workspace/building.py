"""Folders that can be made again: built once, whole or not at all, and rebuilt if they are damaged."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from clinvouch.workspace.checksums import is_intact, seal
from clinvouch.workspace.progress import notify


def built_folder(path: Path, build: Callable[[Path], object]) -> Path:
    """Return `path`, first having `build` fill it unless it is intact. Of several processes, one builds."""
    if is_intact(path):
        return path
    with _lock(path):
        if not is_intact(path):
            if path.is_dir():
                notify(f"{path} is damaged, and is being rebuilt.")
            _discard(path)
            with scratch_folder(_scratch(path)) as scratch:
                build(scratch)
                seal(scratch)
                scratch.rename(path)
    return path


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """An empty private folder for the block. The caller holds a lock, so what was there is a killed run's."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def discard_folder(path: Path) -> None:
    """Delete a built folder, unless another process is at work on it."""
    with suppress(OSError), _lock(path).acquire(blocking=False):
        _discard(path)


def _discard(path: Path) -> None:
    # Moved before it is deleted, so that a killed command leaves no folder with some of its files.
    shutil.rmtree(_scratch(path), ignore_errors=True)
    if path.is_dir():
        shutil.rmtree(path.rename(_scratch(path)))


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.name}.lock"))


def _scratch(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")
