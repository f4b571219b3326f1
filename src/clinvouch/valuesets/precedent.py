"""Titles that are not taken apart, because the library knows them as they are written.

"Referral or Counseling for Alcohol Consumption" is the name of one set. Its members say more of what is meant
than the names of codes can.
"""

from dataclasses import replace

from clinvouch.valuesets.matching.vocabulary import vocabulary_of
from clinvouch.valuesets.ranking.neighbours import Neighbours, shortlist_sets
from clinvouch.valuesets.ranking.policy import USEFUL_LIBRARY
from clinvouch.valuesets.ranking.ranker import Models
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.parsing import parse_request
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions

_WHOLE_TITLE, _CLOSE_MATCH = 0.99, 0.3


def with_precedent(parsed: ParsedRequest, request: Request, view: View, models: Models) -> ParsedRequest:
    """`parsed`, with the title as its one idea if the library can judge it whole. Exclusions stay."""
    if not parsed.ideas or not view.visible.any():
        return parsed
    title = " ".join(split_exclusions(request.title, in_title=True)[0]).strip()
    # Under VSAC's headings a scope defines one set, in the manner of the library's own.
    is_defined = read_scope(request.scope).has_headings and view.visible.sum() >= USEFUL_LIBRARY
    if not is_defined and (
        _is_changed_by_scope(parsed, request, view)
        or not _has_namesake(Search(replace(request, title=title, scope=parsed.description), view), models)
    ):
        return parsed
    first = parsed.ideas[0]
    whole = first if len(parsed.ideas) == 1 else Idea(title, title, kind=first.kind)
    return replace(parsed, ideas=(replace(whole, text=title, is_whole_title=True),), set_aside=())


def _is_changed_by_scope(parsed: ParsedRequest, request: Request, view: View) -> bool:
    return parsed.ideas != parse_request(request.title, "", vocabulary_of(view.index)).ideas


def _has_namesake(search: Search, models: Models) -> bool:
    """Whether a set has every word of the title in its own, and is expected to have much the same codes."""
    found = Neighbours.predict(shortlist_sets(search), models.precision, models.recall)
    is_namesake = found.shortlist.feature("title_cover") >= _WHOLE_TITLE
    return bool((found.precision * found.recall >= _CLOSE_MATCH)[is_namesake].any())
