"""An operation's arguments, from its query string and its Parameters resource alike."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import orjson

from clinvouch.errors import InputError
from clinvouch.terminology.formats import fields
from clinvouch.terminology.formats.fields import Json


class Arguments:
    def __init__(self, query: Iterable[tuple[str, str]], body: bytes = b"") -> None:
        self._all: dict[str, list[Any]] = defaultdict(list)
        for name, value in (*query, *_posted(body)):
            self._all[name].append(value)

    def __contains__(self, name: str) -> bool:
        return bool(self._all.get(name))

    def names(self) -> list[str]:
        return list(self._all)

    def text(self, name: str) -> str:
        return fields.text(self._one(name), name)

    def flag(self, name: str) -> bool:
        return fields.flag(self._one(name), name)

    def number(self, name: str) -> int | None:
        return fields.whole_number(self._one(name), name)

    def object(self, name: str) -> Json:
        return fields.child(self._one(name), name)

    def coding(self, name: str) -> Json:
        """A query string writes one as `system|code`."""
        if isinstance(token := self._one(name)[name], str):
            system, _, code = token.rpartition("|")
            return {"system": system, "code": code}
        return self.object(name)

    def texts(self, name: str) -> list[str]:
        return fields.texts(self._all, name)

    def objects(self, name: str) -> list[Json]:
        return fields.children(self._all, name)

    def _one(self, name: str) -> Json:
        first, *others = self._all.get(name) or [None]
        if any(other != first for other in others):
            raise InputError(f'"{name}" is given twice, with different values. Keep one.')
        return {name: first}


def _posted(body: bytes) -> Iterable[tuple[str, Any]]:
    try:
        resource = orjson.loads(body) if body else {"resourceType": "Parameters"}
        # Parts of it are written back, and orjson reads deeper than it writes.
        orjson.dumps(resource)
    except orjson.JSONEncodeError:
        raise InputError("The body is nested more than 255 deep. Flatten it.") from None
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"The body is not valid JSON ({error}). Send a Parameters resource as JSON."
        ) from None
    if not isinstance(resource, dict) or resource.get("resourceType") != "Parameters":
        raise InputError(
            "The body must be a Parameters resource. Put a ValueSet in its `valueSet` parameter."
        )
    for item in fields.children(resource, "parameter"):
        values = (value for key, value in item.items() if key.startswith("value") or key == "resource")
        yield fields.text(item, "name"), next(values, None)
