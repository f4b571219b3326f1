"""How much evidence is retrieved and shown. The defaults are those of EHR-RAG (arXiv 2601.21340)."""

from dataclasses import dataclass, fields

from clinvouch.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    indicator_candidates: int = 30
    """Indicators nearest the task's query, from which the final ones are chosen."""
    indicators: int = 10
    """Indicators shown."""
    values: int = 5
    """Latest values shown of each indicator."""
    chunk_size: int = 100
    """Events in a chunk."""
    overlap: int = 5
    """Events that a chunk shares with the one before."""
    chunk_candidates: int = 100
    """Nearest chunks, which are then rescored by time."""
    chunks: int = 5
    """Chunks kept in each round of retrieval."""
    rounds: int = 3
    """Most rounds of retrieval from one starting query."""
    baseline_events: int = 1000
    """Events shown by the direct, rag, random and frequent baselines."""
    brief_indicators: int = 30
    """Indicators shown by the brief method, one line each."""
    brief_events: int = 100
    """Other events shown by the brief method, no two of one kind."""
    similarity_weight: float = 0.75
    """The share of a chunk's score that is similarity. The rest is time."""
    recent_days: float = 180
    """How fast the weight of a chunk falls with its distance from the prediction."""
    early_days: float = 3650
    """How fast it falls with its distance from the start of the record."""
    embed_chunks: bool = False
    """Embed the text of each chunk, as published. Slow, and it needs an embedder that reads long texts."""

    def __post_init__(self) -> None:
        for name in {field.name for field in fields(self)} - {"overlap", "similarity_weight", "embed_chunks"}:
            if not getattr(self, name) > 0:
                raise InputError(f"The setting {name} must be more than 0.")
        if not 0 <= self.overlap < self.chunk_size:
            raise InputError(f"The overlap ({self.overlap}) must be from 0 to less than the chunk size.")
        if not 0 <= self.similarity_weight <= 1:
            raise InputError("The setting similarity_weight must be from 0 to 1.")


PUBLISHED = Budget()
