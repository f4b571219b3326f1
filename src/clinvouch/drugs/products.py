"""What a label's product is called."""

import re
from functools import lru_cache
from typing import Literal

from clinvouch.drugs.documents import Product
from clinvouch.terminology.drug_names import (
    FORMS,
    SALTS,
    base_name,
    ingredients,
    name_words,
    routes_in,
    salt_in,
)

Role = Literal["brand", "generic", "part"]
"""A part is one ingredient of a combination."""


@lru_cache(maxsize=1 << 12)
def product_ingredients(product: Product) -> tuple[str, ...]:
    """From the generic name, unless the maker left that out or wrote the brand there."""
    named, substances = ingredients(product.generic), ingredients(", ".join(product.substances))
    is_brand = product.generic.lower() in map(str.lower, product.brands)
    unrelated = {name[:4] for name in named}.isdisjoint(name[:4] for name in substances)
    return substances if substances and (not named or (is_brand and unrelated)) else named


def product_brands(product: Product) -> list[str]:
    """The brands that are not merely the generic name again."""
    generic = set(name_words(" ".join(product_ingredients(product)))) - SALTS - FORMS
    brands = (re.sub(r" ?\(.*", "", brand) for brand in product.brands)
    return [brand for brand in brands if brand and generic.isdisjoint(base_name(brand).split()[:1])]


def product_routes(product: Product) -> list[str]:
    """Its routes, in the words that mentions use."""
    return routes_in(name_words(" ".join(product.routes)))


def product_salt(product: Product) -> str:
    own = name_words(" ".join(product_ingredients(product)))
    words = name_words(" ".join([product.generic, *product.substances]))
    return salt_in(word for word in words if word not in own)


def product_names(product: Product) -> set[tuple[str, Role]]:
    """Every name that finds this product. A combination's generic name is its ingredients joined by `+`."""
    parts = product_ingredients(product)
    names: set[tuple[str, Role]] = {
        (" ".join(name_words(brand)), "brand") for brand in product_brands(product)
    }
    names.add(("+".join(parts).lower(), "generic"))
    names |= {(part.lower(), "part") for part in parts if len(parts) > 1}
    return {(name, role) for name, role in names if name}


def describe(product: Product) -> str:
    """For example "Toprol-XL (metoprolol succinate), oral, extended-release"."""
    brands = " / ".join(dict.fromkeys(brand.title() for brand in product_brands(product)))
    is_named = ingredients(product.generic) == product_ingredients(product)
    generic = product.generic.lower() if is_named else " and ".join(product_ingredients(product))
    name = f"{brands} ({generic})" if brands and generic else brands or generic
    notes = ["extended-release"] * product.extended_release + ["over the counter"] * product.over_the_counter
    return ", ".join([name, *product.routes[:2], *notes])
