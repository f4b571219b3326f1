"""The releases that a drafter's rules work from."""

from dataclasses import dataclass

from clinvouch.terminology.drug_products import Products, directory_products, hcpcs_products, rxnorm_products
from clinvouch.terminology.periods import CodeHistory, code_history
from clinvouch.terminology.release import NDC_DIRECTORY, Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import HCPCS, NDC, RXNORM
from clinvouch.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Installed:
    workspace: Workspace
    releases: tuple[Release, ...]
    """With the supplements, and the current one of each system last."""

    @classmethod
    def open(cls, workspace: Workspace) -> "Installed":
        return cls(workspace, tuple(Terminologies(workspace).installed()))

    def current(self, system: str) -> Release | None:
        return next((release for release in reversed(self.releases) if release.system == system), None)

    @property
    def directory(self) -> Release | None:
        return next(
            (release for release in reversed(self.releases) if release.edition == NDC_DIRECTORY), None
        )

    @property
    def drug_releases(self) -> tuple[Release, ...]:
        return tuple(filter(None, [self.current(RXNORM), self.directory]))

    @property
    def products(self) -> Products:
        """Those of RxNorm, else of the NDC Directory, else of HCPCS. One of the three must be installed."""
        if rxnorm := self.current(RXNORM):
            return rxnorm_products(rxnorm)
        if self.directory:
            return directory_products(self.directory, None)
        return hcpcs_products(next(each for each in reversed(self.releases) if each.system == HCPCS), None)

    def history(self, system: str) -> CodeHistory:
        return code_history(tuple(release for release in self.releases if release.system == system))

    def has_rules_for(self, system: str) -> bool:
        """NDCs are never indexed: they are reached from RxNorm or the NDC Directory."""
        if system != NDC:
            return self.current(system) is not None
        rxnorm = self.current(RXNORM)
        return bool(self.directory or (rxnorm and len(rxnorm.property_values("NDC"))))
