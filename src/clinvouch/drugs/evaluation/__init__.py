"""Labelled cases, and the figures on them."""
