"""Scores, their intervals, and risk control."""
