"""Each format of evidence, read into a `Document`."""
