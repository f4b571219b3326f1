"""Drafts as readable tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rich.console import Console
from rich.table import Column

from clinvouch.cli.console import table
from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.guidance.wording import question_size
from clinvouch.valuesets.results import Candidate, Draft

_INCLUDED_SHOWN, _REVIEW_SHOWN, _QUESTIONS_SHOWN = 60, 15, 3


def show_draft(screen: Console, draft: Draft, *, everything: bool) -> None:
    included, to_review = draft.included, draft.to_review
    left_out = len(draft.candidates) - len(included) - len(to_review)
    screen.print(draft.title, style="bold")
    screen.print(f"{len(included):,} included, {len(to_review):,} to review, {left_out:,} left out")
    screen.print("\n".join(draft.reading.lines), "", sep="\n")
    if len(included) > _INCLUDED_SHOWN and not everything:
        _show_summary(screen, included)
    elif included:
        _show_codes(screen, "Included", _by_group(included))
    if to_review:
        shown = to_review if everything else to_review[:_REVIEW_SHOWN]
        cut = f" (first {len(shown)}; --all lists every one)" if len(shown) < len(to_review) else ""
        _show_codes(screen, f"To review{cut}", {("", None): shown})
    if draft.questions:
        screen.print(
            f"Errors expected: about {draft.expected_errors:,.0f}. With --ask, settle them by answering:"
        )
        screen.print(
            *(f"  {q.text} {question_size(q)}" for q in draft.questions[:_QUESTIONS_SHOWN]), "", sep="\n"
        )
    for notice in draft.notices:
        screen.print(notice, style="yellow")
    if draft.llm:
        made_up = len(draft.llm.rejected)
        rejected = f" Ids that it made up, and that were ignored: {made_up}." if made_up else ""
        screen.print(
            f"Adjudicated by {draft.llm.model}; calls: {len(draft.llm.calls)}.{rejected}", style="dim"
        )
    if draft.recall:
        screen.print(draft.recall.covers, draft.recall.does_not_cover, style="dim")
    origin = draft.provenance
    releases = ", ".join(
        f"{system_label(uri)} {name.split(' (')[0].split('/')[-1]}".strip()
        for uri, name in origin.releases.items()
    )
    screen.print(
        f"From {releases} and {origin.library_sets:,} library sets. A draft needs a person's review.\n",
        style="dim",
    )


Groups = dict[tuple[str, Code | None], list[Candidate]]


def _by_group(candidates: Sequence[Candidate]) -> Groups:
    """Groups in the order of their best code, and codes in the order of their system."""
    groups: Groups = defaultdict(list)
    for candidate in candidates:
        groups[candidate.system, candidate.group].append(candidate)
    return {
        key: sorted(codes, key=lambda each: each.code) if key[1] else codes for key, codes in groups.items()
    }


def _show_codes(screen: Console, title: str, groups: Groups) -> None:
    everyone = [candidate for codes in groups.values() for candidate in codes]
    counted = everyone[0].records is not None
    several_systems = len({candidate.system for candidate in everyone}) > 1
    figures = [Column(name, justify="right") for name in (["Prob.", "Records"] if counted else ["Prob."])]
    rows = table(
        Column("Code", no_wrap=True),
        Column("Display", ratio=5),
        *figures,
        Column("Why", ratio=4),
        title=title,
    )
    rows.expand = True
    for (system, group), codes in groups.items():
        if group and [group.code] != [each.code for each in codes]:
            rows.add_row(group.code, group.display, style="bold")
        elif system and several_systems and not group:
            rows.add_row(system_label(system), style="bold")
        for each in codes:
            marks = [system_label(each.system)] if several_systems and not system else []
            if each.standing != "valid":
                marks.append(each.standing)
            if each.valid_from or each.valid_to:
                marks.append(_dates(each))
            if each.printed:
                marks.append(f"printed {each.printed}")
            display = f"{each.display} [{', '.join(marks)}]" if marks else each.display
            records = [f"{each.records:,}"] if counted else []
            rows.add_row(f"  {each.code}", display, f"{each.probability:.2f}", *records, each.reason)
    screen.print(rows, "")


def _dates(candidate: Candidate) -> str:
    bounds = (("from", candidate.valid_from), ("to", candidate.valid_to))
    return " ".join(f"{word} {day}" for word, day in bounds if day)


def _show_summary(screen: Console, included: Sequence[Candidate]) -> None:
    groups = _by_group(included)
    figures = (Column(name, justify="right") for name in ("Codes", "Mean prob."))
    rows = table(
        Column("Group", no_wrap=True),
        "Display",
        *figures,
        "Why, mostly",
        title="Included, by group (--all lists every code)",
    )
    for (system, group), codes in list(groups.items())[:_INCLUDED_SHOWN]:
        label = (group.code, group.display) if group else (system_label(system), f"{codes[0].display}, ...")
        mean = sum(each.probability for each in codes) / len(codes)
        rows.add_row(
            *label, f"{len(codes):,}", f"{mean:.2f}", Counter(c.reason for c in codes).most_common(1)[0][0]
        )
    if len(groups) > _INCLUDED_SHOWN:
        rows.add_row("", f"and {len(groups) - _INCLUDED_SHOWN:,} more groups")
    screen.print(rows, "")
