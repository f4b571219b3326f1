"""One module for each layout in which terminologies are published."""
