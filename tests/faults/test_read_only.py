"""A workspace on a read-only disk, or one that belongs to somebody else."""

import os
import subprocess
import sys

import pytest

from tests.faults.mishaps import ROOT

READING = [
    ["status"],
    ["valueset", "list"],
    ["valueset", "history", "heart-failure"],
    ["valueset", "export", "heart-failure"],
    ["valueset", "draft", "Gout"],
    ["library", "list"],
    ["terminology", "search", "gout"],
    ["drugs", "list"],
    ["llm", "list"],
]
SCRIPT = f"""
from clinvouch.cli.main import run
assert [run(command) for command in {READING}] == {[0] * len(READING)}
run(["valueset", "rename", "heart-failure", "Other"])
"""
# Root may write anywhere, until it gives up the capability to.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def read_only(saved, cli):
    """With `reviews.sqlite` still in its first format."""
    assert cli("valueset", "draft", "Gout").code == 0
    paths = [path for path in (saved.root, *saved.root.rglob("*")) if not path.is_symlink()]
    for path in paths:
        path.chmod(0o500)
    yield saved
    for path in paths:
        path.chmod(0o700)


def test_every_command_that_only_reads_works_and_a_write_says_why_it_cannot(read_only):
    command = [*WITHOUT_PRIVILEGE, sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert ("I50.21" in done.stdout, "M10.9" in done.stdout) == (True, True)
    assert "reviews.sqlite is read-only, so nothing was saved" in " ".join(done.stderr.split())
