"""The choices that decide how a draft is made, and how it is evaluated."""

from dataclasses import dataclass
from typing import Literal, get_args

from clinvouch.errors import InputError

PoolName = Literal["default", "rasc", "rasc+"]
SelectorName = Literal["default", "questions", "cross-encoder", "published"]

Protocol = Literal["published", "strict", "first-run"]
Given = Literal["title", "systems", "scope", "all"]
"""What the draft is told: the title alone, with the code systems, with the scope, or with both."""
Split = Literal["train", "val", "test", "all"]

STANDARD_TRIALS: tuple[tuple[Protocol, Given], ...] = (
    ("published", "title"),
    ("published", "all"),
    ("strict", "all"),
    ("first-run", "title"),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Method:
    pool: PoolName = "default"
    """Where candidates come from: our own retrieval, or a published baseline."""

    selector: SelectorName = "default"
    """What chooses among them: the ranker (with an LLM's verdicts if one is named), an LLM that answers
    the draft's questions, the papers' cross-encoder, or their LLM selector, which reads the whole pool."""

    cross_encoder: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The model of the cross-encoder selector: a Hugging Face name or a local folder."""

    recall: float = 0.9
    """The share of the pool's true codes that the included codes and those to review should hold."""

    def __post_init__(self) -> None:
        if not 0 < self.recall < 1:
            raise InputError(f"A recall of {self.recall} cannot be promised. Give a share such as 0.95.")
        for name, choices in (("pool", get_args(PoolName)), ("selector", get_args(SelectorName))):
            if getattr(self, name) not in choices:
                raise InputError(f"Unknown {name} {getattr(self, name)!r}. Choose from {', '.join(choices)}.")

    def check_llm(self, *, named: bool) -> None:
        if self.selector in ("published", "questions") and not named:
            raise InputError(f"The {self.selector} selector is an LLM. Add --llm PROVIDER:MODEL.")
        if self.selector == "cross-encoder" and named:
            raise InputError("The cross-encoder selector uses no LLM. Drop --llm or --selector.")


DEFAULT_METHOD = Method()
