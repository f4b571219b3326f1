"""What it takes to time a feature."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

SCALES = (1, 1, 1, 10, 10)
"""The size of each numbered input. The first starts a process, and no process sees an input twice."""


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    """Holds the inputs and the prepared workspaces."""
    mock: str
    """The address of the services that stand in for downloads."""

    def home(self, scale):
        """Scale 0 has no library."""
        return self.folder / f"home-{scale}"


@dataclass(frozen=True)
class Feature:
    name: str
    sizes: str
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
    workspace_grows: bool = False
    """Whether the large inputs are run in the large workspace."""
    one_size: bool = False
    slow: bool = False
    """Run once at each size, and at the large size only as a command."""

    def numbers(self, *, command=False):
        """The inputs to time at each size."""
        usual, large = ([1], [3] * command) if self.slow else ([1, 2], [3, 4])
        return [usual, large] if large and not self.one_size else [usual]

    def case(self, bench, number):
        return {"n": number, "mock": bench.mock, **self.inputs(bench, number, SCALES[number])}

    def home(self, bench, number):
        return bench.home(SCALES[number] if self.workspace_grows else 1)


def get(route, *fields):
    return lambda client, x: client.get(route.format_map(x), params={f: x[f] for f in fields} or None)


def post(route, *fields, **constants):
    return lambda client, x: client.post(route.format_map(x), json={f: x[f] for f in fields} | constants)


def upload(route):
    return lambda client, x: client.post(route.format_map(x), content=Path(x["path"]).read_bytes())


def tool(name, *fields):
    return lambda x: (name, {field: x[field] for field in fields})
