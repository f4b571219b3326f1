"""Making labels. This is the only code that may look past a prediction time."""
