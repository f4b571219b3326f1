"""From an ingredient to its products, in RxNorm, the NDC Directory and HCPCS."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Protocol

from clinvouch.terminology.drug_names import SALTS, base_name, common_names, ingredients, name_words
from clinvouch.terminology.release import Release

PRODUCT_TYPES = frozenset({"SCD", "SBD", "GPCK", "BPCK"})
"""RxNorm's term types for what can be dispensed."""
BRANDED_TYPES = frozenset({"BN", "SBD", "SBDC", "SBDF", "SBDG", "BPCK"})
DIRECTORY_PRODUCT = "product"

_TOWARDS_INGREDIENTS = (
    "contains",
    "consists_of",
    "has_ingredient",
    "tradename_of",
    "form_of",
    "has_part",
    "isa",
)
_NO_PART_OF_NAME = re.compile(r"\b(human|recombinant|usp)\b|(?<=\w{5})-[a-z]{4}$", re.IGNORECASE)
_ONLY_AMOUNT = re.compile(r"[\d. ]+(?:mg|ml),?", re.IGNORECASE)
_DRUG_CODES = ("C9", "J", "Q", "S0")
_AMOUNT = re.compile(r"\d ?(?:mg|mcg|micrograms?|g|gm|grams?|units?|iu|ml|meq)\b|^injection|\bper\b")
_ROUTES = {
    "ophthalmic": "ophthalmic|intraocular|conjunctival",
    "otic": "otic",
    "nasal": "nasal",
    "vaginal": "vaginal|douche",
    "rectal": "rectal|enema",
    "implant": "implant|intrauterine",
    "inhaled": "inhal\\w+|nebuliz\\w+|intratracheal|endotracheal",
    "injectable": "inject\\w+|syringe|cartridge|intra(?:venous|muscular|vitreal)|subcutaneous|parenteral",
    "transdermal": "transdermal",
    "sublingual": "sublingual|buccal film",
    "mouth": "buccal|lozenge|troche|gum|mouthwash|toothpaste|dental"
    "|muco\\w+|oral (?:gel|paste|ointment|cream)",
    "topical": "topical|cutaneous|medicated|shampoo|soap|cream|ointment|lotion|paste",
    "oral": "oral|tablet|capsule|suspension",
}
"""The words of a dose form that show its route. The first route that fits is taken: "Oral Inhalation"."""
_ROUTE_WORDS = {route: re.compile(rf"\b(?:{words})\b") for route, words in _ROUTES.items()}


@dataclass(frozen=True, slots=True)
class Product:
    """An RxNorm concept of any term type, or a product of the NDC Directory."""

    row: int
    code: str = field(compare=False)
    display: str = field(compare=False)
    kind: str = field(compare=False)
    ingredients: frozenset[str] = field(compare=False)
    description: str = field(compare=False)
    """In lower case: its name with its salts, strengths, form and route."""
    route: str = field(compare=False)
    """Empty if it is not known."""
    branded: bool = field(compare=False)


class Products(Hashable, Protocol):
    release: Release

    @property
    def ingredients(self) -> Collection[str]: ...

    def containing(self, ingredient: str) -> list[Product]: ...


def ingredient_name(name: str) -> str:
    """One name for an ingredient's salts and biosimilars: "Insulin Aspart-szjj" is insulin aspart."""
    return base_name(_NO_PART_OF_NAME.sub(" ", name))


def route_of(description: str) -> str:
    return next((route for route, words in _ROUTE_WORDS.items() if words.search(description)), "")


@lru_cache(maxsize=2)
def rxnorm_products(release: Release) -> "RxNormProducts":
    return RxNormProducts(release)


@lru_cache(maxsize=2)
def directory_products(release: Release, rxnorm: Release | None) -> "DirectoryProducts":
    return DirectoryProducts(release, rxnorm_products(rxnorm).ingredients if rxnorm else ())


@lru_cache(maxsize=2)
def hcpcs_products(release: Release, rxnorm: Release | None) -> "HcpcsProducts":
    common = (ingredient_name(each) for name in common_names() for each in name.drug.ingredients)
    return HcpcsProducts(release, {*common, *(rxnorm_products(rxnorm).ingredients if rxnorm else ())})


def printed_ndc(code: str, directory: Release | None) -> str | None:
    """The ten digits on the package. Unless the NDC Directory has it, only if one zero alone can go."""
    if directory and (row := directory.row(code)) is not None:
        (properties,) = directory.values("properties", [row])
        if printed := next((item["value"] for item in properties if item["code"] == "printed"), None):
            return str(printed)
    segments = [code[:5], code[5:9], code[9:]]
    padded = [at for at, segment in enumerate(segments) if segment.startswith("0")]
    if len(padded) != 1:
        return None
    return "-".join(segment[1:] if at in padded else segment for at, segment in enumerate(segments))


class RxNormProducts:
    def __init__(self, release: Release) -> None:
        self.release = release
        self._kinds: list[str] = release.concepts()["kind"].to_pylist()
        self._up = release.graph(_TOWARDS_INGREDIENTS)
        self._down = release.graph(_TOWARDS_INGREDIENTS, reverse=True)
        named = ((row, name) for row, name in self._displays("IN") if not _ONLY_AMOUNT.fullmatch(name))
        self._names = {row: ingredient_name(name) for row, name in named}
        self.ingredients: dict[str, list[int]] = defaultdict(list)
        for row, name in self._names.items():
            self.ingredients[name].append(row)
        self.containing = lru_cache(maxsize=4096)(self._containing)

    @cached_property
    def brands(self) -> dict[str, frozenset[str]]:
        """The ingredients of each brand."""
        return {name: self._ingredients_of(row) for row, name in self._displays("BN")}

    def parts(self, product: Product) -> list[int]:
        """The rows of its components, forms, brand and ingredients."""
        return self._up.reach([product.row])

    def ndcs(self, product: Product) -> list[str]:
        (properties,) = self.release.values("properties", [product.row])
        return [item["value"] for item in properties if item["code"] == "NDC"]

    def _containing(self, ingredient: str) -> list[Product]:
        rows = self._down.reach(self.ingredients.get(ingredient, []))
        columns = (self.release.values(column, rows) for column in ("code", "display", "active"))
        found = [
            self._product(row, code, name)
            for row, code, name, active in zip(rows, *columns, strict=True)
            if active
        ]
        return [product for product in found if ingredient in product.ingredients]

    def _product(self, row: int, code: str, display: str) -> Product:
        kind, description = self._kinds[row], display.lower()
        # A brand, in brackets, may be any word.
        route = route_of(re.sub(r"\[.*?\]", "", description)) if kind not in ("IN", "BN") else ""
        return Product(
            row, code, display, kind, self._ingredients_of(row), description, route, kind in BRANDED_TYPES
        )

    def _ingredients_of(self, row: int) -> frozenset[str]:
        """A product's own, by way of its components: its brand may cover other mixtures too."""
        found, waiting = {row}, [row]
        for each in waiting:
            above = {other for other in self._up.step(each) if self._kinds[other] != "BN"} - found
            found |= above
            waiting += above
        return frozenset(self._names[each] for each in found if each in self._names) - {"inert ingredients"}

    def _displays(self, kind: str) -> Iterable[tuple[int, str]]:
        rows = [row for row, each in enumerate(self._kinds) if each == kind]
        return zip(rows, self.release.values("display", rows), strict=True)


class DirectoryProducts:
    """Homeopathic remedies are passed over: they name a drug, but hold no dose of it."""

    def __init__(self, release: Release, known: Collection[str]) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        self.release, self._known = release, known
        categories = release.property_values("category")
        remedies = categories.filter(pc.match_substring(categories["value"], "HOMEOPATHIC"))["row"]
        substances, generics = release.property_values("substance"), release.property_values("generic")
        substances = substances.filter(pc.invert(pc.is_in(substances["row"], remedies)))
        # A kit, such as a starter pack, lists no substances.
        kits = generics.filter(
            pc.invert(
                pc.is_in(generics["row"], pa.chunked_array([*substances["row"].chunks, *remedies.chunks]))
            )
        )
        self.ingredients: dict[str, list[int]] = defaultdict(list)
        for listed, is_kit in ((substances, False), (kits, True)):
            grouped = listed.group_by("value").aggregate([("row", "list")]).to_pydict()
            for text, rows in zip(grouped["value"], grouped["row_list"], strict=True):
                for name in ingredients(text) if is_kit else [text]:
                    self.ingredients[self._name(name)] += rows
        self.containing = lru_cache(maxsize=4096)(self._containing)

    def _name(self, substance: str) -> str:
        """RxNorm's name for it where that begins the FDA's: "penicillin g" for its benzathine salt."""
        words = name_words(name := ingredient_name(substance))
        beginnings = (" ".join(words[:length]) for length in range(len(words), 0, -1))
        return next((each for each in beginnings if each in self._known), name)

    def _containing(self, ingredient: str) -> list[Product]:
        rows = sorted(set(self.ingredients.get(ingredient, [])))
        columns = (self.release.values(column, rows) for column in ("code", "display", "properties"))
        return [self._product(*cells) for cells in zip(rows, *columns, strict=True)]

    def _product(self, row: int, code: str, display: str, properties: list[dict[str, str]]) -> Product:
        facts = defaultdict(list)
        for item in properties:
            facts[item["code"]].append(item["value"].lower())
        substances = facts["substance"] or ingredients(" ".join(facts["generic"]))
        names = frozenset(map(self._name, substances))
        form = " ".join(facts["route"] + facts["form"])
        branded = not any(name.split()[0] in " ".join(facts["brand"]) for name in names if name)
        description = " ".join([display.lower(), *facts["substance"], form])
        return Product(row, code, display, DIRECTORY_PRODUCT, names, description, route_of(form), branded)


class HcpcsProducts:
    """The codes that bill for an amount of a drug, which their descriptions name."""

    def __init__(self, release: Release, known: Collection[str]) -> None:
        self.release = release
        self.ingredients: dict[str, list[Product]] = defaultdict(list)
        concepts = release.concepts().select(["code", "display", "billable"]).to_pydict().values()
        for row, (code, display, billable) in enumerate(zip(*concepts, strict=True)):
            description = display.lower()
            if billable and code.startswith(_DRUG_CODES) and _AMOUNT.search(description):
                names = frozenset(_named_in(description, known))
                product = Product(
                    row, code, display, "HCPCS", names, description, route_of(description), False
                )
                for name in names:
                    self.ingredients[name].append(product)

    def containing(self, ingredient: str) -> list[Product]:
        return self.ingredients.get(ingredient, [])


def _named_in(description: str, known: Collection[str]) -> Iterator[str]:
    """The longest known name that starts at each word."""
    words, start = name_words(description), 0
    while start < len(words):
        name = next((name for n in (3, 2, 1) if (name := " ".join(words[start : start + n])) in known), "")
        if name and name not in SALTS:
            yield name
        start += len(name.split()) or 1
