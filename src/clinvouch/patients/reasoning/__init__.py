"""Prediction by a language model: EHR-RAG (arXiv 2601.21340) and its five baselines."""
