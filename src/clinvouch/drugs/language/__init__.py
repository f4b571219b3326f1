"""The wording of labels: terms and their lay forms, quantities, drug names and cues."""
