"""A real scheduler and two workers on loopback, started as an administrator would start them."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest


class Dask:
    def __init__(self, folder, resources, *, listening=("--port", "0"), security=()):
        self._folder, self._resources, self._security, self.workers = folder, resources, security, {}
        announced = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", *listening, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", announced
        )
        while not (announced.exists() and announced.read_text().endswith("}")):
            assert self.scheduler.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads(announced.read_text())["address"]

    def add_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        worker = self._start("worker", self.address, *options, "--local-directory", self._folder)
        self.workers[worker.pid] = worker

    def _start(self, kind, *options):
        # No key and no endpoint: workers must need neither.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI")}
        command = [sys.executable, "-m", "dask", kind, "--host", "127.0.0.1", "--no-dashboard", *options]
        command += self._security
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(command, stderr=log, env=environment, cwd=Path(__file__).parents[2])
        self._resources.callback(process.wait)
        self._resources.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as resources:
        started = Dask(tmp_path_factory.mktemp("dask"), resources)
        started.add_worker()
        started.add_worker()
        yield started
