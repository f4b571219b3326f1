"""Words such as "history of" and "screening", which hold for every item of the list beside them."""

import re
from functools import cache
from typing import NamedTuple

from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed


class Framed(NamedTuple):
    opening: str
    topic: str
    closing: str

    def around(self, item: str) -> str:
        """The item in the same frame, unless it has one of its own: "prior stroke or current smoking"."""
        has_own = framed(item).topic != item or item.partition(" ")[0] in listed("framing", "present")
        return item if has_own else f"{self.opening}{item}{self.closing}"


def framed(text: str) -> Framed:
    """
    >>> framed("screening for gout or anemia")
    Framed(opening='screening for ', topic='gout or anemia', closing='')
    """
    match = _pattern().fullmatch(text.strip())
    found = Framed(*match.groups("")) if match else Framed("", text, "")
    return found if terms(found.topic) else Framed("", text, "")


@cache
def _pattern() -> re.Pattern[str]:
    openings, closings = ("|".join(listed("framing", name)) for name in ("openings", "closings"))
    return re.compile(rf"((?:{openings}) )?(?!or |and )(.+?)( (?:{closings}))?", re.DOTALL)
