"""Usual ranges of common tests and vital signs in adults. They rank and word evidence, and feed no model."""

import csv
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from math import inf
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_TABLE = Path(__file__).with_suffix(".csv")
# Words that say where or how a test was made, and leave its range as it is. `Urine` is not among them.
_INCIDENTAL = {
    *("in", "of", "or", "the", "serum", "plasma", "blood", "whole", "arterial", "body"),
    *("non", "invasive", "noninvasive", "fahrenheit", "celsius", "automated", "count"),
}
_METHOD_OR_PROPERTY = re.compile(r" by .*|\[(?!partial pressure)[^\]]*\]|(?<=saturation) in hemoglobin")


@dataclass(frozen=True, slots=True)
class ReferenceRange:
    test: str
    very_low: float
    low: float
    high: float
    very_high: float
    """A limit that does not apply is infinite."""

    def severity(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """0 inside the range and 1 at a very low or high value. A value of 0 or less is an artefact."""
        found = np.zeros(len(values))
        for limit, extreme in ((self.low, self.very_low), (self.high, self.very_high)):
            if np.isfinite(extreme):
                found = np.maximum(found, (values - np.float32(limit)) / (extreme - limit))
        return np.where(values > 0, found, 0)

    def __str__(self) -> str:
        if self.low == -inf or self.high == inf:
            return f"up to {self.high:g}" if self.low == -inf else f"{self.low:g} or more"
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g} to {self.high:g}"


@lru_cache(maxsize=1 << 14)
def reference_range(description: str, unit: str) -> ReferenceRange | None:
    """None unless both the test and its unit are known."""
    return _ranges().get((_words(description), re.sub(r"\s|\[(hg)\]", r"\1", unit.lower()).replace("µ", "u")))


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", _METHOD_OR_PROPERTY.sub(" ", name.lower()))) - _INCIDENTAL


@cache
def _ranges() -> dict[tuple[frozenset[str], str], ReferenceRange]:
    ranges: dict[tuple[frozenset[str], str], ReferenceRange] = {}
    for row in csv.DictReader(_TABLE.read_text(encoding="utf-8").splitlines()):
        names = row["names"].split("|")
        lows = (float(row[column] or -inf) for column in ("very_low", "low"))
        highs = (float(row[column] or inf) for column in ("high", "very_high"))
        found = ReferenceRange(names[0], *lows, *highs)
        ranges |= {(_words(name), unit): found for name in names for unit in row["units"].split("|")}
    return ranges
