"""Tools for value sets. Their docstrings are what the assistant reads."""

import getpass
import secrets
from collections import OrderedDict
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from clinvouch import valuesets
from clinvouch.errors import NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.lookup import CodeMatch
from clinvouch.valuesets.results import Draft, Status
from clinvouch.valuesets.review.store import MOST_CODES, spelled
from clinvouch.workspace import Workspace

_POOLS_KEPT = 32

Systems = Annotated[
    tuple[str, ...],
    Field(max_length=50, description="icd10cm, snomed, rxnorm, loinc or a URI. By default, any."),
]
Count = Annotated[int, Field(ge=1, le=500)]


class Coding(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=500)

    system: str
    code: str

    def as_code(self) -> Code:
        return spelled(Code(self.system, self.code))


class Choice(Coding):
    reason: str = Field("", description="A few words for the reviewer on why it belongs.")


@dataclass(frozen=True)
class Offered:
    system: str
    """A short name, which the other tools accept."""
    code: str
    display: str
    probability: float
    status: Status
    standing: str


@dataclass(frozen=True)
class PoolPage:
    pool_id: str
    title: str
    reading: tuple[str, ...]
    """What was understood of the title and scope."""
    notices: tuple[str, ...]
    total: int
    next_offset: int | None
    candidates: list[Offered]


@dataclass(frozen=True)
class Submitted:
    id: str
    included: int
    to_review: int
    next_step: str


class ValueSetTools:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pools: OrderedDict[str, Draft] = OrderedDict()

    def search_codes(self, text: str, systems: Systems = (), limit: Count = 20) -> list[CodeMatch]:
        """Find real codes by code, wording, abbreviation or meaning, best first."""
        return valuesets.search_codes(text, systems=systems, limit=limit, workspace=self._workspace)

    def get_pool(self, title: str, scope: str = "", systems: Systems = (), limit: Count = 150) -> PoolPage:
        """Retrieve and rank the candidate codes for a value set, best first.

        `scope` says what to include and exclude. Each candidate has the ranker's probability and status,
        which you may overrule. The first call in a new workspace builds an index, and can take a minute.
        """
        pool_id = secrets.token_hex(4)
        self._pools[pool_id] = valuesets.draft(title, scope=scope, systems=systems, workspace=self._workspace)
        if len(self._pools) > _POOLS_KEPT:
            self._pools.popitem(last=False)
        return self.read_pool(pool_id, 0, limit)

    def read_pool(self, pool_id: str, offset: Annotated[int, Field(ge=0)], limit: Count = 150) -> PoolPage:
        """Read on in a pool, from the `next_offset` of the last page."""
        draft, end = self._pool(pool_id), offset + limit
        page = [
            Offered(system_label(c.system), c.code, c.display, round(c.probability, 2), c.status, c.standing)
            for c in draft.candidates[offset:end]
        ]
        total = len(draft.candidates)
        return PoolPage(
            pool_id,
            draft.title,
            draft.reading.lines,
            draft.notices,
            total,
            end if end < total else None,
            page,
        )

    def submit_selection(
        self, pool_id: str, codes: Annotated[list[Choice], Field(min_length=1, max_length=MOST_CODES)]
    ) -> Submitted:
        """Save the codes that belong, for a person to review. Refused if any is outside the pool."""
        proposal = valuesets.propose_selection(
            self._pool(pool_id), {each.as_code(): each.reason for each in codes}
        )
        reviews = valuesets.Reviews(self._workspace)
        review = reviews.read(reviews.start(proposal, reviewer=f"Assistant of {getpass.getuser()}"))
        step = "It is not yet a value set. Ask the user to review and publish it in `clinvouch serve`."
        return Submitted(
            review.id, len(review.code_set().codes), sum(row.pending for row in review.rows), step
        )

    def audit(
        self,
        title: str,
        codes: Annotated[list[Coding], Field(min_length=1, max_length=MOST_CODES)],
        scope: str = "",
    ) -> dict[str, Any]:
        """Find the codes that a value set may be missing, and its suspect members."""
        members = tuple(dict.fromkeys(each.as_code() for each in codes))
        code_set = CodeSet(id="", title=title, scope=scope, codes=members)
        # The SDK cannot describe a dataclass that has slots.
        return asdict(valuesets.audit(code_set, workspace=self._workspace))

    def _pool(self, pool_id: str) -> Draft:
        if (draft := self._pools.get(pool_id)) is None:
            raise NotFoundError(
                f"No such pool is held; only the last {_POOLS_KEPT} are. Call get_pool again."
            )
        return draft
