"""Value sets."""
