"""The workspace's `settings.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from clinvouch.errors import WorkspaceError

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_NLI_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    embedder: str = DEFAULT_EMBEDDER
    """A Hugging Face name or a local folder; prefix `sentence-transformers:` to run it on PyTorch."""

    nli_model: str = DEFAULT_NLI_MODEL
    """A DeBERTa-v3 inference model for drug claims: a Hugging Face name or a local folder."""

    approved_endpoints: tuple[str, ...] = ()
    """Endpoints other than loopback that may receive patient data."""


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    # Most workspaces have no settings, and Pydantic is slow to import.
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise WorkspaceError(f"Correct the settings in {path}. {problems}.") from error
    except ValueError as error:
        raise WorkspaceError(f"{path} is not valid TOML in UTF-8: {error}.") from error
