"""Every feature through every interface, and the peers, in one run: `python -m benchmarks.speed --help`."""
