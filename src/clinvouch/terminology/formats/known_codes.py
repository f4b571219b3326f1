"""The installed releases, as a witness to what a list means."""

import re
from collections.abc import Iterable, Sequence

from clinvouch.terminology.code_shapes import is_shaped
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.holdings import find_holdings
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import NDC, normalize_code
from clinvouch.workspace import Workspace

_STEM_LETTERS = 5
_VAGUE_WORDS = "other unspecified with without from disease diseases disorder disorders specified elsewhere"


class KnownCodes:
    """A code counts if any installed release holds it, since old records keep their old codes."""

    def __init__(self, workspace: Workspace | None) -> None:
        self._workspace = workspace
        self._releases: dict[str, list[Release]] = {}
        self._held: dict[tuple[str, str], bool] = {}
        self._displays: dict[str, dict[str, str]] = {}

    def systems(self) -> list[str]:
        return list(filter(is_shaped, Terminologies(self._workspace).current()))

    def releases(self, system: str) -> list[Release]:
        """The current one first."""
        if system not in self._releases:
            store = Terminologies(self._workspace)
            installed = store.releases() if store.find(system) else []
            self._releases[system] = [each for each in reversed(installed) if each.system == system]
        return self._releases[system]

    def require(self, system: str) -> None:
        """Raise `NotFoundError`, with the way to install it, if the system has no release."""
        if not self.releases(system):
            Terminologies(self._workspace).release(system)

    def holds(self, system: str, code: str) -> bool:
        if (system, code) not in self._held:
            self.look_up(system, [code])
        return self._held[system, code]

    def look_up(self, system: str, codes: Sequence[str]) -> None:
        """Prepare `holds` for many codes, which is far quicker than one at a time."""
        for release in self.releases(system):
            found = zip(codes, release.rows(normalize_code(system, code) for code in codes), strict=True)
            self._held.update(((system, code), True) for code, row in found if row is not None)
            codes = [code for code in codes if not self._held.get((system, code))]
        self._held.update(((system, code), False) for code in codes)

    def packages(self, ndcs: Iterable[str]) -> set[str]:
        """Those that the NDC Directory or RxNorm lists."""
        releases = Terminologies(self._workspace).releases()
        return {code.code for code in find_holdings((Code(NDC, each) for each in ndcs), releases)}

    def displays(self, system: str) -> dict[str, str]:
        """Every code, with its newest display."""
        if system not in self._displays:
            self._displays[system] = {
                code: display
                for release in reversed(self.releases(system))
                for code, display, kind in zip(
                    *(release.concepts()[name].to_pylist() for name in ("code", "display", "kind")),
                    strict=True,
                )
                if kind not in HEADING_KINDS
            }
        return self._displays[system]

    def unbillable(self, system: str, codes: Sequence[str]) -> list[str]:
        """Those that are held, and that no release allows in a record."""
        billable: dict[str, bool] = {}
        for release in self.releases(system):
            rows = {
                code: row for code, row in zip(codes, release.rows(codes), strict=True) if row is not None
            }
            for code, flag in zip(rows, release.values("billable", list(rows.values())), strict=True):
                billable[code] = flag or billable.get(code, False)
        return [code for code, flag in billable.items() if not flag]

    def agrees(self, system: str, code: str, description: str) -> bool | None:
        """Whether a description shares a word with the names of the code or of those above it.

        `None` if that cannot be told: the code is unknown, or the description has no telling word.
        """
        release = next((each for each in self.releases(system) if code in each), None)
        if release is None or not (wanted := _stems(description)):
            return None
        rows = release.upward.reach(row for row in [release.row(code)] if row is not None)
        synonyms = (name for names in release.values("synonyms", rows) for name in names)
        return bool(wanted & _stems(" ".join([*release.values("display", rows), *synonyms])))


def _stems(text: str) -> set[str]:
    # Shorter words are mostly abbreviations, which an official name would spell out.
    words = set(re.findall(r"[^\W\d_]{4,}", text.casefold())).difference(_VAGUE_WORDS.split())
    return {word[:_STEM_LETTERS] for word in words}
