"""What the terminology's own names and hierarchy say about an idea, whatever the ranker makes of it."""
