"""Reading a note into orders, allergens, phrases about the patient, and what could not be read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from clinvouch.drugs.medications.directions import has_directions
from clinvouch.drugs.medications.marked_note import MarkedNote, Named
from clinvouch.drugs.medications.orders import Order, complete, order_of, without_repeats
from clinvouch.drugs.medications.pieces import Piece, Section
from clinvouch.drugs.medications.results import Unread
from clinvouch.drugs.medications.roles import Role, is_of_family, role_of
from clinvouch.drugs.medications.wordings import pattern
from clinvouch.drugs.names import ClassMention, DrugMention, DrugNames, find_classes
from clinvouch.drugs.parsing.marks import find_groups
from clinvouch.terminology.drug_names import FORMS, name_words
from clinvouch.text.lexicon import expansion
from clinvouch.text.quantities import find_quantities
from clinvouch.text.schedules import find_schedules
from clinvouch.text.word_frequency import is_english

_DOSE_BEFORE = re.compile(
    r"(?i)(?:\b\d[\d.,]* ?(?:mg|mcg|g|units?|meq)\b(?: of)?|\b(?:daily|weekly|nightly|prn)) $"
)
_LOOSE_END = re.compile(r"(?i)(?:\s+(?:and|plus|with|or|to|an?|\d{1,2}\.))*[\s+/(-]*$")
_REMARK = re.compile(r"(?i)\(([^()]*)\)|\b(?:and|but|who|she|he) (?:has|had|is)\b.*|\bin an? \d.*")
_DENIES = re.compile(r"(?i)\b(?:denies|negative for)\b(?!.*(?:\b(?:but|has|reports)\b|;))")
_IN_A_SENTENCE = re.compile(r"\b(?:the|of|her|his|with|on) $")
_NO_DRUG = "No drug was recognised here."


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words about the patient."""

    text: str
    denied: bool = False
    of_family: bool = False


@dataclass(frozen=True, slots=True)
class Allergen:
    written: str
    names: frozenset[str]
    """Ingredients or classes. Empty for what is no drug, such as latex."""


@dataclass(slots=True)
class Note:
    text: str
    orders: list[Order] = field(default_factory=list)
    allergens: list[Allergen] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    unknown: list[DrugMention] = field(default_factory=list)
    """The names among the unread that look like drugs."""


def read_note(text: str, names: DrugNames) -> Note:
    """Every piece of `text` but its headings ends up in one of the note's lists."""
    return _Reader(MarkedNote(text, names)).read()


class _Reader:
    def __init__(self, marked: MarkedNote) -> None:
        self._marked, self._text, self._note = marked, marked.text, Note(marked.text)
        self._last_entry: Piece | None = None
        """The last piece that held a drug, read or not, or its directions."""
        self._open: list[Order] | list[Unread] | None = None
        """The list whose last item the next piece may continue."""

    def read(self) -> Note:
        for piece in self._marked.pieces:
            self._read_piece(piece)
        orders = [complete(order, self._marked) for order in self._note.orders]
        for order in orders:
            remarks = _REMARK.finditer(self._marked.without_names(order.start, order.end))
            said = [remark[1] or remark[0] for remark in remarks if _is_about_patient(remark[0])]
            self._note.phrases += map(Phrase, filter(None, [order.directions.use, *said]))
        self._note.orders = without_repeats(orders)
        return self._note

    def _read_piece(self, piece: Piece) -> None:
        named = self._marked.named(piece.start, piece.end)
        is_open, self._open = self._open, None
        if piece.section is Section.ALLERGIES and self._could_be_allergy(piece, named):
            self._read_allergies(piece, named)
            return
        roles = {each: role_of(each, piece, self._marked) for each in named}
        allergens = [each for each in named if roles[each] is Role.ALLERGEN]
        ordered = {each: role for each, role in roles.items() if role in (Role.TAKEN, Role.STOPPED)}
        self._note.allergens += [self._allergen(each, each.written) for each in allergens]
        if is_open and not any(isinstance(each, DrugMention) for each in ordered) and self._continues(piece):
            self._extend(is_open, piece)
        elif ordered:
            # With no stop between entries, a piece may open with the end of the last one.
            lead = replace(piece, end=self._order_start(next(iter(ordered)), piece, is_first=True))
            if is_open and has_directions(self._marked.written(lead)) and self._continues(lead):
                self._extend(is_open, lead)
                piece = replace(piece, start=lead.end)
            self._read_orders(piece, ordered)
        elif allergens:
            self._add_phrase(piece.start, allergens[0].start, piece)
            self._add_phrase(allergens[-1].end, piece.end, piece)
        elif not named and self._is_an_entry(piece):
            self._add_unread(piece.start, piece.end, _NO_DRUG, piece)
            if not has_directions(self._marked.written(piece)):
                self._add_phrase(piece.start, piece.end, piece)
        else:
            self._add_phrase(piece.start, piece.end, piece)

    def _could_be_allergy(self, piece: Piece, named: Sequence[Named]) -> bool:
        """A list of allergies has no schedules, and no ages or clearances."""
        written = re.sub(r"\(.*?\)", "", self._marked.written(piece))
        return not (find_schedules(written) if named else find_groups(written, find_quantities(written)))

    def _read_allergies(self, piece: Piece, named: Sequence[Named]) -> None:
        written = self._marked.written(piece)
        if not named and (pattern("no allergy").search(written) or pattern("nothing").fullmatch(written)):
            self._note.phrases.append(Phrase("drug allergies", denied=True))
        elif not named:
            self._note.allergens.append(Allergen(written, frozenset()))
        else:
            end = piece.start + len(re.split(r"(?i)\btolerat", written)[0])
            allergens = [each for each in named if each.start < end and each.start not in self._marked.denied]
            self._note.allergens += [
                self._allergen(each, each.written if allergens[1:] else written) for each in allergens
            ]

    def _allergen(self, named: Named, written: str) -> Allergen:
        if isinstance(named, ClassMention):
            return Allergen(written, frozenset(named.classes))
        if not named.known:
            self._note.unread.append(Unread(named.written, named.start, named.end, _unknown(named)))
        # An allergy to penicillin is one to the penicillins.
        classes = [
            name for each in find_classes(named.name) if each.written == named.name for name in each.classes
        ]
        return Allergen(written, frozenset([*named.ingredients, *classes]))

    def _read_orders(self, piece: Piece, ordered: Mapping[Named, Role]) -> None:
        starts = [self._order_start(each, piece, is_first=at == 0) for at, each in enumerate(ordered)]
        self._add_phrase(piece.start, starts[0], piece)
        is_prose = starts[0] > piece.start and piece.section is not Section.MEDICATIONS
        for at, (named, role) in enumerate(ordered.items()):
            end = self._order_end(named, starts[at + 1 :], piece)
            if isinstance(named, DrugMention) and not named.known:
                self._add_unread(starts[at], end, _unknown(named), piece)
                self._note.unknown += [] if named.suggestions else [named]
            else:
                order = order_of(named, starts[at], end, piece.heading)
                in_passing = is_prose or bool(_IN_A_SENTENCE.search(self._text, piece.start, named.start))
                self._note.orders.append(replace(order, in_passing=in_passing, stopped=role is Role.STOPPED))
                self._last_entry, self._open = piece, self._note.orders

    def _order_start(self, named: Named, piece: Piece, *, is_first: bool) -> int:
        """A dose before the name is the drug's if no earlier drug can claim it."""
        before = _DOSE_BEFORE.search(self._text, piece.start, named.start)
        return before.start() if before and (is_first or before[0].lower().endswith("of ")) else named.start

    def _order_end(self, named: Named, later: Sequence[int], piece: Piece) -> int:
        """At the next drug, unless that stands in this one's brackets, as in "(replaces warfarin)"."""
        outside = (
            at for at in later if self._text.count("(", named.end, at) <= self._text.count(")", named.end, at)
        )
        end = next(outside, piece.end)
        return named.end + len(_LOOSE_END.sub("", self._text[named.end : end], count=1))

    def _add_unread(self, start: int, end: int, reason: str, piece: Piece) -> None:
        self._note.unread.append(Unread(self._text[start:end], start, end, reason))
        self._last_entry, self._open = piece, self._note.unread

    def _extend(self, items: list[Order] | list[Unread], piece: Piece) -> None:
        if items is self._note.orders:
            self._note.orders[-1] = replace(self._note.orders[-1], end=piece.end)
        else:
            last = self._note.unread[-1]
            self._note.unread[-1] = replace(last, text=self._text[last.start : piece.end], end=piece.end)
        self._last_entry, self._open = piece, items

    def _continues(self, piece: Piece) -> bool:
        """Whether a piece holds more directions for the entry before it."""
        last, written = self._last_entry, self._marked.written(piece)
        if (
            last is None
            or piece.heading != last.heading
            or _is_about_patient(written)
            or _has_odd_word(written)
        ):
            return False
        first, schedules = name_words(written)[0], find_schedules(written)
        opens_directions = first[0].isdigit() or first in FORMS or any(each.start == 0 for each in schedules)
        is_remark = written.startswith("(") or bool(pattern("stop after").match(written))
        if not (opens_directions or is_remark or pattern("direction").match(written)):
            return False
        is_labelled = bool(re.match(r"(?i)\w+:|for\b", written))
        return piece.sentence == last.sentence or bool(schedules) or is_labelled or has_directions(written)

    def _is_an_entry(self, piece: Piece) -> bool:
        """Whether a piece with no drug in it stands where a drug should."""
        written, last = self._marked.written(piece), self._last_entry
        if (
            _is_about_patient(written)
            or piece.start in self._marked.denied
            or pattern("nothing").fullmatch(written)
        ):
            return False
        if has_directions(written) or (len(name_words(written)) == 1 and _has_odd_word(written)):
            return True
        if self._text.startswith("?", piece.end) or not name_words(pattern("chatter").sub("", written)):
            return False
        if last is None or last.heading != piece.heading:
            return piece.section is Section.MEDICATIONS
        is_next_line = (
            piece.opens_line
            and (piece.is_marked == last.is_marked)
            and (piece.is_marked or piece.sentence <= last.sentence + 1)
        )
        return piece.sentence == last.sentence or is_next_line

    def _add_phrase(self, start: int, end: int, piece: Piece) -> None:
        """The part that is denied becomes a phrase of its own."""
        denied, opening = self._marked.denied, self._marked.sentence_start(piece)
        denies_all = bool((cue := _DENIES.search(self._text, opening, end)) and cue.end() <= start)
        cuts = [start, *(at for at in range(start + 1, end) if (at in denied) != (at - 1 in denied)), end]
        for first, last in pairwise(cuts):
            if written := self._text[first:last].strip(" :-"):
                phrase = Phrase(written, denies_all or first in denied, is_of_family(piece, self._marked))
                self._note.phrases.append(phrase)


def _is_about_patient(written: str) -> bool:
    cues = (pattern(name).search(written) for name in ("about the patient", "no allergy"))
    return any(cues) or bool(find_groups(written, find_quantities(written)))


def _has_odd_word(written: str) -> bool:
    words = re.findall(r"[a-z]{5,}", written.lower())
    return any(
        not (is_english(word) or expansion(word) or word in FORMS or find_schedules(word)) for word in words
    )


def _unknown(drug: DrugMention) -> str:
    guess = f" Did you mean {' or '.join(drug.suggestions)}?" if drug.suggestions else ""
    return f'"{drug.written}" is not a known drug name.{guess}'
