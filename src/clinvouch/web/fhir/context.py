"""What one request can refer to: the resources that it brings, and then the workspace's."""

import re
from dataclasses import replace
from functools import lru_cache

import orjson

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.definitions import expand
from clinvouch.terminology.expressions import Clause
from clinvouch.terminology.formats.fhir_compose import read_compose
from clinvouch.terminology.formats.fields import Json, child, children, text
from clinvouch.terminology.importers.code_system import release_from_code_system
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import resolve_system, system_label
from clinvouch.valuesets.review.placement import spelled
from clinvouch.web.fhir.arguments import Arguments
from clinvouch.web.fhir.holdings import Holdings, Members
from clinvouch.web.fhir.outcomes import TooCostlyError

MOST_RESOURCES = 100
MOST_RULES = 2_000
DEEPEST_REFERENCE = 16

# Ignoring one of these would answer another question than the client asked.
_UNSUPPORTED = ("context", "date", "exclude-system", "useSupplement")


class Context:
    def __init__(self, holdings: Holdings, arguments: Arguments, accept_language: str = "") -> None:
        self.arguments, self._holdings, self._accept_language = arguments, holdings, accept_language
        if unsupported := [name for name in _UNSUPPORTED if name in arguments]:
            raise InputError(
                f"`{unsupported[0]}` is not supported. Leave it out; name a version of the set or release."
            )
        self._sent = arguments.objects("tx-resource")
        if len(self._sent) > MOST_RESOURCES:
            raise TooCostlyError(
                f"A request may bring {MOST_RESOURCES} resources. Send only those that it needs."
            )
        self._releases: dict[tuple[str, str], Release | None] = {}
        self._expanded: dict[bytes, Members] = {}
        self._rules = 0

    def release(self, system: str, version: str = "") -> Release | None:
        if (system, version) not in self._releases:
            self._releases[system, version] = self._find_release(system, version)
        return self._releases[system, version]

    def required_release(self, system: str, version: str = "") -> Release:
        if not system:
            raise InputError("Name the code system, in `system`.")
        if found := self.release(system_uri(system), version):
            return found
        wanted = f"{system_label(system)} {version}".strip()
        raise NotFoundError(
            f"The code system {wanted} is not installed. Add it with `clinvouch terminology import PATH`."
        )

    def release_for(self, members: Members, system: str) -> Release | None:
        return self.release(system, members.versions.get(system) or self._version_for(system, ""))

    def subject(self, set_id: str | None) -> Json | Members:
        """The set that the operation is about, perhaps still to be expanded."""
        if sent := self.arguments.object("valueSet"):
            return sent
        if not (reference := set_id or self.arguments.text("url")):
            raise InputError("Name the value set in `url`, or send it in `valueSet`.")
        version = self.arguments.text("valueSetVersion")
        if found := self.find_set(f"{reference}|{version}" if version else reference):
            return found
        raise NotFoundError(
            f"The value set {reference}{f' version {version}' * bool(version)} is neither published nor "
            "in the library. /fhir/ValueSet lists those that are."
        )

    def find_set(self, canonical: str) -> Json | Members | None:
        url, _, version = canonical.partition("|")
        return (
            self._find_sent("ValueSet", url, version) or _implicit(url) or self._holdings.find(url, version)
        )

    def members(self, value_set: Json | Members, within: tuple[Json, ...] = ()) -> Members:
        """`within` holds the sets whose definitions led here."""
        if isinstance(value_set, Members):
            return value_set
        if any(value_set is outer for outer in within) or len(within) > DEEPEST_REFERENCE:
            raise InputError(
                f"The sets refer to each other in a circle, or over {DEEPEST_REFERENCE} deep. Correct them."
            )
        if (key := orjson.dumps(value_set)) not in self._expanded:
            self._expanded[key] = self._expand((*within, value_set))
        return self._expanded[key]

    def languages(self, value_set: Json) -> list[str]:
        """The languages wanted for displays, in order. Empty means any."""
        settings = (
            children(each, "extension") for each in children(child(value_set, "compose"), "extension")
        )
        pairs = ({text(part, "url"): text(part, "valueCode") for part in setting} for setting in settings)
        own = next((pair.get("value", "") for pair in pairs if pair.get("name") == "displayLanguage"), "")
        wanted = (
            self.arguments.text("displayLanguage")
            or self._accept_language
            or own
            or text(value_set, "language")
        )
        return [
            tag
            for item in wanted.split(",")
            if (tag := item.partition(";")[0].strip().lower()) not in ("", "*")
        ]

    def _expand(self, chain: tuple[Json, ...]) -> Members:
        compose = read_compose(child(chain[-1], "compose"))
        compose = replace(
            compose,
            include=tuple(map(self._pinned, compose.include)),
            exclude=tuple(map(self._pinned, compose.exclude)),
        )
        clauses = (*compose.include, *compose.exclude)
        self._rules += sum(1 + len(clause.filters) + len(clause.value_sets) for clause in clauses)
        if self._rules > MOST_RULES:
            raise TooCostlyError(
                f"The definition has more than {MOST_RULES:,} rules. List its codes instead."
            )
        versions: dict[str, str] = {}
        uses: list[str] = []

        def find_set(reference: str) -> dict[Code, Code] | None:
            contained = (each for outer in reversed(chain) for each in children(outer, "contained"))
            local = next((each for each in contained if f"#{text(each, 'id')}" == reference), None)
            if (found := local or self.find_set(reference)) is None:
                return None
            part = self.members(found, chain)
            versions.update(part.versions)
            uses.extend(part.uses if local else (part.canonical, *part.uses))
            return part.codes

        releases = [
            r for clause in clauses if clause.system and (r := self.release(clause.system, clause.version))
        ]
        codes = expand(compose, find_set=find_set, releases=releases, workspace=self._holdings.workspace)
        versions |= {clause.system: clause.version for clause in reversed(clauses) if clause.system}
        unreal = {code for clause in compose.include for code in self._unreal(clause)}
        members = {code: code for code in codes if code not in unreal}
        return Members(
            resource=dict(chain[-1]), codes=members, versions=versions, uses=tuple(dict.fromkeys(uses))
        )

    def _unreal(self, clause: Clause) -> list[Code]:
        """Listed codes that their system does not have, which FHIR leaves out of an expansion."""
        release = self.release(clause.system, clause.version) if clause.codes else None
        if release is None or not release.complete:
            return []
        rows = release.rows(code.code for code in clause.codes)
        return [spelled(code) for code, row in zip(clause.codes, rows, strict=True) if row is None]

    def _pinned(self, clause: Clause) -> Clause:
        system = system_uri(clause.system)
        return replace(clause, system=system, version=self._version_for(system, clause.version))

    def _version_for(self, system: str, stated: str) -> str:
        def asked(name: str) -> str:
            pairs = (canonical.partition("|") for canonical in self.arguments.texts(name))
            return next((version for uri, _, version in pairs if system_uri(uri) == system), "")

        stated, required = stated.strip("*"), asked("check-system-version")
        if stated and required and stated != required:
            raise InputError(
                f"The set uses {system} {stated}, and `check-system-version` requires {required}."
            )
        return asked("force-system-version") or stated or required or asked("system-version")

    def _find_release(self, system: str, version: str) -> Release | None:
        if sent := self._find_sent("CodeSystem", system, version):
            return _release_of(orjson.dumps(sent))
        return Terminologies(self._holdings.workspace).find(system, version) if is_absolute(system) else None

    def _find_sent(self, kind: str, url: str, version: str) -> Json | None:
        alike = (each for each in reversed(self._sent) if each.get("resourceType") == kind)
        return next(
            (each for each in alike if each.get("url") == url and version in ("", each.get("version"))), None
        )


def system_uri(name: str) -> str:
    """Another URI or OID of a familiar system gives its usual URI. Any other text stays as it is."""
    try:
        return resolve_system(name)
    except InputError:
        return name


def is_absolute(system: str) -> bool:
    return bool(re.fullmatch(r"[a-zA-Z][a-zA-Z0-9+.-]*:\S+", system))


def _implicit(url: str) -> Json | None:
    """`SYSTEM?fhir_vs` is all of a system, and `SYSTEM?fhir_vs=isa/CODE` is a code with those below it."""
    if not (found := re.fullmatch(r"([^?]+)\?fhir_vs(?:=isa/(.+))?", url)):
        return None
    filters = [{"property": "concept", "op": "is-a", "value": found[2]}] if found[2] else []
    compose = {"include": [{"system": found[1], "filter": filters}]}
    return {"resourceType": "ValueSet", "url": url, "status": "active", "compose": compose}


@lru_cache(maxsize=16)
def _release_of(code_system: bytes) -> Release:
    """A validator sends the same CodeSystem with each of its requests."""
    return release_from_code_system(orjson.loads(code_system))
