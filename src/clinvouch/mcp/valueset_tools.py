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
from clinvouch.valuesets.guidance.interview import Interview
from clinvouch.valuesets.guidance.records import MOST_ANSWERS, Answer, Reply
from clinvouch.valuesets.lookup import CodeMatch
from clinvouch.valuesets.results import Status
from clinvouch.valuesets.review.placement import spelled
from clinvouch.valuesets.review.records import MOST_CODES, Proposal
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


class Answered(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=500)

    question: str = Field(description="A question's id.")
    answer: Reply


@dataclass(frozen=True)
class Asked:
    id: str
    text: str
    codes: int
    examples: list[str]


@dataclass(frozen=True)
class Questions:
    included: int
    expected_errors: float | None
    notices: tuple[str, ...]
    questions: list[Asked]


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
        self._pools: OrderedDict[str, Interview] = OrderedDict()

    def search_codes(self, text: str, systems: Systems = (), limit: Count = 20) -> list[CodeMatch]:
        """Find real codes by code, wording, abbreviation or meaning, best first."""
        return valuesets.search_codes(text, systems=systems, limit=limit, workspace=self._workspace)

    def get_pool(
        self, title: str, scope: str = "", systems: Systems = (), period: str = "", limit: Count = 150
    ) -> PoolPage:
        """Retrieve and rank the candidate codes for a value set, best first.

        `scope` says what to include and exclude. `period`, such as 2013-2025, asks for every code that was
        valid at some time in a study, retired ones too. Each candidate has a probability and a status,
        which you may overrule.
        """
        pool_id = secrets.token_hex(4)
        drafter = valuesets.Drafter.open(workspace=self._workspace)
        self._pools[pool_id] = drafter.interview(valuesets.Request(title, scope, systems, period=period))
        if len(self._pools) > _POOLS_KEPT:
            self._pools.popitem(last=False)
        return self.read_pool(pool_id, 0, limit)

    def read_pool(self, pool_id: str, offset: Annotated[int, Field(ge=0)], limit: Count = 150) -> PoolPage:
        """Read on in a pool, from the `next_offset` of the last page."""
        draft, end = self._pool(pool_id).draft, offset + limit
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

    def answer_questions(
        self, pool_id: str, answers: Annotated[tuple[Answered, ...], Field(max_length=MOST_ANSWERS)] = ()
    ) -> Questions:
        """Get the questions that settle the most of a pool, and answer them, or put them to the user.

        Call it first with no answers. Each call adds its answers to the earlier ones, ranks the pool again
        and gives the next questions. Answer `some` if only a part of a question's codes belongs.
        """
        interview = self._pool(pool_id).after(Answer(each.question, each.answer) for each in answers)
        self._pools[pool_id], draft = interview, interview.draft
        asked = [
            Asked(each.id, each.text, len(each.codes), [f"{c.code} {c.display}" for c in each.examples])
            for each in draft.questions
        ]
        return Questions(len(draft.included), draft.expected_errors, draft.notices, asked)

    def submit_answers(self, pool_id: str) -> Submitted:
        """Save the draft that follows from the answers, with those answers, for a person to review."""
        return self._submit(valuesets.propose_draft(self._pool(pool_id).draft))

    def submit_selection(
        self, pool_id: str, codes: Annotated[list[Choice], Field(min_length=1, max_length=MOST_CODES)]
    ) -> Submitted:
        """Save the codes that belong, for a person to review. Refused if any is outside the pool."""
        proposal = valuesets.propose_selection(
            self._pool(pool_id).draft, {each.as_code(): each.reason for each in codes}
        )
        return self._submit(proposal)

    def _submit(self, proposal: Proposal) -> Submitted:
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

    def _pool(self, pool_id: str) -> Interview:
        if (interview := self._pools.get(pool_id)) is None:
            raise NotFoundError(
                f"No such pool is held; only the last {_POOLS_KEPT} are. Call get_pool again."
            )
        return interview
