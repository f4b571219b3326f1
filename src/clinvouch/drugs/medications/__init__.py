"""The review of a medication list: reading the note, and comparing it with the labels."""
