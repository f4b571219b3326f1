"""The fields of JSON objects: taken from a file of unknown shape, with errors that say where."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from clinvouch.errors import InputError, NotFoundError

Json = Mapping[str, Any]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any input error."""
    try:
        yield
    except (InputError, NotFoundError) as error:
        raise type(error)(f"{place}: {error}") from None


def text(parent: Json, key: str) -> str:
    """Trimmed text, or empty. A whole number will do, as it does for SNOMED CT and RxNorm codes."""
    value = parent.get(key)
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if type(value) is int:
        return str(value)
    raise InputError(f'"{key}" must be text. Put its value in quotation marks.')


def texts(parent: Json, key: str) -> list[str]:
    return [text({key: value}, key) for value in _listed(parent, key)]


def flag(parent: Json, key: str) -> bool:
    value = parent.get(key)
    if value not in (True, False, "true", "false", None):
        raise InputError(f'"{key}" must be true or false. Correct it.')
    return value in (True, "true")


def whole_number(parent: Json, key: str) -> int | None:
    if (value := parent.get(key)) in (None, ""):
        return None
    if not (whole := re.fullmatch(r"(\d{1,18})(\.0)?", str(value).strip())):
        raise InputError(f'"{key}" must be a whole number. Correct it.')
    return int(whole[1])


def child(parent: Json, key: str) -> Json:
    """An object, which is empty if it is missing."""
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise InputError(f'"{key}" must be an object. Correct it.')
    return value or {}


def children(parent: Json, key: str) -> list[Json]:
    values = _listed(parent, key)
    if not all(isinstance(value, dict) for value in values):
        raise InputError(f'"{key}" must be a list of objects. Correct it.')
    return values


def _listed(parent: Json, key: str) -> list[Any]:
    # XML does not tell a list of one from a single value.
    value = parent.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]


def filled(**fields: Any) -> dict[str, Any]:
    """An object without its empty values, which FHIR forbids."""
    return {
        name: value
        for name, value in fields.items()
        if (value.strip() if isinstance(value, str) else value not in (None, []))
    }
