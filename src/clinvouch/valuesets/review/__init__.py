"""Reviewing value sets: stored proposals, an append-only history of decisions, and signed versions."""
