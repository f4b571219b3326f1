"""Drafts that follow a vocabulary's own structure: drug relations, procedure axes, mappings and years."""
