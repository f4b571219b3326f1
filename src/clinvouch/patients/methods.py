"""The names of the ways to predict."""

from typing import Literal

LocalMethod = Literal["local", "counts", "vectors"]
LlmMethod = Literal["ehr-rag", "direct", "rag", "random", "frequent", "react"]
Stage = Literal["ether", "air", "der"]
"""The parts of EHR-RAG."""
Source = Literal["summary", "trajectories", "recency", "embeddings"]
"""The parts of the local model's features."""
