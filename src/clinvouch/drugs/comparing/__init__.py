"""The one comparison of what is claimed, asked or ordered with what a label says."""
