"""Members as files spell them, turned into codes."""

import re
from collections.abc import Iterable
from functools import cache

from clinvouch.errors import InputError
from clinvouch.terminology.code_shapes import ruin
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.fields import Json, text
from clinvouch.terminology.formats.system_names import SystemName, stated_name
from clinvouch.terminology.systems import ICD9CM, ICD10, ICD10CM, normalize_code, resolve_system

_PATTERN = re.compile(r"^[A-Z\d].*(x|\*|%)$|^\d+\.[xX]")


class Members:
    """Makes the codes of one read. Sets overlap heavily, so each spelling is resolved and stored once."""

    def __init__(self, default_system: str | None = None) -> None:
        # Whoever names a system on the command line has chosen its edition too.
        name = stated_name(default_system.strip()) if default_system else SystemName()
        self.default_system = name.system or (resolve_system(default_system) if default_system else "")
        self.default_name = SystemName(self.default_system, name.kind)
        self._resolve_system = cache(resolve_system)
        self._seen: dict[tuple[object, object, object], Code] = {}

    def system(self, name: str) -> str:
        if not (name or self.default_system):
            raise InputError("A code has no system. Add it, or name one for the whole file with --system.")
        return self._resolve_system(name) if name else self.default_system

    def code(self, system: str, code: str, display: str = "") -> Code:
        if not code.strip():
            raise InputError("A member has no code. Fill it in, or remove the member.")
        system = self.system(system)
        # Lists pass through spreadsheets on their way into other formats too.
        if "E+" in code and (reason := ruin(code, system)):
            raise InputError(f"{code!r} {reason}. Take the code from its source again.")
        return Code(system, normalize_code(system, code), display)

    def from_json(self, items: Iterable[Json]) -> tuple[Code, ...]:
        """The distinct codes among objects with `system`, `code` and `display`."""
        return distinct(map(self._from_json, items))

    def _from_json(self, item: Json) -> Code:
        spelling = item.get("system"), item.get("code"), item.get("display")
        try:
            return self._seen[spelling]
        except (KeyError, TypeError):  # A list or an object cannot be a key, and `text` says what is wrong.
            code = self.code(text(item, "system"), text(item, "code"), text(item, "display"))
            if code.system in (ICD10CM, ICD10, ICD9CM) and _PATTERN.search(written := text(item, "code")):
                raise InputError(
                    f"{written!r} is a pattern, not a code. Put it in a CSV list, where it is expanded."
                ) from None
            return self._seen.setdefault(spelling, code)


def distinct(codes: Iterable[Code]) -> tuple[Code, ...]:
    """In order, keeping the first display of each."""
    return tuple(dict.fromkeys(codes))
