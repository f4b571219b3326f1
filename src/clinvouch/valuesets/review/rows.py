"""Deriving a code's verdict from what was proposed and what people decided."""

from collections.abc import Sequence

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.wording import answer_reason
from clinvouch.valuesets.review.history import Mark
from clinvouch.valuesets.review.placement import Place
from clinvouch.valuesets.review.records import Comment, Decision, Row, Source, Suggestion

_IN_PERSON = ("decide", "sheet")
"""Importing and signing decide for a whole set at once. These are about the code itself."""


def derive_row(
    code: Code,
    suggestion: Suggestion | None,
    marks: Sequence[Mark],
    place: Place,
    *,
    owned: bool,
    inference: Suggestion | None = None,
    probability: float | None = None,
) -> Row:
    """A decision beats an answer, an answer what was inferred from other answers, and that the proposal.

    A set is `owned` once it was imported or signed. From then on only a person adds a member.
    """
    suggestion = suggestion or Suggestion(code, Verdict.EXCLUDE, "The latest proposal does not list it.")
    decisions, replaced = weigh_decisions(marks)
    verdicts = {decision.verdict for decision in decisions}
    answers = [m for m in marks if m.action == "answer" and m.verdict != Verdict.UNDECIDED and not m.undone]
    source: Source
    remark = ""
    if decisions:
        source, verdict = "decision", decisions[0].verdict if len(verdicts) == 1 else Verdict.UNDECIDED
    elif answers:
        source, verdict = "answer", Verdict(str(answers[-1].verdict))
        remark = answer_reason(
            "yes" if verdict == Verdict.INCLUDE else "no", answers[-1].note, answers[-1].reviewer
        )
    else:
        source, remark = ("inference", inference.reason) if inference else ("proposal", "")
        verdict = (inference or suggestion).verdict
        if owned and verdict == Verdict.INCLUDE:
            verdict = Verdict.UNDECIDED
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
        probability=suggestion.probability if probability is None else probability,
        reason=f"{remark} {suggestion.reason}" if remark else suggestion.reason,
        source=source,
        decisions=decisions,
        overruled=tuple(old for old in replaced if old.verdict not in (verdict, Verdict.UNDECIDED)),
        comments=tuple(Comment(mark.note, mark.reviewer, mark.time) for mark in marks if not mark.verdict),
    )


def weigh_decisions(marks: Sequence[Mark]) -> tuple[tuple[Decision, ...], tuple[Decision, ...]]:
    """The decisions that hold, and each reviewer's last one if another person has replaced it."""
    holding: list[Decision] = []
    replaced: dict[str, Decision] = {}
    for mark in marks:
        if not mark.verdict or mark.undone or mark.action == "answer":
            continue
        replaced |= {
            old.reviewer: old for old in holding if old.action in _IN_PERSON and _replaces(mark, old)
        }
        replaced.pop(mark.reviewer, None)
        holding = [old for old in holding if not _replaces(mark, old)]
        holding.append(Decision(Verdict(mark.verdict), mark.reviewer, mark.time, mark.revision, mark.action))
    return tuple(holding), tuple(replaced.values())


def _replaces(mark: Mark, old: Decision) -> bool:
    """A decision replaces those that its reviewer had seen, and a sheet also its reviewer's own.

    In the workbench a name alone is not enough, as two people on one machine may both have kept the default.
    """
    return old.revision <= mark.seen or (mark.action == "sheet" and mark.reviewer == old.reviewer)
