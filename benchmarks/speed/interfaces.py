"""Timing a feature through one interface. Every process works in a copy of the prepared workspace."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from mcp import Client, StdioServerParameters

from benchmarks.serve_load import Server
from benchmarks.speed.features import FEATURES
from benchmarks.speed.homes import copy_home

HERE = Path(__file__).parent

# openFDA's address is no option, so it is replaced from within. `patch` fails if the name has gone.
_WITH_MOCK_OPENFDA = """
import runpy, sys
from unittest.mock import patch
with patch("clinvouch.drugs.fetching.OPENFDA", sys.argv.pop(1)):
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
_IMPORTING_EVERYTHING = """
import contextlib, importlib, pkgutil, clinvouch, benchmarks.speed.child
import lightgbm, unittest.mock, uvicorn.loops.auto, uvicorn.protocols.http.auto, xlsxwriter
for module in pkgutil.walk_packages(clinvouch.__path__, "clinvouch."):
    with contextlib.suppress(clinvouch.ClinvouchError, ImportError):  # It needs an extra.
        module.name == "clinvouch.__main__" or importlib.import_module(module.name)
"""


class Run(NamedTuple):
    seconds: float
    """Of processor time, on all cores together."""
    megabytes: float


def by_command(bench, feature):
    """A run on each input."""
    program, runs = _program(bench, feature, "clinvouch"), []
    for number in feature.numbers:
        with working_in(bench, feature.home(bench, number)) as place:
            runs.append(measure(place, *program, *_arguments(feature.command, feature.case(bench, number))))
    return runs


def by_python(bench, feature):
    def session(place, cases):
        command = _program(bench, feature, "benchmarks.speed.child")
        return map(float, execute(place, *command, FEATURES.index(feature), input=json.dumps(cases)).split())

    return _warm(bench, feature, session)


def by_http(bench, feature):
    def session(place, cases):
        with (
            Server(place["cwd"], *_arguments(feature.serving, cases[0])) as server,
            server.client() as client,
        ):
            for case in cases:
                if (response := feature.http(client, case)).is_error:
                    raise RuntimeError(response.text)
                yield _spent_by_server()

    return _warm(bench, feature, session)


def by_mcp(bench, feature):
    async def session(place, cases):
        arguments, spent = ["-m", "clinvouch", "mcp", *_arguments(feature.serving, cases[0])], []
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, **place)) as client:
            for case in cases:
                if (result := await client.call_tool(*feature.mcp(case))).is_error:
                    raise RuntimeError(result.content)
                spent.append(_spent_by_server())
        return spent

    return _warm(bench, feature, lambda *arguments: asyncio.run(session(*arguments)))


def compile_imports(bench):
    """Import the whole package once, so that no timing includes writing its bytecode."""
    with working_in(bench, bench.home("bare")) as place:
        execute(place, sys.executable, "-c", _IMPORTING_EVERYTHING)


@contextmanager
def working_in(bench, home):
    """The folder and environment for a process, with a copy of `home` as its workspace."""
    with TemporaryDirectory(dir=bench.folder) as folder:
        copy_home(home, Path(folder))
        path = os.pathsep.join(filter(None, [str(HERE.parents[1]), os.environ.get("PYTHONPATH")]))
        own = {"CLINVOUCH_HOME": folder, "PYTHONPATH": path, "UMLS_API_KEY": "key"}
        # The mock refuses to be a proxy, so a request that missed it would fail and go nowhere.
        offline = {"HF_HUB_OFFLINE": "1", "https_proxy": bench.mock, "HTTPS_PROXY": bench.mock}
        yield {"cwd": folder, "env": os.environ | own | offline}


def measure(place, *command):
    return Run(*map(float, execute(place, sys.executable, "-S", HERE / "measure.py", *command).split()))


def execute(place, *command, input=""):
    done = subprocess.run(list(map(str, command)), input=input, capture_output=True, text=True, **place)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}\n{done.stderr}")
    return done.stdout


def _warm(bench, feature, session):
    """Seconds for each input, in a process that has already answered another."""
    seconds = []
    for home, numbers in groupby(feature.numbers, lambda number: feature.home(bench, number)):
        cases = [feature.case(bench, number) for number in (0, *numbers)]
        with working_in(bench, home) as place:
            seconds += [end - start for start, end in pairwise(session(place, cases))]
    return seconds


def _spent_by_server():
    times = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    return sum(each.user + each.system for each in times)


def _program(bench, feature, module):
    if feature.name == "drugs fetch":
        return [sys.executable, "-c", _WITH_MOCK_OPENFDA, f"{bench.mock}/openfda", module]
    return [sys.executable, "-m", module]


def _arguments(template, case):
    """A field that holds a list gives several arguments."""
    filled = []
    for word in template.split():
        value = case.get(word.strip("{}")) if word.startswith("{") else None
        filled += value if isinstance(value, list) else [word.format_map(case)]
    return filled
