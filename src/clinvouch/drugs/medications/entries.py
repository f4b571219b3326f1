"""An order with the labels that speak for it."""

from dataclasses import dataclass, replace
from functools import cached_property

from clinvouch.drugs.conditions import Aspect, Condition
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.medications.orders import Order
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.products import product_ingredients, product_routes
from clinvouch.drugs.store import Entry
from clinvouch.text.numbers import Range

_LOCAL_ROUTES = frozenset({"topical", "ophthalmic", "otic", "nasal", "vaginal", "inhaled"})


@dataclass(frozen=True)
class Listed:
    order: Order
    labels: tuple[Label, ...]
    """Its own, or else one for each ingredient, from another form."""
    has_own_label: bool

    @property
    def name(self) -> str:
        return self.order.name

    @property
    def title(self) -> str:
        """The name, to open a sentence."""
        return self.name[:1].upper() + self.name[1:]

    @property
    def ingredients(self) -> tuple[str, ...]:
        return self.order.drug.ingredients

    @cached_property
    def acts_locally(self) -> bool:
        """Whether little of it reaches the blood, as with a cream."""
        routes = {
            route
            for label in self.labels
            if label.document.product
            for route in product_routes(label.document.product)
        }
        if self.order.drug.route:
            return self.order.drug.route in _LOCAL_ROUTES
        return bool(self.order.drug.brand and self.has_own_label and routes) and routes <= _LOCAL_ROUTES

    @cached_property
    def as_condition(self) -> Condition:
        """What the other drugs' labels see of it."""
        if self.order.classes:
            return Condition(Aspect.DRUG_CLASS, self.order.drug.written, names=frozenset(self.order.classes))
        regimen = self.order.directions.regimen
        daily = regimen.daily if regimen and regimen.amount.unit == "mg" else None
        return Condition(Aspect.DRUG, self.name, daily or Range(), frozenset(self.ingredients))


def with_labels(order: Order, labels: Labels) -> Listed:
    drug = order.drug
    if order.stopped or not drug.ingredients:
        return Listed(order, (), False)
    own = [entry for entry in labels.names.labels(drug) if drug.route or drug.brand or not _is_local(entry)]
    if not own and not drug.route and not _is_swallowed(order):
        own = list(labels.names.labels(drug))
    if own:
        return Listed(order, (labels.open(own[0]),), True)
    return Listed(order, tuple(map(labels.open, dict.fromkeys(_related(drug, labels)))), False)


def _related(drug: DrugMention, labels: Labels) -> list[Entry]:
    """Contraindications and interactions follow the ingredient from one systemic form to another."""
    if drug.route in _LOCAL_ROUTES:
        return []
    found = []
    for ingredient in drug.ingredients:
        part = replace(drug, ingredients=(ingredient,), brand="", variant="")
        entries = [*labels.names.labels(part), *labels.names.labels_of(ingredient)]
        alone = (entry for entry in entries if entry.product and len(product_ingredients(entry.product)) == 1)
        found += [entry for entry in alone if not _is_local(entry)][:1]
    return found


def _is_local(entry: Entry) -> bool:
    return entry.product is not None and not _LOCAL_ROUTES.isdisjoint(product_routes(entry.product)[:1])


def _is_swallowed(order: Order) -> bool:
    """An amount of a milligram or more is no dose of a cream or an inhaler."""
    regimen = order.directions.regimen
    return regimen is not None and regimen.amount.unit == "mg" and regimen.amount.range.low >= 1
