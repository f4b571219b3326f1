"""A note's text, with its pieces, the drugs that it names and what it denies."""

from clinvouch.drugs.medications.pieces import Piece, cut_note
from clinvouch.drugs.names import ClassMention, DrugMention, DrugNames, find_classes
from clinvouch.drugs.parsing.parsed import positions
from clinvouch.text.negation import denied_spans

Named = DrugMention | ClassMention


class MarkedNote:
    def __init__(self, text: str, names: DrugNames) -> None:
        self.text = text
        drugs = names.find(text, unknown=True)
        self.pieces = cut_note(text, drugs)
        in_a_name = positions(drugs)
        classes = [each for each in find_classes(text) if in_a_name.isdisjoint(range(each.start, each.end))]
        self._named: list[Named] = sorted([*drugs, *classes], key=lambda each: each.start)
        self.denials = denied_spans(text)
        self.denied = positions(self.denials)
        self._sentence_starts = {piece.sentence: piece.start for piece in reversed(self.pieces)}

    def written(self, piece: Piece) -> str:
        return self.text[piece.start : piece.end]

    def named(self, start: int, end: int) -> list[Named]:
        return [each for each in self._named if start <= each.start < end]

    def sentence_start(self, piece: Piece) -> int:
        return self._sentence_starts[piece.sentence]

    def without_names(self, start: int, end: int) -> str:
        """The text between two places, with spaces in place of the drugs."""
        hidden = positions(self.named(start, end))
        return "".join(" " if at in hidden else self.text[at] for at in range(start, end))
