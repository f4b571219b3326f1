"""What lies above a code that a record holds, be it retired or of a system that is not installed."""

from clinvouch.terminology.code_shapes import has_shape
from clinvouch.terminology.graph import Graph
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ATC, ICD9CM, ICD10, ICD10CM, ICD10PCS, RXNORM, dotted_icd9
from clinvouch.workspace import Workspace

NESTED_SYSTEMS = (ICD10CM, ICD10, ICD9CM, ICD10PCS, ATC)
"""Those in which a code starts with the code above it."""

_TOWARDS_AN_INGREDIENT = ("isa", "tradename_of", "consists_of", "has_ingredient")


class Hierarchies:
    def __init__(self, workspace: Workspace | None = None) -> None:
        self._releases = {release.system: release for release in Terminologies(workspace).releases()}
        self._graphs: dict[str, Graph] = {}

    def above(self, system: str, code: str) -> list[tuple[str, str]]:
        """Each ancestor, with its system. A code without a system is looked for in all of them."""
        if not system:
            systems = [each for each in {ICD10CM, ICD10, ICD9CM, *self._releases} if has_shape(code, each)]
            return [ancestor for each in systems for ancestor in self.above(each, code)]
        if system == ICD9CM and "." not in code:
            code = dotted_icd9(code, procedure=False)
        if system in NESTED_SYSTEMS:
            # The diagnosis 428.0 is not below the procedure 42.
            shortest = len(code.partition(".")[0]) if system in (ICD10CM, ICD10, ICD9CM) else 1
            return [(system, code[:length]) for length in range(shortest, len(code))]
        release = self._releases.get(system)
        if release is None or (row := release.row(code)) is None:
            return []
        if system not in self._graphs:
            self._graphs[system] = (
                release.graph(_TOWARDS_AN_INGREDIENT) if system == RXNORM else release.upward
            )
        return [
            (system, ancestor) for ancestor in release.values("code", self._graphs[system].reach([row])[1:])
        ]
