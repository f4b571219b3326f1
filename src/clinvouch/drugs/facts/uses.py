"""Which of a label's indications a text speaks of."""

import re
from collections.abc import Sequence

from clinvouch.drugs.facts.model import Use
from clinvouch.drugs.parsing.parsed import ParsedText, positions
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.negation import Span
from clinvouch.text.tokens import word_set

_PURPOSE = re.compile(
    r"(?i)\b(?:for|with|in|treat\w*|to prevent|after|following|undergoing|ha(?:s|ve))\b"
    r"(?:(?!\b(?:is|are|was|should|may|can|based|until|if|according)\b)[^,;:.0-9]|(?<=type )[12])*"
    r"|(?:^|(?<=; )|(?<=: ))[^,;:.0-9]{2,200}(?=[:;,])"
)
"""Where a sentence says what a dose is for: in a phrase such as "for ...", or in a label before it."""
_LIMITS = word_set("limitation limitations")


def use_vocabulary(indications: Sequence[ParsedText]) -> frozenset[str]:
    stated = (parsed for parsed in indications if not _LIMITS & {token.text for token in parsed.tokens})
    return frozenset(t.stem for parsed in stated for t in parsed.terms if not t.denied) - listed("use filler")


def find_use(parsed: ParsedText, spans: Sequence[Span], vocabulary: frozenset[str]) -> Use:
    inside = positions(spans) & positions(Span(*match.span()) for match in _PURPOSE.finditer(parsed.text))
    terms = [
        t for t in parsed.terms if t.start in inside and t.stem in vocabulary and not parsed.is_denied(t)
    ]
    words = dict.fromkeys(parsed.text[term.start : term.end] for term in terms)
    whole = parsed.text[terms[0].start : terms[-1].end] if terms else ""
    text = whole if len(whole) < 100 and ":" not in whole else " ".join(words)
    return Use(text, frozenset(term.stem for term in terms))
