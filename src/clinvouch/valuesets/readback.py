"""Saying what each part of a request did to its draft."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from clinvouch.valuesets.ideas import DraftedIdea
from clinvouch.valuesets.index.arrays import Mask, Rows
from clinvouch.valuesets.ranking.retrieval import found_by
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, QualifierReading, Reading
from clinvouch.valuesets.selection import Selection
from clinvouch.valuesets.wording.terms import read_words, term
from clinvouch.valuesets.wording.words import listed_terms


def read_back(selection: Selection) -> Reading:
    parsed, catalog = selection.parsed, selection.pool.search.catalog
    included = selection.pool.rows[selection.included]
    wanted = found_by(
        {each.idea.text: each.pool.rows[each.included] for each in selection.ideas} | selection.cited
    )
    in_words = {each.text for each in parsed.exclusions}
    named = selection.cited | selection.excluded
    unknown = [text for text, rows in named.items() if not len(rows) and text not in in_words]
    ideas = [_idea(each, selection, included) for each in selection.ideas]
    ideas += [IdeaReading(text, int(np.isin(rows, included).sum())) for text, rows in selection.cited.items()]
    exclusions = [
        ExclusionReading(
            text, tuple(catalog.codes.take(np.setdiff1d(np.intersect1d(rows, wanted), included)))
        )
        for text, rows in selection.excluded.items()
    ]
    return Reading(
        ideas=tuple(each for each in ideas if each.text not in unknown),
        exclusions=tuple(each for each in exclusions if each.text not in unknown),
        set_aside=parsed.set_aside,
        described=parsed.described,
        no_effect=tuple(dict.fromkeys(word for each in selection.ideas for word in _idle_words(each))),
        unknown_codes=tuple(unknown),
        unread=parsed.unread,
        is_reworded=parsed.is_reworded,
    )


def _idea(drafted: DraftedIdea, selection: Selection, included: Rows) -> IdeaReading:
    found = drafted.membership
    is_included = np.isin(drafted.pool.rows, included)
    would_be = (found.likely | found.said.whole) & ~is_included
    ruled_out: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(would_be), bool))
    for conflict in found.conflicts:
        ruled_out[conflict.qualifier] |= conflict.holds & would_be
    qualifiers = (QualifierReading(text, int(holds.sum())) for text, holds in ruled_out.items() if text)
    # What an LLM adds has no idea of its own, so a sole idea takes it.
    own = is_included if len(selection.ideas) == 1 and not selection.cited else is_included & drafted.included
    return IdeaReading(
        drafted.idea.text,
        int(own.sum()),
        drafted.idea.kind.value,
        tuple(q for q in qualifiers if q.ruled_out),
    )


def _idle_words(drafted: DraftedIdea) -> Iterator[str]:
    """Where other words of the idea match, those that no included code states and that ruled nothing out."""
    found, idea = drafted.membership, drafted.idea
    stated = int(np.bitwise_or.reduce(found.said.suggested[drafted.included]))
    effective = {conflict.qualifier for conflict in found.conflicts}
    for word, denied in read_words(idea.subject) if stated else ():
        each = term(word, denied)
        is_vague = each in listed_terms("names", "vague")
        if not (stated & found.said.mentions.bits_of([each]) or word in effective or is_vague):
            yield word
    yield from (written for written, _ in idea.ranges if written not in effective and drafted.included.any())
