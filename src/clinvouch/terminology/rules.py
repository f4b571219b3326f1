"""From a list of codes to a short definition that expands to exactly that list."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from clinvouch.errors import NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.expressions import AtlasExpression, AtlasItem, Clause, Compose, Filter
from clinvouch.terminology.graph import reach
from clinvouch.terminology.omop import OmopVocabulary
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10PCS, SNOMED, system_label
from clinvouch.workspace import Workspace

_FILTER_COST = 2
"""In FHIR a filter takes a clause of its own, while a listed code takes a line."""


@dataclass(slots=True)
class _Rules:
    """Nodes to include or exclude, each alone or with everything below it."""

    included: set[int]
    included_trees: set[int] = field(default_factory=set)
    excluded: set[int] = field(default_factory=set)
    excluded_trees: set[int] = field(default_factory=set)


def fhir_rules(codes: Iterable[Code], *, workspace: Workspace | None = None) -> Compose:
    """A FHIR `compose` for these codes, tied to the current releases. Codes outside them are listed."""
    terminologies = Terminologies(workspace)
    include: list[Clause] = []
    exclude: list[Clause] = []
    for system, group in groupby(sorted(set(codes)), lambda code: code.system):
        members, release = list(group), terminologies.find(system)
        # FHIR defines no hierarchy for ICD-10-PCS, so no other server could expand a rule on it.
        if release and release.complete and system != ICD10PCS:
            inclusions, exclusions = _fhir_clauses(release, members)
            include += inclusions
            exclude += exclusions
        else:
            include.append(Clause(system=system, codes=tuple(members)))
    # Unless told, a server may leave inactive members out.
    return Compose(include=tuple(include), exclude=tuple(exclude), inactive=True)


def _fhir_clauses(release: Release, codes: Sequence[Code]) -> tuple[list[Clause], list[Clause]]:
    rows = dict(zip(codes, release.rows(code.code for code in codes), strict=True))
    above = release.upward.reach(row for row in rows.values() if row is not None)
    # Other servers do not know chapters and blocks, so no rule names one.
    kinds = release.values("kind", above)
    holders = {row for row, kind in zip(above, kinds, strict=True) if kind not in HEADING_KINDS}
    members = {row for row in rows.values() if row in holders}
    rules = _compact(members, holders, release.downward.step, spare_anchor=True, tree_cost=_FILTER_COST)
    branches = {row for row in rules.excluded_trees if release.downward.step(row)}
    leaves = sorted(rules.excluded | rules.excluded_trees - branches)

    def trees(anchors: set[int], op: str) -> list[Clause]:
        return [
            Clause(
                system=release.system, version=_fhir_version(release), filters=(Filter("concept", op, code),)
            )
            for code in release.values("code", sorted(anchors))
        ]

    def listed(singles: list[Code]) -> list[Clause]:
        return [Clause(system=release.system, codes=tuple(singles))] if singles else []

    include = [
        *trees(rules.included_trees & members, "is-a"),
        *trees(rules.included_trees - members, "descendent-of"),
        *listed([code for code, row in rows.items() if row not in members or row in rules.included]),
    ]
    return include, trees(branches, "is-a") + listed(release.codes_at(leaves))


def _fhir_version(release: Release) -> str:
    """Empty where no other server would know it. Athena describes its versions in free text."""
    shape = rf"{SNOMED}/\d+/version/\d{{8}}" if release.system == SNOMED else r"\S*"
    return release.version if re.fullmatch(shape, release.version) else ""


def atlas_rules(codes: Iterable[Code], *, workspace: Workspace | None = None) -> AtlasExpression:
    """An ATLAS concept set for these codes, under the ancestry of the installed Athena download."""
    omop = Terminologies(workspace).omop("ATLAS names concepts by their OMOP ids")
    wanted = set(codes)
    found = omop.concepts_for(wanted)
    if absent := sorted(wanted - found.keys()):
        named = ", ".join(f"{system_label(code.system)} {code.code}" for code in absent[:20])
        raise NotFoundError(
            f"The installed Athena download lacks {len(absent):,} of the codes: {named}. "
            "Import a newer download with their vocabularies, or remove them from the set."
        )
    members = {concept.concept_id for concept in found.values()}
    rules = _atlas_compact(omop, members) if omop.has_ancestry else _Rules(members)
    concepts = omop.concepts(rules.included | rules.included_trees | rules.excluded | rules.excluded_trees)
    return AtlasExpression(tuple(replace(i, code=concepts[i.concept_id].code) for i in _atlas_items(rules)))


def _atlas_compact(omop: OmopVocabulary, members: set[int]) -> _Rules:
    holders = members | omop.ancestors(members)
    children = defaultdict(list)
    for parent, child in omop.parent_child_pairs(holders):
        children[parent].append(child)
    rules = _compact(members, holders, children.__getitem__, spare_anchor=False, tree_cost=1)
    # OMOP's ancestry is not always the closure of its direct steps, so settle any difference one by one.
    reached = omop.resolve(_atlas_items(rules))
    rules.included |= members - reached
    rules.excluded |= reached - members
    return rules


def _atlas_items(rules: _Rules) -> list[AtlasItem]:
    return [
        AtlasItem(concept_id=concept_id, descendants=descendants, excluded=excluded)
        for concept_ids, descendants, excluded in (
            (rules.included_trees, True, False),
            (rules.included - rules.included_trees, False, False),
            (rules.excluded_trees, True, True),
            (rules.excluded, False, True),
        )
        for concept_id in sorted(concept_ids)
    ]


def _compact(
    members: set[int],
    holders: set[int],
    children: Callable[[int], list[int]],
    *,
    spare_anchor: bool,
    tree_cost: int,
) -> _Rules:
    """From the bottom up, replace the inclusions under a node by one, where that shortens the rules.

    `holders` are the members and their ancestors. An exclusion beats every inclusion, so a holder can only
    be excluded alone, and any other node with its whole tree. With `spare_anchor`, the target can include
    a tree without its top. An included tree costs `tree_cost`, and every other rule one.
    """
    inside = {node: [child for child in children(node) if child in holders] for node in holders}
    outside = {node: [child for child in children(node) if child not in holders] for node in holders}
    under = {node: reach([node], inside.__getitem__) for node in holders}
    anchors, trees, unwanted = set(members), set[int](), set[int]()

    def strays(anchor: int) -> set[int]:
        alone = (node for node in under[anchor][spare_anchor:] if node not in members)
        return {child for node in under[anchor] for child in outside[node]}.union(alone)

    for node in sorted(holders, key=lambda node: (len(under[node]), node)):
        replaced = anchors.intersection(under[node])
        saved = sum(tree_cost if anchor in trees else 1 for anchor in replaced) - tree_cost
        if saved > 0 and len(added := strays(node) - unwanted) < saved:
            anchors -= replaced
            anchors.add(node)
            trees.add(node)
            unwanted |= added
    return _Rules(anchors - trees, anchors & trees, unwanted & holders, unwanted - holders)
