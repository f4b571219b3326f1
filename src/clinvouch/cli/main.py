"""The `clinvouch` command. A group's module is imported only when that group is run."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from clinvouch import __version__
from clinvouch.cli.console import TerminalListener, report
from clinvouch.cli.overwriting import protect_inputs
from clinvouch.errors import ClinvouchError, InputError
from clinvouch.llm.failures import UnfinishedError
from clinvouch.workspace import listening

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = App(
    name="clinvouch",
    version=__version__,
    help="Clinical AI that says only what it can show.",
    default_parameter=Parameter(negative_iterable=()),
)
app.register_install_completion_command()

_COMMANDS = {
    "valueset": ("valueset:app", "Draft, check and maintain value sets."),
    "library": ("library:app", "Keep the prior value sets that drafts learn from."),
    "terminology": ("terminology:app", "Install and search terminology releases."),
    "patients": ("patients:app", "Predict outcomes from patient records, with the evidence."),
    "drugs": ("drugs:app", "Answer questions and check statements against FDA labels."),
    "llm": ("llm:app", "Read and purge the record of LLM calls."),
    "serve": ("serve:serve", "Start the review workbench and the HTTP APIs."),
    "mcp": ("serve:mcp", "Serve an assistant over MCP on standard input and output."),
    "status": ("status:status", "Show what is installed, and what could leave this machine."),
}
for _name, (_target, _help) in _COMMANDS.items():
    app.command(f"clinvouch.cli.{_target}", name=_name, help=_help)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    listener = TerminalListener()
    try:
        with listening(listener):
            return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except CycloptsError:
        return InputError.exit_code
    except UnfinishedError as pause:
        listener.notify(str(pause))
        return pause.exit_code
    except ClinvouchError as error:
        report(str(error))
        return error.exit_code
    except BrokenPipeError:
        # The reader, `head` perhaps, has seen enough. Keep the final flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        advice = " Free some disk space, and run the command again." if error.errno in _NO_ROOM else ""
        report(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.{advice}")
        return ClinvouchError.exit_code


def _dispatch(arguments: Sequence[str]) -> int:
    for argument in arguments:
        if (text := argument.encode(errors="replace").decode()) != argument and not Path(argument).exists():
            raise InputError(f"{text!r} is not valid UTF-8. Set the terminal to UTF-8, and type it again.")
    named = app.parse_commands(arguments)[1]
    for command in (each for each in named if each.default_command):
        # The line under which a lazy command is listed would hide the rest of its docstring.
        command.help = None
    function, bound, _ = app.parse_args(arguments, exit_on_error=False)
    protect_inputs(bound.arguments)
    return int(function(*bound.args, **bound.kwargs) or 0)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or a bare locale, has an encoding that cannot hold every display.
        sys.stdout.reconfigure(encoding="utf-8")
    # Imports and results are many small objects that live on. By default Python searches them for cycles
    # again and again, and once more on exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = run()
    gc.freeze()
    sys.exit(code)
