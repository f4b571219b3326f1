"""A drug list in RxNorm and as NDCs, made by relation and never by likeness of spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from clinvouch.terminology.codes import Code
from clinvouch.terminology.drug_products import (
    DIRECTORY_PRODUCT,
    PRODUCT_TYPES,
    Product,
    Products,
    RxNormProducts,
    directory_products,
    hcpcs_products,
    printed_ndc,
    rxnorm_products,
)
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import HCPCS, NDC, RXNORM
from clinvouch.valuesets.reading import ExclusionReading, IdeaReading, QualifierReading, Reading
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.vocabularies.citing import with_rest_of_request
from clinvouch.valuesets.vocabularies.drug_ideas import DrugIdea
from clinvouch.valuesets.vocabularies.drug_matching import USUAL_USE, drug_matcher
from clinvouch.valuesets.vocabularies.drug_request import DrugRequest
from clinvouch.valuesets.vocabularies.installed import Installed
from clinvouch.valuesets.vocabularies.listing import Listing, candidate

_DISPENSED = PRODUCT_TYPES | {DIRECTORY_PRODUCT}
_USUAL_TYPES = PRODUCT_TYPES | {"IN"}
_BY_NEEDLE = re.compile(r"(intravenous|iv|infusion|intramuscular|im|subcutaneous|sc|sq|subq)")
_SOURCE = "relations"
_NO_PRODUCT = (
    "The drug was recognised, but the installed releases have no code for it in the systems asked for. "
    "It may be newer than they are, withdrawn, or not sold in the US."
)


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    idea: DrugIdea
    asked: frozenset[str]
    """The product's ingredients that were asked for."""
    qualifier: str = ""
    exclusion: str = ""
    remark: str = ""
    also: Mapping[DrugIdea, frozenset[str]] = field(default_factory=dict)
    """The later ideas that include it too, each with the ingredients that it asks for."""

    @property
    def reason(self) -> str:
        if self.remark or self.exclusion:
            return self.remark or f"Excluded: {self.exclusion}"
        if self.qualifier:
            return f"Not {USUAL_USE}" if self.qualifier == USUAL_USE else f'Ruled out by "{self.qualifier}"'
        names = " and ".join(sorted(self.asked))
        return f"Has {names}" if names == self.idea.text else f"Has {names} ({self.idea.text})"


Verdicts = dict[Product, Verdict]


def list_drugs(
    request: DrugRequest, systems: Sequence[str], installed: Installed, *, with_retired: bool
) -> Listing:
    """In any of RxNorm, NDC and HCPCS."""
    rxnorm, directory, hcpcs = installed.current(RXNORM), installed.directory, installed.current(HCPCS)
    concepts = _judged(request, rxnorm_products(rxnorm)) if rxnorm else {}
    verdicts: dict[Code, Verdict] = {}
    if rxnorm and RXNORM in systems:
        judged = _with_other_types(concepts, rxnorm_products(rxnorm), request.term_types)
        verdicts |= {Code(RXNORM, each.code, each.display): verdict for each, verdict in judged.items()}
    if NDC in systems:
        verdicts |= _packages(request, concepts, rxnorm, directory)
    if hcpcs and HCPCS in systems:
        judged = _judged(request, hcpcs_products(hcpcs, rxnorm))
        for product, verdict in judged.items():
            if not with_retired and not hcpcs.concept_at(product.row).active:
                verdict = Verdict(Status.LEFT_OUT, verdict.idea, verdict.asked, remark="Retired")
            verdicts[Code(HCPCS, product.code, product.display)] = verdict
    ordered = sorted(
        verdicts.items(), key=lambda pair: (sorted(pair[1].asked), pair[0].display, pair[0].code)
    )
    listed = [(_candidate(code, verdict, directory), verdict) for code, verdict in ordered]
    listing = Listing(
        candidates=tuple(each for each, _ in listed),
        reading=_reading(request, listed),
        notices=(*([] if listed else [_NO_PRODUCT]), *_notices(request, systems, rxnorm, directory)),
        releases=tuple(filter(None, [rxnorm, directory, hcpcs if HCPCS in systems else None])),
    )
    return with_rest_of_request(
        listing, request.parsed, [each for each in listing.releases if each.system in systems]
    )


def _judged(request: DrugRequest, products: Products) -> Verdicts:
    matcher, verdicts = drug_matcher(products), Verdicts()
    for idea in request.ideas:
        matched = matcher.match(idea)
        is_brand = idea.parts[0][0].kind == "brand"
        for product, asked in matched.products.items():
            if not (qualifier := matched.ruled_out.get(product, "")):
                known = verdicts.get(product)
                if not known or known.status != Status.INCLUDED:
                    verdicts[product] = Verdict(Status.INCLUDED, idea, asked)
                else:
                    verdicts[product] = replace(known, also={**known.also, idea: asked})
            elif product not in verdicts:
                # A kit has no route of its own, so only a person can tell.
                doubtful = (is_brand and qualifier == USUAL_USE) or (
                    product.kind in _DISPENSED and not product.route
                )
                verdicts[product] = Verdict(
                    Status.REVIEW if doubtful else Status.LEFT_OUT, idea, asked, qualifier
                )
    for exclusion in request.exclusions:
        for product in matcher.described_by(
            exclusion, {each: verdict.asked for each, verdict in verdicts.items()}
        ):
            if verdicts[product].status != Status.LEFT_OUT:
                verdicts[product] = replace(
                    verdicts[product], status=Status.LEFT_OUT, exclusion=exclusion.text
                )
    return verdicts


def _with_other_types(verdicts: Verdicts, products: RxNormProducts, asked_types: frozenset[str]) -> Verdicts:
    """Ingredients, components, forms and brands follow the products that they are part of."""
    statuses: defaultdict[int, set[Status]] = defaultdict(set)
    for product, verdict in verdicts.items():
        if product.kind in PRODUCT_TYPES:
            for row in products.parts(product):
                statuses[row].add(verdict.status)
    found = {}
    for product, verdict in verdicts.items():
        below = statuses[product.row]
        if "*" not in asked_types and product.kind not in (asked_types or _USUAL_TYPES):
            remark = f'Its term type is {product.kind}. For every type, add the scope "All term types"'
            verdict = Verdict(Status.LEFT_OUT, verdict.idea, verdict.asked, remark=remark)
        elif product.kind not in PRODUCT_TYPES and below:
            verdict = _as_its_products(product, verdict, below, by_name=bool(asked_types))
        found[product] = verdict
    return found


def _as_its_products(product: Product, verdict: Verdict, below: set[Status], *, by_name: bool) -> Verdict:
    idea, asked = verdict.idea, verdict.asked
    if Status.INCLUDED not in below:
        return Verdict(Status.LEFT_OUT, idea, asked, remark="None of its products is included")
    if len(below) > 1 and not by_name:
        return Verdict(
            Status.REVIEW, idea, asked, remark="Only some products of this ingredient are included"
        )
    return Verdict(Status.INCLUDED, idea, asked)


def _packages(
    request: DrugRequest, concepts: Verdicts, rxnorm: Release | None, directory: Release | None
) -> Iterator[tuple[Code, Verdict]]:
    """Each release has NDCs that the other lacks. RxNorm is the more exact, so its verdicts come last."""
    if directory:
        for product, verdict in _judged(request, directory_products(directory, rxnorm)).items():
            yield from ((code, verdict) for code in directory.codes_at(directory.downward.step(product.row)))
    if rxnorm:
        for product, verdict in concepts.items():
            yield from (
                (Code(NDC, ndc, product.display), verdict) for ndc in rxnorm_products(rxnorm).ndcs(product)
            )


def _candidate(code: Code, verdict: Verdict, directory: Release | None) -> Candidate:
    group = Code(code.system, " + ".join(sorted(verdict.asked)), verdict.idea.text)
    found = candidate(code, verdict.status, verdict.reason, _SOURCE, group)
    return replace(found, printed=printed_ndc(code.code, directory)) if code.system == NDC else found


def _reading(request: DrugRequest, listed: Sequence[tuple[Candidate, Verdict]]) -> Reading:
    ideas = []
    for idea in request.ideas:
        verdicts = [verdict for _, verdict in listed if verdict.idea == idea]
        included = [
            each for _, each in listed if each.status == Status.INCLUDED and idea in (each.idea, *each.also)
        ]
        ruled_out = Counter(verdict.qualifier for verdict in verdicts if verdict.qualifier)
        ruled_out.update({f"not {denial.text}": 0 for denial in idea.denied})
        qualifiers = tuple(QualifierReading(text, count) for text, count in ruled_out.items())
        asked = (each.asked if each.idea == idea else each.also[idea] for each in included)
        ingredients = tuple(sorted(frozenset().union(*asked)))
        ideas.append(IdeaReading(idea.text, len(included), "drug", qualifiers, members=ingredients))
    exclusions = [
        ExclusionReading(text, tuple(each.code for each, verdict in listed if verdict.exclusion == text))
        for text in dict.fromkeys(exclusion.text for exclusion in request.exclusions)
    ]
    return Reading(ideas=tuple(ideas), exclusions=tuple(exclusions), no_effect=request.no_effect)


def _notices(
    request: DrugRequest, systems: Sequence[str], rxnorm: Release | None, directory: Release | None
) -> Iterator[str]:
    if any(_BY_NEEDLE.fullmatch(each.text) for idea in request.ideas for each in idea.qualifiers):
        yield "RxNorm does not tell one kind of injection from another, so all of them are included."
    if NDC in systems:
        if not (rxnorm and len(rxnorm.property_values("NDC"))):
            yield "RxNorm has many more NDCs. Run `clinvouch terminology fetch rxnorm`."
        if not directory:
            yield "The NDC Directory has more NDCs, and their dates. Run `clinvouch terminology fetch ndc`."
        yield (
            "Each release lists the NDCs on the market in its day. One that was withdrawn earlier is "
            "missing, so check the list against the codes in your data."
        )
