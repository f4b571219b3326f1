"""An NDC of ten digits without hyphens, which does not show which of its three parts lacks a zero."""

from collections.abc import Iterator, Sequence

from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.mentions import Mention

_PARTS_START = (0, 5, 9)


def settle_ndcs(mentions: Sequence[Mention], known: KnownCodes) -> Iterator[Mention]:
    """Give each its eleven digits where the releases list just one reading. Yields the others."""
    readings = {
        mention: {f"{text[:at]}0{text[at:]}" for at in _PARTS_START}
        for mention in mentions
        if len(text := mention.text) == 10 and text.isdigit()
    }
    listed = known.packages(set().union(*readings.values())) if readings else set()
    for mention, codes in readings.items():
        if len(found := codes & listed) == 1:
            (mention.text,) = found
        else:
            yield mention
