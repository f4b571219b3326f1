"""How common a word is in English. The table takes a third of a second to load, on first use."""

import math

_EVERYDAY = 2.3
"""The words "urea" and "tabloid" are commoner than this, and "myopathy" is rarer."""


def zipf(word: str) -> float:
    """For a word in lower case, the logarithm of its uses in a billion words: 7.7 for "the", 0 if unseen."""
    from wordfreq import get_frequency_dict

    frequency = get_frequency_dict("en", "large").get(word)
    return math.log10(frequency) + 9 if frequency else 0.0


def is_english(word: str) -> bool:
    """Whether the word has been seen at all. Most medical words have, and few misspellings."""
    return zipf(word) > 0


def is_everyday(word: str) -> bool:
    return zipf(word) >= _EVERYDAY or word.isdigit()
