"""Runs a command under a mishap: `python -m tests.faults.mishaps MISHAP NUMBER ARGUMENTS...`."""

import ctypes
import fcntl
import json
import platform
import resource
import signal
import socket
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from clinvouch.cli.main import run

ROOT = Path(__file__).parents[2]
UNSHARE = ["unshare", "--map-root-user", "--net"]
SOCKET_CALL = {"x86_64": 41, "aarch64": 198}.get(platform.machine()) if sys.platform == "linux" else None


def command_line(mishap, number, *arguments):
    """`alone` runs in a network namespace of its own."""
    wrapper = UNSHARE if mishap == "alone" else []
    return list(map(str, [*wrapper, sys.executable, "-B", "-m", __name__, mishap, number, *arguments]))


def start(mishap, number, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command_line(mishap, number, *arguments), text=True, cwd=ROOT, **pipes, **options)


def finish(process):
    """The exit code, and what the command said."""
    said = process.communicate()[1]
    return process.returncode, said


def skip_fitting(patch):
    """Fitting a ranker takes a minute and writes nothing, so the shipped one stands for its result."""
    from clinvouch.valuesets.learning import training
    from clinvouch.valuesets.ranking import ranker

    shipped = ranker._read(ranker.SHIPPED, 0)
    patch(training, "fit_ranker", lambda *_: replace(shipped, training_sets=1))


def kill(step, arguments):
    """SIGKILL at a step of Clinvouch's own code, counted from its first write. Unlike a timer's moments,
    these never fall in start-up, and can be repeated. A command that survives tells how many it took."""
    steps = 0

    def wait(frame, event, argument):
        if frame.f_code.co_name in ("writing", "atomic_file", "_scratch"):
            sys.settrace(None)
            sys.setprofile(count)

    def count(frame, event, argument):
        nonlocal steps
        if frame.f_globals.get("__name__", "").startswith("clinvouch."):
            steps += 1
            if steps == step:
                signal.raise_signal(signal.SIGKILL)

    sys.settrace(wait)
    code = run(arguments)
    sys.setprofile(None)
    print(steps, file=sys.stderr)
    return code


def full(size, arguments):
    """No file can be written past this size."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return run(arguments)


def offline(listener, commands):
    """Have Linux end this process if any thread or child, native code included, makes a network socket.

    A server is handed the one that it listens on.
    """
    if listener:
        socket.create_server = lambda *_, **__: socket.socket(fileno=listener)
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
    return _run_all(commands)


def alone(_, commands):
    """With a loopback of its own and no other network. Tells how often anything was sought elsewhere."""
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    code = _run_all(commands)
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0].rstrip(":") + name: value
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
    if (ipv6 := Path("/proc/net/snmp6")).exists():
        counts |= dict(line.split() for line in ipv6.read_text().splitlines())
    # Another machine, a name server, or a port of this machine on which none of its own processes listens.
    signs = ("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpOutDatagrams", "Udp6OutDatagrams", "TcpAttemptFails")
    print(json.dumps({name: int(counts[name]) for name in signs if counts.get(name, "0") != "0"}))
    return code


def _run_all(commands):
    for command in commands:
        print(command, file=sys.stderr)
        if code := run(json.loads(command)):
            return code
    return 0


if __name__ == "__main__":
    if sys.argv[3:5] == ["valueset", "train"]:
        skip_fitting(setattr)
    mishaps = {mishap.__name__: mishap for mishap in (kill, full, offline, alone)}
    sys.exit(mishaps[sys.argv[1]](int(sys.argv[2]), sys.argv[3:]))
