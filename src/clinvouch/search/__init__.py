"""Text and vector search, and the local models behind them."""
