"""How far an earlier ICD-10-CM code belongs to a draft, judged by the codes that have taken its place."""

from collections.abc import Collection, Iterable
from functools import cached_property

from clinvouch.terminology.release import Release

_SEVENTH = len("S06.0X2")


class Successors:
    def __init__(self, release: Release, included: Collection[str]) -> None:
        self._release, self._included = release, frozenset(included)

    def near(self, codes: Iterable[str]) -> list[str]:
        """Those in a category that has an included code. No other can have a share."""
        return [code for code in codes if code[:3] in self._categories]

    def share(self, code: str) -> float:
        """The part of its successors that is included. A code that is still billable is its own successor."""
        if code in self._included or code[:3] not in self._categories:
            return float(code in self._included)
        successors = self.of(code)
        return len(self._included.intersection(successors)) / len(successors) if successors else 0.0

    def of(self, code: str) -> list[str]:
        """The billable codes under it, or under the nearest code above it that still exists."""
        release = self._release
        for length in range(len(code), 2, -1):
            if (row := release.row(code[:length].rstrip(".X") if length < len(code) else code)) is None:
                continue
            rows = release.downward.reach([row])
            columns = (release.values(column, rows) for column in ("code", "active", "billable"))
            codes = [each for each, active, billable in zip(*columns, strict=True) if active and billable]
            # A seventh character tells the encounter, which a successor has too.
            if codes := [each for each in codes if each[_SEVENTH:] == code[_SEVENTH:]] or codes:
                return codes
        return []

    @cached_property
    def _categories(self) -> frozenset[str]:
        return frozenset(code[:3] for code in self._included)
