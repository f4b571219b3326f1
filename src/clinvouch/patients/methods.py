"""The names of the ways to predict."""

from collections.abc import Collection
from typing import Literal

LocalMethod = Literal["local", "counts", "vectors"]
LlmMethod = Literal["brief", "ehr-rag", "direct", "rag", "random", "frequent", "react"]
Stage = Literal["ether", "air", "der"]
"""The parts of EHR-RAG."""
Source = Literal["summary", "trajectories", "windows", "recency", "counts", "embeddings"]
"""The parts of the local model's features."""


def default_llm_method(without: Collection[str] = ()) -> LlmMethod:
    """Only EHR-RAG has stages to go without."""
    return "ehr-rag" if without else "brief"


def name_of(method: str, without: Collection[str]) -> str:
    return f"{method} without {', '.join(sorted(set(without)))}" if without else method
