"""A folder, zip or tar as a list of files. Nothing is ever unpacked to disk."""

import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.sources import DAMAGE, File, Source, as_file, check_unpacked, damaged

_TAR_ENDINGS = (".tar", ".tgz", ".tar.xz", ".txz", ".tar.bz2")


def is_archive(file: File) -> bool:
    return file.basename.lower().endswith((".zip", *_TAR_ENDINGS))


@contextmanager
def open_archive(source: Source) -> Iterator[list[File]]:
    """The files of a folder, zip or tar, readable inside the block. Any other file is a list of one.

    Hidden files, and links in a tar, are left out. A packed tar is quickest read in the order given.
    """
    if not isinstance(source, File) and (folder := Path(source).expanduser()).is_dir():
        paths = sorted(path for path in folder.rglob("*") if not _hidden(path.relative_to(folder).as_posix()))
        yield [as_file(path) for path in paths if path.is_file()]
        return
    file = as_file(source)
    if not is_archive(file):
        yield [file]
        return
    with file.open_stored() as stream:
        yield zip_members(file, stream) if file.suffix == ".zip" else _tar_members(file, stream)


def walk(source: Source) -> Iterator[File]:
    """Every file under `source`, archives inside it included. Read each before taking the next."""
    return _walk(source, limits.ARCHIVE_DEPTH)


def _walk(source: Source, depth: int) -> Iterator[File]:
    with open_archive(source) as files:
        for file in files:
            if not is_archive(file):
                yield file
            elif depth == 0:
                raise InputError(
                    f"{file} is more than {limits.ARCHIVE_DEPTH} archives deep. Unpack it first."
                )
            else:
                yield from _walk(_quick_to_seek(file), depth - 1)


def _quick_to_seek(file: File) -> File:
    # Each backward seek in a packed member unpacks it again from its start.
    return File.from_bytes(file.name, file.read_bytes()) if file.size < 64 * limits.MIB else file


def zip_members(file: File, stream: IO[bytes]) -> list[File]:
    """The members of a zip, readable while `stream` is open."""
    try:
        archive = zipfile.ZipFile(stream)
    except (*DAMAGE, OSError, ValueError, NotImplementedError) as error:
        raise damaged(file, error) from None
    entries = [e for e in archive.infolist() if not e.filename.endswith("/") and not _hidden(e.filename)]
    # zipfile never gives more than an entry's declared size, so the declared sizes can be trusted.
    _check_totals(file, len(entries), sum(entry.file_size for entry in entries))

    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(entry)
        except RuntimeError:
            raise InputError(
                f"{file} has a password or an unusual compression method. Unpack it and name the folder."
            ) from None
        except (*DAMAGE, OSError, ValueError) as error:
            raise damaged(file, error) from None

    entries.sort(key=lambda entry: entry.filename)
    return [File(f"{file}/{e.filename}", e.file_size, partial(open_entry, e)) for e in entries]


def _tar_members(file: File, stream: IO[bytes]) -> list[File]:
    members, unpacked = [], 0
    try:
        archive = tarfile.open(fileobj=stream)  # noqa: SIM115 - it owns nothing; the caller closes `stream`
        for count, entry in enumerate(archive, 1):
            unpacked += entry.size
            _check_totals(file, count, unpacked)
            if entry.isfile() and not _hidden(entry.name):
                members.append(File(f"{file}/{entry.name}", entry.size, partial(_open_entry, archive, entry)))
        _check_ending(archive)
    except (*DAMAGE, OSError, ValueError) as error:
        raise damaged(file, error) from None
    return members


def _check_ending(archive: tarfile.TarFile) -> None:
    """tarfile takes a cut or garbled header for the end, and stops before the checksum of the packing."""
    archive.fileobj.seek(archive.offset)
    if not archive.fileobj.read(limits.MIB).startswith(bytes(tarfile.BLOCKSIZE)):
        raise tarfile.ReadError("no end marker")


def _open_entry(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> IO[bytes]:
    return cast(IO[bytes], archive.extractfile(entry))


def _check_totals(file: File, members: int, unpacked: int) -> None:
    check_unpacked(file, unpacked)
    if members > limits.ARCHIVE_MEMBERS:
        raise InputError(f"{file} holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files. Split it.")


def _hidden(name: str) -> bool:
    """Dot files, and the litter of macOS and of open Office documents."""
    parts = (part for part in PurePosixPath(name).parts if part != "..")
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts)
