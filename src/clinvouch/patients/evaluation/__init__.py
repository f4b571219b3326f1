"""Scoring predictions, running experiments, and reporting both."""
