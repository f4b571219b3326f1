"""A named stream of bytes, wherever it lives: on disk, in an archive or in memory."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import webencodings

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files import limits

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)
"""What the standard library raises for packed data that is cut short or corrupt."""

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class File:
    """A file that can be opened any number of times. Gzip is undone on the way."""

    name: str
    """What messages call it: its path, or `ARCHIVE/MEMBER`."""
    size: int
    """Bytes as stored, before gzip is undone."""
    open_stored: Callable[[], IO[bytes]] = field(repr=False)

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> "File":
        return cls(name, len(content), partial(io.BytesIO, content))

    def __str__(self) -> str:
        return self.name

    @property
    def basename(self) -> str:
        """The name without its folders or a final `.gz`."""
        path = PurePosixPath(self.name.replace("\\", "/"))
        return path.stem if path.suffix.lower() == ".gz" else path.name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.basename).stem

    @property
    def suffix(self) -> str:
        """In lower case: `.csv` for `CODES.CSV.gz`."""
        return PurePosixPath(self.basename).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_stored() as stored:
            stream = io.BufferedReader(_Guarded(stored, self))
            if stream.peek(2).startswith(_GZIP_MAGIC):
                stream = io.BufferedReader(_Guarded(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), self))
            yield stream

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def opening(self) -> str:
        """The first characters that are not white space, to tell formats apart. Never an error."""
        return webencodings.decode(self.head(4096), "utf-8")[0].lstrip()

    def read_bytes(self) -> bytes:
        self._check_whole(self.size)
        content = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(limits.MIB):
                content.write(block)
                self._check_whole(content.tell())
        return content.getvalue()

    def lines(self) -> Iterator[str]:
        """Stream the lines, with their endings. Text is UTF-8, or UTF-16 with a byte order mark."""
        unfinished: list[str] = []
        length = 0
        for text in self._decoded():
            unfinished.append(text)
            length += len(text)
            self._check_whole(length)
            if "\n" in text or "\r" in text:
                # The last line waits for the next block, which may hold the rest of it or of its CRLF.
                *finished, last = io.StringIO("".join(unfinished), newline="")
                unfinished, length = [last], len(last)
                yield from finished
        yield from io.StringIO("".join(unfinished), newline="")

    def read_text(self) -> str:
        self._check_whole(self.size)
        parts, length = [], 0
        for text in self._decoded():
            parts.append(text)
            length += len(text)
            self._check_whole(length)
        return "".join(parts)

    def _decoded(self) -> Iterator[str]:
        with self.open() as stream:
            try:
                blocks = iter(partial(stream.read, limits.MIB), b"")
                yield from webencodings.iter_decode(blocks, "utf-8", errors="strict")[0]
            except UnicodeDecodeError:
                raise InputError(
                    f'{self} is not text in UTF-8. Save it as UTF-8 (in Excel: "CSV UTF-8") and try again.'
                ) from None

    def _check_whole(self, size: int) -> None:
        if size > limits.DOCUMENT_BYTES:
            raise InputError(
                f"{self} is past the limit of {limits.DOCUMENT_BYTES // limits.MIB} MiB for one document, "
                "table or line. Split it into smaller files."
            )


Source = str | Path | File


def as_file(source: Source) -> File:
    if isinstance(source, File):
        return source
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        raise NotFoundError(f"{path} does not exist. Check the path.")
    # The name goes into results, and one from an old file server may not be valid text.
    name = str(path).encode(errors="replace").decode()
    opener = cast(Callable[[], IO[bytes]], partial(path.open, "rb"))
    if not path.is_file():
        # A pipe, such as /dev/stdin, can be read only once.
        return File.from_bytes(name, File(name, 0, opener).read_bytes())
    return File(name, path.stat().st_size, opener)


def damaged(file: File, cause: Exception) -> InputError:
    return InputError(f"{file} is damaged or cut short ({cause}). Download or copy it again.")


def check_unpacked(file: File, size: int) -> None:
    if size > limits.unpack_allowance(file.size):
        raise InputError(
            f"{file} unpacks to more than {limits.UNPACK_RATIO} times its size, which is past the limit. "
            "If you trust it, unpack it yourself and name the result."
        )


class _Guarded(io.RawIOBase):
    """Reports damage and runaway unpacking as errors that name the file."""

    def __init__(self, stream: IO[bytes], file: File) -> None:
        self._stream, self._file, self._given = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._stream.read(len(buffer))
        except (*DAMAGE, OSError) as error:  # Bzip2 has no error of its own.
            raise damaged(self._file, error) from None
        self._given += len(block)
        check_unpacked(self._file, self._given)
        buffer[: len(block)] = block
        return len(block)
