"""Clinical English, read once into typed values. Every offset is into the text as it was given."""
