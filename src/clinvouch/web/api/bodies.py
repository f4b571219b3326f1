"""What requests have in common."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, Field

from clinvouch.terminology.codes import Code

LARGEST_NUMBER = 2**63 - 1
"""That SQLite and MEDS can hold."""

Name = Annotated[str, Field(min_length=1, max_length=500)]
Number = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]


class Body(BaseModel):
    # With a limit set, Pydantic also refuses text that is not valid Unicode.
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_max_length=100_000, use_attribute_docstrings=True
    )


class Coding(Body):
    system: Name
    code: Name
    display: str = Field("", max_length=2_000)

    def as_code(self) -> Code:
        return Code(self.system, self.code, self.display)


async def _reviewer(request: Request) -> str:
    return str(request.state.reviewer)


Reviewer = Annotated[str, Depends(_reviewer)]
"""The name that the guard established."""
