"""Results as JSON."""

from pathlib import PurePath

import orjson


def to_json(value: object) -> str:
    """One line of JSON. Dataclasses become objects, NumPy values numbers, and NaN null."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(value, default=_plain, option=options).decode()


def _plain(value: object) -> object:
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(type(value).__name__)
