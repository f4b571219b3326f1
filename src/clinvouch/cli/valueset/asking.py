"""`valueset draft --ask`: a draft's questions, one at a time, in the terminal."""

import getpass
import sys
from contextlib import suppress
from dataclasses import replace

from rich.console import Console

from clinvouch import valuesets
from clinvouch.cli.console import console
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.guidance.interview import Interview
from clinvouch.valuesets.guidance.records import Answer, Question, Reply
from clinvouch.valuesets.guidance.wording import question_size
from clinvouch.valuesets.results import Draft

_REPLIES: dict[str, Reply] = {"y": "yes", "n": "no", "s": "some"}
_KEYS = {"y": "yes", "n": "no", "s": "some", "l": "list", "p": "pass", "u": "undo", "q": "quit"}


def ask(interview: Interview) -> Draft:
    """The draft after the answers. It is also put under review, so that no answer is lost."""
    screen, steps = console(sys.stderr), [interview]
    screen.print(interview.draft.title, style="bold")
    screen.print("\n".join(interview.draft.reading.lines))
    with suppress(EOFError, KeyboardInterrupt):
        _converse(screen, steps)
    draft = steps[-1].draft
    if len(steps) == 1:
        return draft
    set_id = valuesets.Reviews().start(valuesets.propose_draft(draft), reviewer=getpass.getuser())
    screen.print(f"\nSaved with its answers as {set_id}. Finish it in `clinvouch serve`.\n")
    return replace(draft, id=set_id)


def _converse(screen: Console, steps: list[Interview]) -> None:
    passed: set[str] = set()
    while questions := [each for each in steps[-1].draft.questions if each.id not in passed]:
        question, draft = questions[0], steps[-1].draft
        errors = f"{draft.expected_errors or 0:,.0f}"
        screen.print(f"\n{len(draft.included):,} included. Errors expected: about {errors}.", style="dim")
        screen.print(f"{question.text} {question_size(question)}", style="bold")
        _show(screen, question.examples if len(question.codes) > 1 else ())
        key = _read_key(screen, question)
        if key == "q":
            return
        if key == "p":
            passed.add(question.id)
        elif key == "u":
            del steps[max(len(steps) - 1, 1) :]
        else:
            steps.append(steps[-1].after([Answer(question.id, _REPLIES[key])]))


def _read_key(screen: Console, question: Question) -> str:
    keys = {key: word for key, word in _KEYS.items() if len(question.codes) > 1 or key not in "sl"}
    while True:
        screen.print(", ".join(f"[{key}]{word[1:]}" for key, word in keys.items()), end=": ")
        typed = input().strip().lower()
        if typed in ("l", "list"):
            _show(screen, question.codes)
        elif typed in (*keys, *keys.values()):
            return typed[0]


def _show(screen: Console, codes: tuple[Code, ...]) -> None:
    for code in codes:
        screen.print(f"  {code.code}  {code.display}")
