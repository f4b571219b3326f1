"""An LLM judges the pool. It answers with line numbers and search words, so it cannot add a code."""
