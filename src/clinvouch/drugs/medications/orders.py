"""One drug on the list, with its directions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clinvouch.drugs.medications.directions import Directions, read_directions
from clinvouch.drugs.medications.marked_note import MarkedNote, Named
from clinvouch.drugs.medications.roles import days_since, says_stopped
from clinvouch.drugs.medications.wordings import pattern
from clinvouch.drugs.names import DrugMention

_LOOKBACK = 24
"""How many characters before a drug may say when it was stopped."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    drug: DrugMention
    """For a class with no drug named, one with no ingredients."""
    classes: tuple[str, ...] = ()
    start: int
    end: int
    heading: str
    directions: Directions = field(default_factory=Directions)
    in_passing: bool = False
    """Whether a sentence only mentions it, with no dose."""
    stopped: bool = False
    days_stopped: float | None = None

    @property
    def name(self) -> str:
        return self.drug.name or " or ".join(self.classes)


def order_of(named: Named, start: int, end: int, heading: str) -> Order:
    if isinstance(named, DrugMention):
        return Order(drug=named, start=start, end=end, heading=heading)
    drug = DrugMention(ingredients=(), written=named.written, start=named.start, end=named.end, known=False)
    return Order(drug=drug, classes=named.classes, start=start, end=end, heading=heading)


def complete(order: Order, note: MarkedNote) -> Order:
    """The order with its directions, once it is known where they end."""
    drug, text = order.drug, re.sub(r"\s", " ", note.without_names(order.start, order.end))
    directions = read_directions(text, ingredients=len(drug.ingredients))
    inner = [each for each in note.named(drug.end, order.end) if isinstance(each, DrugMention) and each.known]
    own_end = note.text.rfind("(", drug.end, inner[0].start) if inner else order.end
    stopped = order.stopped or says_stopped(note.text[drug.end : max(own_end, drug.end) + (not inner) * 4])
    route = directions.route if directions.route not in ("", "oral") else drug.route or directions.route
    return replace(
        order,
        drug=replace(drug, route=route, release=drug.release or directions.release),
        directions=directions,
        in_passing=order.in_passing and not directions.regimens,
        stopped=stopped,
        days_stopped=days_since(note.text[max(0, order.start - _LOOKBACK) : order.end]) if stopped else None,
    )


def without_repeats(orders: Sequence[Order]) -> list[Order]:
    """A drug that a sentence mentions again, or that a home list and a discharge list share, is one order."""
    return [
        order
        for order in orders
        if not any(_gives_way(order, other) for other in orders if other is not order)
    ]


def _gives_way(order: Order, other: Order) -> bool:
    if order.name != other.name or order.stopped:
        return False
    was_at_home = pattern("earlier list").search(order.heading) and not pattern("later list").search(
        order.heading
    )
    if other.stopped:
        return (
            bool(was_at_home or order.in_passing)
            and other.start > order.start
            and not other.directions.regimens
        )
    if was_at_home and pattern("later list").search(other.heading):
        return True
    is_same_name = order.drug.brand.lower() == other.drug.brand.lower()
    return order.in_passing and is_same_name and (not other.in_passing or other.start < order.start)
