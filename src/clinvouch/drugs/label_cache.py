"""What is derived from a stored label, made once and kept in the workspace."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter

from clinvouch.workspace import Workspace, built_folder
from clinvouch.workspace.building import discard_folder

T = TypeVar("T")

_FILE = "values.json"


@dataclass(frozen=True, slots=True)
class LabelCache:
    workspace: Workspace
    digest: str
    """Of the label."""

    def get(self, name: str, version: str, kind: type[T], make: Callable[[], T]) -> T:
        """What `make` gives. A new `version`, which names all that went into it, replaces the old."""
        prefix, adapter = f"{self.digest}-{name}-", _adapter(cast(Hashable, kind))

        def build(target: Path) -> None:
            (target / _FILE).write_bytes(adapter.dump_json([make()]))
            for stale in target.parent.glob(f"{prefix}*"):
                discard_folder(stale)

        try:
            folder = self.workspace.folder("label-indexes") / (
                prefix + hashlib.sha256(version.encode()).hexdigest()[:12]
            )
            kept: T = adapter.validate_json((built_folder(folder, build) / _FILE).read_bytes())[0]
        except OSError:
            # A workspace that cannot be written still answers, only more slowly.
            return make()
        return kept


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=ConfigDict(ser_json_inf_nan="constants"))
