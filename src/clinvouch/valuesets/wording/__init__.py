"""From the words of a title and scope to what retrieval searches for."""
