"""Where each kind of text may go."""

from enum import StrEnum
from ipaddress import ip_address
from threading import Lock
from urllib.parse import urlsplit

from clinvouch.llm.config import Config
from clinvouch.llm.failures import PrivacyError
from clinvouch.workspace import Workspace, notify


class Holds(StrEnum):
    """The most sensitive thing in a request."""

    PATIENT_DATA = "patient data"
    FREE_TEXT = "free text"
    """Anything that a user typed, such as a title, a question or a statement."""
    PUBLIC_DATA = "public data"


class Gate:
    """Every request passes here before it is sent, or written to a batch file."""

    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._config = config
        self._workspace = workspace
        self._announced = False
        self._lock = Lock()
        # A local Ollama hands its cloud models on to ollama.com.
        relayed = config.model_name.lower().endswith(("-cloud", ":cloud")) and is_loopback(config.endpoint)
        self._destination = "https://ollama.com" if relayed else config.endpoint

    def admit(self, holds: Holds) -> None:
        # A file can be carried anywhere, so a loopback address does not vouch for it.
        if holds is Holds.PUBLIC_DATA or (self._config.live and is_loopback(self._destination)):
            return
        if holds is Holds.PATIENT_DATA:
            self._require_approval()
        with self._lock:
            if self._config.live and not self._announced:
                what = "patient data" if holds is Holds.PATIENT_DATA else "your text"
                notify(f"Sending {what} to {self._destination} ({self._config.model_name}).")
                self._announced = True

    def _require_approval(self) -> None:
        if is_approved(self._destination, self._workspace):
            return
        action = "sent to" if self._config.live else "written to a batch file for"
        raise PrivacyError(
            f"These requests hold patient data, so they were not {action} {self._destination}. Call a model "
            "on this machine, or, if your organisation has approved that endpoint for patient data, add "
            f'approved_endpoints = ["{self._destination}"] to {self._workspace.settings_path}.'
        )


def is_approved(url: str, workspace: Workspace) -> bool:
    return any(_covers(entry, url) for entry in workspace.settings.approved_endpoints)


def is_loopback(url: str) -> bool:
    """Judged by spelling alone: what another name resolves to can change between check and use."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _covers(approved: str, url: str) -> bool:
    """Whether `url` has the scheme, host and port of `approved`, and lies at or under its path."""
    try:
        wanted, given = _steps(approved if "://" in approved else f"https://{approved}"), _steps(url)
    except ValueError:
        return False
    return given[: len(wanted)] == wanted and ".." not in given


def _steps(url: str) -> list[object]:
    parts = urlsplit(url.strip())
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [parts.scheme, parts.hostname, port, *filter(None, parts.path.split("/"))]
