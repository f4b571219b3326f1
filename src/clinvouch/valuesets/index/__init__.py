"""The index that drafts search: every usable code, and the library as matrices over those codes."""
