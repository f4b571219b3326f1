"""Codes, releases, hierarchies and code sets."""
