"""Checking a text: its claims, the exact checks, the scores, and the bound on error."""
