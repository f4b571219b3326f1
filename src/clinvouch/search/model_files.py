"""Finding a model's files: in a folder that the user names, or downloaded once."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from clinvouch.errors import ClinvouchError, InputError, NotFoundError, ServiceError
from clinvouch.search.pins import PINS
from clinvouch.workspace import Workspace, built_folder, notify
from clinvouch.workspace.checksums import file_checksum


def model_folder(workspace: Workspace, name: str, files: Sequence[str], *, setting: str) -> Path:
    """The folder that holds `files` of a model: `name` itself, or a copy downloaded once from the hub.

    `setting` is the key in settings.toml through which a user names a local folder instead.
    """
    local = Path(name).expanduser()
    if local.is_dir():
        if missing := [file for file in files if not (local / file).is_file()]:
            raise NotFoundError(f"The model folder {local} lacks {', '.join(missing)}. Copy them in.")
        return local

    def download(folder: Path) -> None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        pin = PINS.get(name)
        revision = pin.revision if pin else None
        for file in files:
            try:
                if not isinstance(source := try_to_load_from_cache(name, file, revision=revision), str):
                    notify(f"Downloading {file} of {name} from Hugging Face.")
                    source = hf_hub_download(name, file, revision=revision)
            except Exception as error:  # The hub's client raises a different class for each way to fail.
                raise ServiceError(
                    f"Could not download the model {name} ({type(error).__name__}). To work offline, copy "
                    f"its files {', '.join(files)} into a folder and add "
                    f'{setting} = "/path/to/folder" to {workspace.settings_path}.'
                ) from error
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / file)
            if pin and file_checksum(folder / file) != pin.sha256[file]:
                raise ServiceError(
                    f"{file} of {name} is not the file that Clinvouch was made for, and was not used. "
                    f"Delete {Path(source).resolve()} and try again; if a mirror is in use, check it."
                )

    return built_folder(_downloaded(workspace, name), download)


def pytorch_model(kind: Literal["SentenceTransformer", "CrossEncoder"], name: str) -> Any:
    """A model of sentence-transformers, which left to itself asks the hub for news at every load."""
    try:
        import sentence_transformers
    except ImportError as error:
        raise NotFoundError(f"The model {name} needs the `transformers` extra. Install it.") from error
    load = getattr(sentence_transformers, kind)
    with suppress(OSError, ValueError):
        return load(name, local_files_only=True)
    notify(f"Downloading {name} from Hugging Face.")
    try:
        return load(name)
    except (OSError, ValueError) as error:
        raise NotFoundError(f"Could not load {name}. Check its name, or name a local folder.") from error


@contextmanager
def reading_model(folder: Path) -> Iterator[None]:
    """Explain a file that is not what its name says. Tokenizers raises a plain `Exception` for one."""
    try:
        yield
    except (ClinvouchError, OSError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"The model in {folder} cannot be read ({str(error)[:200]}). Copy its files again; "
            "a clone made without Git LFS holds only pointers to them."
        ) from error


def is_at_hand(workspace: Workspace, name: str) -> bool:
    """Whether a model is a local folder, or has been downloaded to the workspace."""
    return Path(name).expanduser().is_dir() or _downloaded(workspace, name).is_dir()


def _downloaded(workspace: Workspace, name: str) -> Path:
    return workspace.folder("models") / name.replace("/", "--")
