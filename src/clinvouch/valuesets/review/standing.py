"""Deriving where a code stands from what was proposed and what people decided."""

from collections.abc import Sequence

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.review.history import Mark
from clinvouch.valuesets.review.placement import Place
from clinvouch.valuesets.review.records import Comment, Decision, Row, Suggestion


def standing_decisions(marks: Sequence[Mark]) -> tuple[Decision, ...]:
    """A decision replaces those that its reviewer had seen. Any other stands beside it."""
    standing: list[Decision] = []
    for mark in marks:
        if mark.verdict and not mark.undone:
            standing = [old for old in standing if not _replaces(mark, old)]
            standing.append(
                Decision(Verdict(mark.verdict), mark.reviewer, mark.time, mark.revision, mark.action)
            )
    return tuple(standing)


def derive_row(
    code: Code, suggestion: Suggestion | None, marks: Sequence[Mark], place: Place, *, owned: bool
) -> Row:
    """A set is `owned` once it was imported or signed. From then on only a person adds a member."""
    suggestion = suggestion or Suggestion(code, Verdict.EXCLUDE, "The latest proposal does not list it.")
    decisions = standing_decisions(marks)
    verdicts = {decision.verdict for decision in decisions}
    if len(verdicts) == 1:
        verdict = decisions[0].verdict
    elif verdicts or (owned and suggestion.verdict == Verdict.INCLUDE):
        verdict = Verdict.UNDECIDED
    else:
        verdict = suggestion.verdict
    unconfirmed = suggestion.suspect and all(decision.action == "import" for decision in decisions)
    return Row(
        system=code.system,
        code=code.code,
        display=place.display or code.display,
        standing=place.standing,
        path=place.path,
        verdict=verdict,
        pending=verdict == Verdict.UNDECIDED or unconfirmed,
        conflict=len(verdicts) > 1,
        probability=suggestion.probability,
        reason=suggestion.reason,
        decisions=decisions,
        comments=tuple(Comment(mark.note, mark.reviewer, mark.time) for mark in marks if not mark.verdict),
    )


def _replaces(mark: Mark, old: Decision) -> bool:
    # A name alone is not enough, as two people on one machine may both have kept the default.
    corrects_sheet = mark.action == old.action == "sheet" and mark.reviewer == old.reviewer
    return old.revision <= mark.seen or corrects_sheet
