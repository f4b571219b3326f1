"""Answering a question: its parts, their circumstances, and what a label says of each."""
