"""Retrieval and the learned ranker: from a request to a pool of codes with probabilities."""
