"""A download that can be taken up where it stopped."""

from pathlib import Path

import httpx2

from clinvouch.errors import ServiceError
from clinvouch.files import limits
from clinvouch.workspace import track

_STEP_BYTES = 16 * 1024


class PartialFile:
    """The bytes that have arrived, kept beside `target` with the mark of the version that they are of."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._bytes = target.with_name(f".{target.name}.partial")
        self._version = target.with_name(f".{target.name}.version")

    def request_headers(self) -> dict[str, str]:
        """Ask for the rest. A server whose file has changed since then sends all of the new one."""
        headers = {"Accept-Encoding": "identity"}
        if self._size() and self._version.exists() and (version := self._version.read_text()):
            headers |= {"Range": f"bytes={self._size()}-", "If-Range": version}
        return headers

    def receive(self, response: httpx2.Response) -> None:
        continues = response.status_code == httpx2.codes.PARTIAL_CONTENT
        if continues and not response.headers.get("Content-Range", "").startswith(f"bytes {self._size()}-"):
            self.discard()
            raise httpx2.RemoteProtocolError("The server sent another part than the one asked for.")
        with self._bytes.open("ab" if continues else "wb") as file:
            # A weak tag does not promise the same bytes.
            tag = response.headers.get("ETag", "")
            self._version.write_text(
                tag if tag.startswith('"') else response.headers.get("Last-Modified", "")
            )
            length = response.headers.get("Content-Length", "")
            steps = int(length) // _STEP_BYTES + 1 if length.isdecimal() else None
            for block in track(response.iter_bytes(_STEP_BYTES), f"Downloading {self._target.name}", steps):
                file.write(block)
                if file.tell() > limits.DOWNLOAD_BYTES:
                    break
        if self._size() > limits.DOWNLOAD_BYTES:
            self.discard()
            raise ServiceError(
                f"{self._target.name} is more than the limit of {limits.DOWNLOAD_BYTES // limits.MIB} MiB."
            )
        self._bytes.replace(self._target)
        self.discard()

    def discard(self) -> None:
        self._bytes.unlink(missing_ok=True)
        self._version.unlink(missing_ok=True)

    def _size(self) -> int:
        return self._bytes.stat().st_size if self._bytes.exists() else 0
