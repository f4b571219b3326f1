"""Which stored labels speak for a drug as it was written. Another product never stands in for it."""

from collections.abc import Sequence
from functools import cache

from clinvouch.drugs.documents import Product
from clinvouch.drugs.products import product_brands, product_routes, product_salt
from clinvouch.drugs.store import Entry
from clinvouch.terminology.drug_names import Drug, base_name, common_names

_MOST_PRODUCTS = 3


def choose_labels(drug: Drug, labels: Sequence[Entry]) -> tuple[Entry, ...]:
    """Of the labels for `drug`'s ingredients, one for each product that it may mean, the plainest first."""
    products = {label: label.product for label in labels if label.product and _fits(drug, label.product)}
    if drug.brand:
        own = {label: product for label, product in products.items() if has_brand(product, drug.brand)}
        products = own or {label: p for label, p in products.items() if _stands_in(p, drug)}
    forms: dict[object, list[Entry]] = {}
    for label, product in products.items():
        form = (product.routes[:1], product.extended_release, product.over_the_counter)
        forms.setdefault(form, []).append(label)
    chosen = [
        label
        for group in forms.values()
        # A generic label speaks for the brands of its form.
        for label in [entry for entry in group if not product_brands(products[entry])][:1] or group
    ]
    return tuple(sorted(chosen, key=lambda label: plainness(products[label]))[:_MOST_PRODUCTS])


def plainness(product: Product) -> tuple[bool, ...]:
    """Sorts first the product that an unqualified name most likely means."""
    swallowed = "oral" in product.routes[:1]
    return product.over_the_counter, not swallowed, is_distinct(product), product.extended_release


def has_brand(product: Product, brand: str) -> bool:
    return base_name(brand) in map(base_name, product_brands(product))


def is_distinct(product: Product) -> bool:
    """Whether it is a brand with uses or doses of its own, as Silenor is among the doxepins."""
    return any(_is_distinct(brand) for brand in product_brands(product))


def _fits(drug: Drug, product: Product) -> bool:
    salt, routes = product_salt(product), product_routes(product)
    if drug.salt and salt and drug.salt != salt:
        return False
    if drug.route and routes and drug.route not in routes:
        return False
    if drug.release == "extended":
        # The label of a salt that is sold only in extended form may not say so.
        return product.extended_release or salt == drug.salt == "succinate"
    return drug.release != "immediate" or not product.extended_release


def _stands_in(product: Product, drug: Drug) -> bool:
    """Whether a label can speak for a brand that has none stored, as Coumadin's does for Jantoven."""
    if _is_distinct(drug.brand) or is_distinct(product):
        return False
    brands = [base_name(brand) for brand in product_brands(product)]
    if any(brand.split()[0] == base_name(drug.brand) for brand in brands):
        return True
    is_known = all(brand in _common_brands() for brand in [*brands, base_name(drug.brand)])
    same_route = bool(drug.route) or "oral" in product.routes or not (brands or "topical" in product.routes)
    return same_route and (is_known or not brands)


def _is_distinct(brand: str) -> bool:
    return _common_brands().get(base_name(brand), False)


@cache
def _common_brands() -> dict[str, bool]:
    return {base_name(name.drug.brand): name.distinct for name in common_names() if name.drug.brand}
