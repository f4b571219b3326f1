"""A set as OMOP's standard concepts, which are what cohort criteria match, and what that changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from clinvouch.terminology.codes import Code
from clinvouch.terminology.omop import OmopConcept, OmopVocabulary


@dataclass(frozen=True, slots=True)
class StandardMapping:
    mapped: Mapping[Code, tuple[OmopConcept, ...]]
    """The standard concepts of each member that has any."""
    lost: tuple[Code, ...]
    """Members that the vocabulary lacks, or maps to nothing. Their records will not be found."""
    gained: Mapping[Code, tuple[OmopConcept, ...]]
    """Other codes of the members' vocabularies that map to those concepts. Their records will be found."""

    @property
    def concepts(self) -> list[OmopConcept]:
        by_id = {concept.concept_id: concept for targets in self.mapped.values() for concept in targets}
        return [by_id[concept_id] for concept_id in sorted(by_id)]


def map_to_standard(codes: Iterable[Code], omop: OmopVocabulary) -> StandardMapping:
    members = list(dict.fromkeys(codes))
    own = omop.concepts_for(members)
    targets = defaultdict[int, set[int]](set)
    for source, target in omop.maps_to(c.concept_id for c in own.values() if c.standard != "S"):
        targets[source].add(target)
    for concept in own.values():
        if concept.standard == "S":
            targets[concept.concept_id] = {concept.concept_id}
        elif concept.standard == "C" and omop.has_ancestry and concept.concept_id not in targets:
            # No record holds a classification, such as a drug class. It stands for what is below it.
            targets[concept.concept_id] = omop.descendants([concept.concept_id])
    reached = omop.concepts(set().union(*targets.values()))
    standard = {concept_id: concept for concept_id, concept in reached.items() if concept.standard == "S"}
    mapped = {
        code: tuple(standard[target] for target in sorted(found))
        for code in members
        if code in own and (found := targets[own[code].concept_id] & standard.keys())
    }
    lost = tuple(code for code in members if code not in mapped)
    return StandardMapping(mapped, lost, _gains(omop, standard, own))


def _gains(
    omop: OmopVocabulary, standard: Mapping[int, OmopConcept], own: Mapping[Code, OmopConcept]
) -> dict[Code, tuple[OmopConcept, ...]]:
    pairs = omop.mapped_from(standard)
    sources = omop.concepts({source for source, _ in pairs})
    vocabularies = {concept.vocabulary for concept in own.values() if concept.standard != "S"}
    gained = defaultdict(list)
    for source, target in pairs:
        concept = sources.get(source)
        if concept and concept.vocabulary in vocabularies and concept.code not in own:
            gained[concept.code].append(standard[target])
    return {code: tuple(gained[code]) for code in sorted(gained)}
