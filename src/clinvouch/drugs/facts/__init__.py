"""A label as typed facts: its doses and its restrictions, each with its passage and its conditions."""
