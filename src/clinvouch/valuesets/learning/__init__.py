"""Training and evaluating on a library, each of whose sets is drafted as if it were unknown."""
