"""Finding model files and running them on ONNX Runtime."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from os import cpu_count
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from clinvouch.errors import NotFoundError, ServiceError
from clinvouch.workspace import Workspace, built_folder, notify

T = TypeVar("T")
R = TypeVar("R")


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
        import shutil

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        for file in files:
            try:
                if not isinstance(source := try_to_load_from_cache(name, file), str):
                    notify(f"Downloading {file} of {name} from Hugging Face.")
                    source = hf_hub_download(name, file)
            except Exception as error:  # The hub's client raises a different class for each way to fail.
                raise ServiceError(
                    f"Could not download the model {name} ({type(error).__name__}). To work offline, copy "
                    f"its files {', '.join(files)} into a folder and add "
                    f'{setting} = "/path/to/folder" to {workspace.settings_path}.'
                ) from error
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / file)

    return built_folder(_downloaded(workspace, name), download)


def is_at_hand(workspace: Workspace, name: str) -> bool:
    """Whether a model is a local folder, or has been downloaded to the workspace."""
    return Path(name).expanduser().is_dir() or _downloaded(workspace, name).is_dir()


def _downloaded(workspace: Workspace, name: str) -> Path:
    return workspace.folder("models") / name.replace("/", "--")


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A single-threaded session: whole inputs side by side (see `in_threads`) beat split matrices."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def without_blas_threads() -> AbstractContextManager[object]:
    """BLAS gains little on small matrices, and its threads then spin on the cores that `by_rows` needs."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def by_rows(function: Callable[[NDArray[Any]], ArrayLike], table: NDArray[Any], least: int) -> NDArray[Any]:
    """`function(table)`, with the rows shared among the cores so long as each gets `least` of them."""
    shares = min(cpu_count() or 1, len(table) // least)
    if shares < 2:
        return np.asarray(function(table))
    return np.concatenate(list(in_threads(function, np.array_split(table, shares))))


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on every core, for functions that spend their time outside the interpreter."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
