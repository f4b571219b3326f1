"""Finished parts on disk, from which an interrupted run carries on."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from clinvouch.workspace import Workspace, atomic_file, built_folder

_SIGNATURE_BYTES = 32


class KeptParts:
    """A part is a pickle, in a folder that others may be able to write to. So each is signed with a secret
    of the workspace, and one that is damaged or foreign is made again, never loaded."""

    def __init__(self, folder: Path, workspace: Workspace) -> None:
        self._folder = folder
        secret = built_folder(workspace.folder() / "signing", _make_secret)
        self._secret = (secret / "parts.key").read_bytes()

    def get(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            signed = self._path(name).read_bytes()
            signature, content = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
            if hmac.compare_digest(signature, self._sign(name, content)):
                return content
        return None

    def put(self, name: str, content: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Another run to the same output may finish first, and clear the folder.
        with suppress(FileNotFoundError), atomic_file(self._path(name), private=True) as scratch:
            scratch.write_bytes(self._sign(name, content) + content)

    def clear(self) -> None:
        for path in [*self._folder.glob("*.part"), *self._folder.glob(".*.part.partial")]:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.part"

    def _sign(self, name: str, content: bytes) -> bytes:
        return hmac.digest(self._secret, name.encode() + content, "sha256")


def _make_secret(folder: Path) -> None:
    (folder / "parts.key").write_bytes(secrets.token_bytes())
