"""A set's proposal, unpacked, with what can be worked out from it once."""

from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.guidance.records import Prospect, origin_of
from clinvouch.valuesets.review.history import PackedProposal
from clinvouch.valuesets.review.placement import Place, places
from clinvouch.workspace import Workspace

if TYPE_CHECKING:
    from clinvouch.valuesets.guidance.guide import Guide


class Basis:
    """If the set began as an imported file, its suspect members stay suspect under any later proposal."""

    def __init__(self, latest: PackedProposal, first: PackedProposal, workspace: Workspace) -> None:
        self.revision, self.header, self._workspace = latest.revision, latest.read_header(), workspace
        self.suggestions = {each.code: each for each in latest.read_suggestions()}
        if first != latest and first.read_header().origin == "import":
            self.suggestions |= {each.code: each for each in first.read_suggestions() if each.suspect}
        self.guide_with = lru_cache(2)(self._extend)

    @cached_property
    def places(self) -> dict[Code, Place]:
        return places(self.suggestions, self._workspace)

    @cached_property
    def is_scored(self) -> bool:
        """Questions need probabilities, which an imported file does not have."""
        return any(
            s.probability is not None and s.verdict != Verdict.EXCLUDE for s in self.suggestions.values()
        )

    @cached_property
    def _guide(self) -> "Guide":
        from clinvouch.valuesets.guidance.guide import Guide

        scored = ((each, each.probability) for each in self.suggestions.values())
        prospects = [
            Prospect(
                each.code, p, origin_of(each.verdict == Verdict.INCLUDE, each.ruled_out), tuple(each.held_by)
            )
            for each, p in scored
            if p is not None
        ]
        return Guide(prospects, cache(Terminologies(self._workspace).find))

    def _extend(self, prospects: tuple[Prospect, ...]) -> "Guide":
        return self._guide.extended(prospects)
