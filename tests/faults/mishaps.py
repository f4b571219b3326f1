"""Runs a command under a mishap: `python -m tests.faults.mishaps MISHAP NUMBER ARGUMENTS...`."""

import ctypes
import json
import platform
import resource
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from clinvouch.cli.main import run

SOCKET_CALL = {"x86_64": 41, "aarch64": 198}.get(platform.machine()) if sys.platform == "linux" else None


def start(mishap, number, *arguments):
    command = [sys.executable, "-B", "-m", __name__, mishap, number, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, command)), text=True, cwd=Path(__file__).parents[2], **pipes)


def finish(process):
    """The exit code, and what the command said."""
    said = process.communicate()[1]
    return process.returncode, said


def kill(step, arguments):
    """SIGKILL at a step of Clinvouch's own code, counted from its first write. Unlike a timer's moments,
    these never fall in start-up, and can be repeated. A command that survives tells how many it took."""
    steps = 0

    def count(frame, event, argument):
        nonlocal steps
        code = frame.f_code
        begins = code.co_name in ("writing", "atomic_file", "_scratch")
        if (steps or begins) and frame.f_globals.get("__name__", "").startswith("clinvouch."):
            steps += 1
            if steps == step:
                signal.raise_signal(signal.SIGKILL)

    sys.setprofile(count)
    code = run(arguments)
    sys.setprofile(None)
    print(steps, file=sys.stderr)
    return code


def full(size, arguments):
    """No file can be written past this size."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return run(arguments)


def offline(_, commands):
    """Have Linux end this process if any thread or child, native code included, makes a network socket."""
    load, jump_if_equal, verdict, allow, end = 0x20, 0x15, 0x06, 0x7FFF0000, 0x80000000
    program = [
        (load, 0, 0, 0),
        (jump_if_equal, 0, 3, SOCKET_CALL),
        (load, 0, 0, 16),
        (jump_if_equal, 2, 0, socket.AF_INET),
        (jump_if_equal, 1, 0, socket.AF_INET6),
        (verdict, 0, 0, allow),
        (verdict, 0, 0, end),
    ]
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    prctl, no_new_privileges, set_seccomp, by_filter = ctypes.CDLL(None).prctl, 38, 22, 2
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, by_filter, struct.pack("HP", len(program), ctypes.addressof(rules))) == 0
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for command in commands:
        print(command, file=sys.stderr)
        if code := run(json.loads(command)):
            return code
    return 0


if __name__ == "__main__":
    sys.exit({"kill": kill, "full": full, "offline": offline}[sys.argv[1]](int(sys.argv[2]), sys.argv[3:]))
