"""Whether a code can be used today, and what to use in its place."""

from collections.abc import Sequence
from dataclasses import dataclass

from clinvouch.terminology.codes import Code
from clinvouch.terminology.release import Release
from clinvouch.terminology.release_changes import ReleaseChanges

_CODES_NAMED = 3


@dataclass(frozen=True, slots=True)
class Invalidity:
    problem: str
    """`invalid`, `retired` or `not billable`."""
    reason: str
    display: str
    successors: tuple[str, ...] = ()


def invalidity(code: Code, releases: Sequence[Release]) -> Invalidity | None:
    """Of each system's `releases`, the last is current, and the others show what is retired."""
    if not (of_system := [each for each in releases if each.system == code.system]):
        return None
    *earlier, release = of_system
    concept = release.lookup(code.code)
    if concept is not None and concept.active and not concept.is_heading:
        if concept.billable:
            return None
        children = tuple(release.children(code.code))
        instead = f": records use {some_of(children)}" if children else ""
        return Invalidity("not billable", f"Not billable in {release}{instead}.", concept.display, children)
    former = concept or next(filter(None, (each.lookup(code.code) for each in earlier[::-1] if each)), None)
    if concept is None and not release.complete:
        return None
    successors = _successors(code, release)
    if former is None or former.is_heading:
        near = f" The nearest codes are {some_of(successors)}." if successors else ""
        reason = f"{release} has no such code. It is mistyped, or was retired.{near}"
        return Invalidity("invalid", reason, code.display, successors)
    replaced = f", and replaced by {some_of(successors)}" if successors else ""
    return Invalidity("retired", f"Retired in {release}{replaced}.", former.display, successors)


def _successors(code: Code, release: Release) -> tuple[str, ...]:
    """Of the codes that a deleted one was divided into, those with its own intent and episode of care."""
    changes, _ = ReleaseChanges(None, release).for_members([code])
    codes = [each.code for change in changes for each in change.proposed + change.to_review]
    alike = [each for each in codes if code.code[-1].isalpha() and each.endswith(code.code[-2:])]
    return tuple(alike or codes)


def some_of(codes: Sequence[str]) -> str:
    more = f" and {len(codes) - _CODES_NAMED} more" if len(codes) > _CODES_NAMED else ""
    return ", ".join(codes[:_CODES_NAMED]) + more
