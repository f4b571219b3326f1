"""Tools for drug claims. Their docstrings are what the assistant reads."""

from dataclasses import asdict
from typing import Any

from clinvouch import drugs
from clinvouch.workspace import Workspace


class DrugTools:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def ask(self, text: str) -> dict[str, Any]:
        """Answer a question about a drug from the stored FDA labels, with a quote for each claim.

        If the action is `abstain`, the labels do not answer it: say so, and do not answer from memory.
        """
        return asdict(drugs.ask(text, workspace=self._workspace))

    def verify(self, text: str) -> dict[str, Any]:
        """Check each statement of a text against the stored FDA labels. Use it on your own answer, too.

        Only a `certified` claim is supported as it stands.
        """
        return asdict(drugs.verify(text, workspace=self._workspace))

    def check(self, text: str) -> dict[str, Any]:
        """Review one patient's medication list, with their age, kidney function, allergies and diagnoses.

        Report the `serious` findings and everything in `unread`. Never call a list safe.
        """
        return asdict(drugs.check(text, workspace=self._workspace))
