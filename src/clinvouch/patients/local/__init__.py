"""Prediction on this machine with no LLM: features of a history, and calibrated models over them."""
