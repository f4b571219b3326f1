"""Deciding which systems a request is drafted in and by what means, and joining the parts."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from clinvouch.terminology.periods import ICD9_END, ICD10_START, Period
from clinvouch.terminology.publishers import age_notice, how_to_install
from clinvouch.terminology.systems import (
    CVX,
    DIAGNOSIS_GEMS,
    HCPCS,
    ICD9CM,
    ICD10CM,
    ICD10PCS,
    NDC,
    RXNORM,
    is_icd9_procedure,
)
from clinvouch.valuesets.index.store import BY_KIND
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Candidate, Draft, Status
from clinvouch.valuesets.vocabularies.dating import dated
from clinvouch.valuesets.vocabularies.drug_lists import list_drugs
from clinvouch.valuesets.vocabularies.drug_matching import drug_matcher
from clinvouch.valuesets.vocabularies.drug_names import installed_phrasebook
from clinvouch.valuesets.vocabularies.drug_request import DrugRequest, read_drug_request
from clinvouch.valuesets.vocabularies.icd9_diagnoses import with_gems
from clinvouch.valuesets.vocabularies.installed import Installed
from clinvouch.valuesets.vocabularies.listing import Listing, joined, with_status
from clinvouch.valuesets.vocabularies.procedure_ideas import (
    is_procedure_name,
    may_be_diagnosis,
    read_procedure_idea,
)
from clinvouch.valuesets.vocabularies.procedure_lists import list_procedures
from clinvouch.valuesets.vocabularies.successors import Successors
from clinvouch.valuesets.vocabularies.vaccine_lists import list_vaccines
from clinvouch.valuesets.wording.kinds import Kind
from clinvouch.valuesets.wording.parsing import Vocabulary, parse_request

_SYSTEM_OF_KIND = {Kind.DRUG: RXNORM, Kind.PROCEDURE: ICD10PCS, Kind.VACCINE: CVX}


@dataclass(frozen=True)
class Composer:
    """For one request."""

    request: Request
    installed: Installed
    rank: Callable[[Request], Draft]
    """Drafts by the ranker, and by the LLM if one is named."""
    vocabulary: Vocabulary
    """That of the diagnoses."""
    has_library: bool
    has_llm: bool
    uses_rules: bool = True
    """False for the published methods, which are run as they were published."""

    def compose(self) -> Listing:
        listing = joined(list(self._parts())) if self.uses_rules else self._ranked(self.request.systems)
        if self._period:
            listing = dated(listing, self._period, self.installed)
        return replace(listing, notices=(*listing.notices, *self._notices(listing)))

    def _parts(self) -> Iterator[Listing]:
        left = list(self._systems)
        for systems, listing in self._by_rules():
            left = [system for system in left if system not in systems]
            yield self._with_library(listing, systems)
        is_icd9_diagnosis = ICD9CM in left and not self._is_procedure
        others = tuple(
            system for system in left if system != NDC and not (system == ICD9CM and is_icd9_diagnosis)
        )
        ranked = None
        if others:
            # A request that names no system also gets SNOMED CT, LOINC and whatever else is installed.
            ranked = self._ranked(() if others == (ICD10CM,) and not self.request.systems else others)
            yield self._without_guesses(ranked)
        if is_icd9_diagnosis:
            yield self._icd9_diagnoses(ranked if ICD10CM in others else None)
        if NDC in left:
            yield Listing((), notices=("No drug, brand or class was recognised, so there are no NDCs.",))

    def _by_rules(self) -> Iterator[tuple[Sequence[str], Listing]]:
        """Where rules leave words unread and an LLM is named, the ranker and the LLM draft instead."""
        systems = [system for system in self._systems if self.installed.has_rules_for(system)]
        for_drugs = [system for system in systems if system in (RXNORM, NDC)]
        if HCPCS in systems and self._drugs.is_plainly_drugs:
            for_drugs.append(HCPCS)
        if (
            for_drugs
            and self._drugs.ideas
            and not (self.has_llm and self._drugs.no_effect and NDC not in systems)
        ):
            yield (
                for_drugs,
                list_drugs(self._drugs, for_drugs, self.installed, with_retired=bool(self._period)),
            )
        for system in systems:
            listing = None
            if system == ICD10PCS or (system == ICD9CM and self._is_procedure):
                listing = self._list_procedures(system)
            elif system == CVX and (cvx := self.installed.current(CVX)):
                listing = list_vaccines(self.request, cvx)
            if listing and not (self.has_llm and listing.reading.no_effect):
                yield [system], listing

    def _list_procedures(self, system: str) -> Listing | None:
        release = self.installed.current(system)
        if not release:
            return None
        history = self.installed.history(system) if self._period and system == ICD10PCS else None
        return list_procedures(self.request, release, history)

    def _icd9_diagnoses(self, icd10: Listing | None) -> Listing:
        drafted = self._ranked((ICD9CM,))
        candidates = [
            each for each in drafted.candidates if not is_icd9_procedure(each.code) or "cited" in each.sources
        ]
        icd9, gems, current = map(self.installed.current, (ICD9CM, DIAGNOSIS_GEMS, ICD10CM))
        if not (icd9 and gems and current):
            advice = (
                "The GEMs would check this list against ICD-10-CM. Run `clinvouch terminology fetch gems`."
            )
            return replace(
                drafted, candidates=tuple(candidates), notices=(*drafted.notices, *[advice] * bool(icd9))
            )
        icd10 = icd10 or self._ranked((ICD10CM,))
        successors = Successors(
            current, [each.code for each in icd10.candidates if each.included and each.system == ICD10CM]
        )
        candidates = with_gems(candidates, drafted.reading, successors, icd9, gems)
        return drafted.recounted(candidates, also_from=[gems, current])

    def _ranked(self, systems: tuple[str, ...]) -> Listing:
        return Listing.of(self.rank(replace(self.request, systems=systems)))

    def _with_library(self, listing: Listing, systems: Sequence[str]) -> Listing:
        """What only the library adds, such as withdrawn products, is to review."""
        if not self.has_library or self.has_llm or not (indexed := tuple(set(systems) - {NDC})):
            return listing
        known = {each.as_code() for each in listing.candidates}
        more = [
            with_status(each, Status.REVIEW, each.reason)
            for each in self._ranked(indexed).candidates
            if each.included and each.as_code() not in known
        ]
        return replace(listing, candidates=(*listing.candidates, *more))

    def _without_guesses(self, ranked: Listing) -> Listing:
        """Drugs that are spelled alike are unrelated, as are procedures that share only "placement"."""
        telling = set(read_procedure_idea(self.request.title).words)
        guessed = (RXNORM, ICD10PCS) if telling and telling <= set(ranked.reading.no_effect) else (RXNORM,)

        def is_guess(each: Candidate) -> bool:
            return each.included and each.system in guessed and "cited" not in each.sources

        if self.has_library or self.has_llm or not any(map(is_guess, ranked.candidates)):
            return ranked
        candidates = [
            with_status(each, Status.REVIEW, each.reason) if is_guess(each) else each
            for each in ranked.candidates
        ]
        notice = "No drug, class or procedure was recognised, so those with similar names are only to review."
        return replace(ranked.recounted(candidates), notices=(*ranked.notices, notice))

    def _notices(self, listing: Listing) -> Iterator[str]:
        used = dict.fromkeys(each.system for each in listing.candidates if each.included)
        today = datetime.date.today()
        day = min(today, datetime.date.fromisoformat(self._period.end)) if self._period else today
        for system in used:
            release = self.installed.directory if system == NDC else self.installed.current(system)
            if release and (notice := age_notice(release, day)):
                yield notice
        if self.has_llm and not listing.ranked:
            yield "The vocabulary's own structure settled this list, so the LLM was not asked."
        if not self._period:
            return
        has_icd10 = ICD10CM in used or ICD10PCS in used
        if has_icd10 and self._period.start <= ICD9_END and ICD9CM not in self._systems:
            advice = "Add the system icd9cm." if self.installed.current(ICD9CM) else how_to_install(ICD9CM)
            yield f"Before October 2015, records were coded in ICD-9-CM. {advice}"
        if (
            ICD9CM in used
            and self._period.end >= ICD10_START
            and {ICD10CM, ICD10PCS}.isdisjoint(self._systems)
        ):
            yield "From October 2015, records were coded in ICD-10. Add the system icd10cm or icd10pcs."

    @cached_property
    def _systems(self) -> tuple[str, ...]:
        """Those that are named, or else those for the request's kind of thing and its period."""
        if self.request.systems:
            return self.request.systems
        systems = self._systems_of_kind() if any(map(self.installed.current, BY_KIND)) else (ICD10CM,)
        wants_icd9 = self._period and self._period.start <= ICD9_END and self.installed.current(ICD9CM)
        return (*systems, ICD9CM) if wants_icd9 and systems[0] in (ICD10CM, ICD10PCS) else systems

    def _systems_of_kind(self) -> tuple[str, ...]:
        if "icd10cm" in "".join(filter(str.isalnum, self.request.title.lower())):
            return (ICD10CM,)
        has = self.installed.current
        if len(self._kinds) == 1 and has(system := _SYSTEM_OF_KIND.get(next(iter(self._kinds)), "")):
            return (system,)
        is_procedure = has(ICD10PCS) and self._is_procedure
        if self.vocabulary.uses(self.request.title.lower()):
            # "Kidney transplant" is an operation, and also a state that has diagnosis codes.
            return (ICD10CM, ICD10PCS) if is_procedure else (ICD10CM,)
        if is_procedure:
            return (ICD10PCS,)
        is_drug = has(RXNORM) and Kind.TEST not in self._kinds and self._drugs.is_plainly_drugs
        return (RXNORM,) if is_drug else (ICD10CM,)

    @cached_property
    def _kinds(self) -> set[Kind]:
        return {idea.kind for idea in parse_request(self.request.title, "", self.vocabulary).ideas}

    @cached_property
    def _is_procedure(self) -> bool:
        if may_be_diagnosis(self.request.title):
            return False
        return is_procedure_name(self.request.title) or Kind.PROCEDURE in self._kinds

    @cached_property
    def _drugs(self) -> DrugRequest:
        phrasebook = installed_phrasebook(self.installed.workspace.root, self.installed.drug_releases)
        return read_drug_request(
            self.request.title, self.request.scope, phrasebook, drug_matcher(self.installed.products)
        )

    @cached_property
    def _period(self) -> Period | None:
        return Period.parse(self.request.period) if self.request.period else None
