"""Questions to a set's author, and what the answers say about the codes that were not asked about."""
