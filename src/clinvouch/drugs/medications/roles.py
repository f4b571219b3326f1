"""Why a note names a drug: it is taken, it was stopped, it is an allergen, or it is part of a diagnosis."""

import re
from enum import Enum, auto

from clinvouch.drugs.medications.directions import has_directions
from clinvouch.drugs.medications.marked_note import MarkedNote, Named
from clinvouch.drugs.medications.pieces import Piece, Section
from clinvouch.drugs.medications.wordings import pattern, wordings
from clinvouch.drugs.names import ClassMention, DrugMention
from clinvouch.terminology.drug_names import name_words
from clinvouch.text.quantities import find_quantities

_A_LEVEL = re.compile(r"(?i):? ?[\d.]+ ?(?:(?:[nµ]g|mcg)/[dm]?l|(?:mg|meq|mmol)/d?l)\b")
_A_REACTION = re.compile(r"(?i)(?:induced |related )?(?:angioedema|anaphylaxis|hives|rash)")
_BRACKETS = re.compile(r"\(.*?\)")
_ENDS_AN_ORDER = re.compile(r"[,;(]| and | but ")
_IF = re.compile(r"(?i) (?:if|for|when|after|in|once)\b")
_OWN_RELATIVE = re.compile(r"(?i)\b(?:my|our|nursing|breastfeeding|expectant|old) (?:\S+ )?$")
_LATELY = re.compile(r"(?i)\b(?:yesterday|today|this (?:morning|week)|last (?:week|night)|just|recently)\b")


class Role(Enum):
    TAKEN = auto()
    STOPPED = auto()
    ALLERGEN = auto()
    OTHER = auto()
    """As in "digoxin level" or "opioid use disorder"."""


def role_of(named: Named, piece: Piece, note: MarkedNote) -> Role:
    if _is_allergen(named, piece, note):
        return Role.ALLERGEN
    if _is_no_order(named, piece, note):
        return Role.OTHER
    is_stopped = (
        piece.section is Section.STOPPED or _is_denied(named, note) or _follows_stop(named, piece, note)
    )
    return Role.STOPPED if is_stopped else Role.TAKEN


def says_stopped(directions: str) -> bool:
    """Whether the words after a drug's name end it. "Held if dizzy" does not."""
    cue = pattern("stop after").search(directions)
    if cue is None:
        return False
    return cue[0].lower() not in wordings("may be conditional") or not _IF.match(directions, cue.end())


def days_since(text: str) -> float | None:
    times = [
        q for q in find_quantities(text) if q.unit == "hours" and text[q.end :].lstrip().startswith("ago")
    ]
    return times[0].range.low / 24 if times else 1.0 if _LATELY.search(text) else None


def is_of_family(piece: Piece, note: MarkedNote) -> bool:
    """ "Mother had a stroke" is of the family. "My mother is 82" and "mother of two" are of the patient."""
    written = note.written(piece)
    if piece.section is Section.FAMILY or pattern("family history").search(written):
        return True
    relative = pattern("relative").search(written)
    if relative is None or written.startswith(" of ", relative.end()):
        return False
    return not _OWN_RELATIVE.search(written, 0, relative.start())


def _is_allergen(named: Named, piece: Piece, note: MarkedNote) -> bool:
    after = _after(named, piece, note)
    if named.start in note.denied:
        return False
    if pattern("allergen after").match(after) or _A_REACTION.match(after):
        return True
    # "Allergic to penicillin, codeine and sulfa" reaches over names and their reactions alone.
    cues = list(pattern("allergen before").finditer(note.text, note.sentence_start(piece), named.start))
    return bool(cues) and not has_directions(after) and _only_links(cues[-1].end(), named.start, note)


def _is_no_order(named: Named, piece: Piece, note: MarkedNote) -> bool:
    after, beside = _after(named, piece, note), note.named(piece.start, piece.end)
    if (
        is_of_family(piece, note)
        or pattern("not taken").match(after)
        or pattern("allergen after").match(after)
    ):
        return True
    if isinstance(named, ClassMention):
        # A class beside a drug describes it: "lisinopril (ACE inhibitor)".
        describes = any(
            isinstance(each, DrugMention) and not _is_linked(each, named, note) for each in beside
        )
        return describes or named.start in note.denied
    if named.known:
        return named.name in wordings("habit") or bool(_A_LEVEL.match(after))
    is_remark = any(
        isinstance(each, DrugMention) and each.known and not _is_linked(each, named, note) for each in beside
    )
    return is_remark and not (named.suggestions or has_directions(after))


def _is_linked(first: Named, second: Named, note: MarkedNote) -> bool:
    """Whether the two are different items of one list."""
    between = note.text[min(first.end, second.end) : max(first.start, second.start)]
    return "(" not in between and bool(re.search(r"\b(?:and|plus|with)\b|/", between))


def _is_denied(named: Named, note: MarkedNote) -> bool:
    """ "Not on aspirin" denies the drug, and "no bleeding on warfarin" does not."""
    span = next((span for span in note.denials if span.holds(named.start)), None)
    return span is not None and _only_links(span.start, named.start, note)


def _follows_stop(named: Named, piece: Piece, note: MarkedNote) -> bool:
    start = note.sentence_start(piece)
    cues = list(pattern("stop before").finditer(note.text, start, named.start))
    if not cues or not _only_links(cues[-1].end(), named.start, note):
        return False
    # In "warfarin stopped, aspirin", the cue is the earlier drug's.
    earlier = note.named(start, cues[-1].start())[-1:]
    ends_piece = (
        not note.text[cues[-1].end() : named.start].partition(",")[0].strip()
        and cues[-1].end() <= piece.start
    )
    is_anothers = bool(earlier) and (
        ends_piece or not _ENDS_AN_ORDER.search(note.text, earlier[0].end, cues[-1].start())
    )
    if cues[-1].end() <= piece.start and has_directions(_after(named, piece, note)):
        return False
    return not is_anothers or cues[-1][0].lower() in wordings("replacing")


def _only_links(start: int, end: int, note: MarkedNote) -> bool:
    between = _BRACKETS.sub("", note.without_names(start, end))
    return set(name_words(between)) <= wordings("link")


def _after(named: Named, piece: Piece, note: MarkedNote) -> str:
    return note.text[named.end : piece.end].lstrip(" -")
