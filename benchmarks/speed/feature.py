"""What it takes to time a feature."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

SCALES = (1, 1, 10)
"""The size of each numbered input. The first starts a process, and no process sees an input twice."""


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    """Holds the inputs and the prepared workspaces."""
    mock: str
    """The address of the services that stand in for downloads."""

    def home(self, name):
        """One of the workspaces that `homes` prepares."""
        return self.folder / f"home-{name}"


@dataclass(frozen=True)
class Feature:
    name: str
    sizes: tuple[str, ...]
    """What the usual input is, and the large one if there is one."""
    inputs: Callable
    """From the bench, the input's number and its scale, to its fields."""
    command: str = ""
    """The arguments, with a `{field}` for each that varies."""
    python: Callable | None = None
    _: KW_ONLY
    http: Callable | None = None
    mcp: Callable | None = None
    serving: str = ""
    """Options for `serve` and `mcp`."""
    homes: tuple[str, str] = ("usual", "usual")
    """The workspace of the usual input, and that of the large one."""

    @property
    def numbers(self):
        """The inputs that are timed."""
        return range(1, 1 + len(self.sizes))

    def case(self, bench, number):
        return {"n": number, "mock": bench.mock, **self.inputs(bench, number, SCALES[number])}

    def home(self, bench, number):
        return bench.home(self.homes[SCALES[number] > 1])


def get(route, *fields):
    return lambda client, x: client.get(route.format_map(x), params={f: x[f] for f in fields} or None)


def post(route, *fields, **constants):
    return lambda client, x: client.post(route.format_map(x), json={f: x[f] for f in fields} | constants)


def upload(route):
    return lambda client, x: client.post(route.format_map(x), content=Path(x["path"]).read_bytes())


def tool(name, *fields):
    return lambda x: (name, {field: x[field] for field in fields})
