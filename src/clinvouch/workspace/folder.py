"""The workspace folder."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import platformdirs

from clinvouch.workspace.database import Database
from clinvouch.workspace.settings import Settings, read_settings


class Workspace:
    """One folder of state, private to its owner: `root`, else `CLINVOUCH_HOME`, else the platform's."""

    def __init__(self, root: str | Path | None = None) -> None:
        chosen = root or os.environ.get("CLINVOUCH_HOME") or platformdirs.user_data_dir("clinvouch")
        self.root = Path(chosen).expanduser().resolve()

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    @property
    def settings_path(self) -> Path:
        return self.root / "settings.toml"

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.settings_path)

    def folder(self, *names: str) -> Path:
        """A folder inside the workspace, created on demand with access for the owner alone."""
        path = self.root
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in names:
            path /= name
            path.mkdir(mode=0o700, exist_ok=True)
        return path

    def database(self, name: str, migrations: Sequence[str]) -> Database:
        """The SQLite database of one subject, brought up to date with `migrations`."""
        return Database(self.folder() / f"{name}.sqlite", migrations)
