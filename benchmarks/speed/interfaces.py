"""Timing a feature through one interface. Every process works in a copy of the prepared workspace."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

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
    cpu: float
    megabytes: float


def by_command(bench, feature):
    """For each size, a run on each of its inputs."""
    sizes = []
    for numbers in feature.numbers(command=True):
        with working_in(bench, feature.home(bench, numbers[0])) as place:
            program = _program(bench, feature, "clinvouch")
            cases = (feature.case(bench, number) for number in numbers)
            sizes.append([measure(place, *program, *_arguments(feature.command, x)) for x in cases])
    return sizes


def by_python(bench, feature):
    def session(place, cases):
        start, command = time.time(), _program(bench, feature, "benchmarks.speed.child")
        output = execute(place, *command, FEATURES.index(feature), input=json.dumps(cases))
        return [start, *map(float, output.split())]

    return _cold_and_warm(bench, feature, session)


def by_http(bench, feature):
    def session(place, cases):
        times = [time.time()]
        with (
            Server(place["cwd"], *_arguments(feature.serving, cases[0])) as server,
            server.client() as client,
        ):
            for case in cases:
                if (response := feature.http(client, case)).is_error:
                    raise RuntimeError(response.text)
                times.append(time.time())
        return times

    return _cold_and_warm(bench, feature, session)


def by_mcp(bench, feature):
    async def session(place, cases):
        arguments, times = ["-m", "clinvouch", "mcp", *_arguments(feature.serving, cases[0])], [time.time()]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, **place)) as client:
            for case in cases:
                if (result := await client.call_tool(*feature.mcp(case))).is_error:
                    raise RuntimeError(result.content)
                times.append(time.time())
        return times

    return _cold_and_warm(bench, feature, lambda *arguments: asyncio.run(session(*arguments)))


def compile_imports(bench):
    """Import the whole package once, so that no timing includes writing its bytecode."""
    with working_in(bench, bench.home(0)) as place:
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


def _cold_and_warm(bench, feature, session):
    """Seconds to the first answer of a new process, and then for an input of each size."""
    sizes, seconds = feature.numbers(), {}
    for numbers in sizes if feature.workspace_grows else [[n for size in sizes for n in size]]:
        cases = [feature.case(bench, number) for number in (0, *numbers)]
        with working_in(bench, feature.home(bench, numbers[0])) as place:
            steps = (end - start for start, end in pairwise(session(place, cases)))
        seconds = dict(zip((0, *numbers), steps, strict=True)) | seconds
    return [seconds[0], *(median(seconds[number] for number in size) for size in sizes)]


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
