"""The `clinvouch` command. A group's module is imported only when that group is run."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from clinvouch.cli.console import TerminalListener, report
from clinvouch.errors import ClinvouchError, InputError
from clinvouch.llm.failures import UnfinishedError
from clinvouch.workspace import listening

app = App(
    name="clinvouch",
    help="Clinical AI that says only what it can show.",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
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
}
for _name, (_target, _help) in _COMMANDS.items():
    app.command(f"clinvouch.cli.{_target}", name=_name, help=_help)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    listener = TerminalListener()
    try:
        with listening(listener):
            return int(app(arguments, exit_on_error=False) or 0)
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
        report(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        return ClinvouchError.exit_code


def main() -> None:
    sys.exit(run())
