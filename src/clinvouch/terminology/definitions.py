"""The expansion of rules into codes, which is complete or is an error."""

from collections.abc import Callable, Iterable, Sequence

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.expressions import AtlasExpression, AtlasItem, Clause, Compose, Definition, Filter
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import normalize_code, resolve_system, system_label
from clinvouch.workspace import Workspace

FindSet = Callable[[str], Iterable[Code] | None]


def expand(
    definition: Definition,
    *,
    find_set: FindSet = lambda reference: None,
    releases: Sequence[Release] = (),
    workspace: Workspace | None = None,
) -> tuple[Code, ...]:
    """Every member, once. Raises `NotFoundError` naming each release, code or set that is missing.

    `find_set` gives the members of a set that a clause refers to, or None. `releases` are preferred to the
    workspace's. Listed codes need no release, and are kept even when the installed one lacks them.
    """
    terminologies = Terminologies(workspace)
    if isinstance(definition, AtlasExpression):
        return _expand_atlas(definition.items, terminologies)
    return _Expander(terminologies, releases, find_set).expand(definition)


class _Expander:
    def __init__(self, terminologies: Terminologies, releases: Sequence[Release], find_set: FindSet) -> None:
        self._terminologies, self._given, self._find_set = terminologies, releases, find_set
        self._found: dict[tuple[str, str], Release | None] = {}
        self._missing: dict[str, None] = {}

    def expand(self, compose: Compose) -> tuple[Code, ...]:
        active_only = compose.inactive is False
        included = dict.fromkeys(
            code for clause in compose.include for code in self._clause(clause, active_only)
        )
        excluded = {code for clause in compose.exclude for code in self._clause(clause, False)}
        if self._missing:
            raise NotFoundError(
                f"The definition needs {'; '.join(self._missing)}. Install releases with `clinvouch "
                "terminology import PATH`, supply the sets that it refers to, or use its expansion."
            )
        return tuple(code for code in included if code not in excluded)

    def _clause(self, clause: Clause, active_only: bool) -> list[Code]:
        parts = [self._referenced(reference) for reference in clause.value_sets]
        system = resolve_system(clause.system) if clause.system else ""
        version = "" if clause.version == "*" else clause.version
        if not system and (clause.codes or clause.filters or not parts):
            raise InputError("A rule of the definition names no code system. Add its `system`.")
        if clause.codes:
            parts.insert(0, self._listed(system, version, clause.codes))
        if clause.filters or (system and not parts):
            parts.append(self._filtered(system, version, clause.filters))
        others = [set(part) for part in parts[1:]]
        return [
            code
            for code in parts[0]
            if system in ("", code.system)
            and all(code in other for other in others)
            and not (active_only and self._is_inactive(code, version))
        ]

    def _referenced(self, reference: str) -> list[Code]:
        codes = self._find_set(reference)
        if codes is None:
            self._missing[f"the value set {reference}"] = None
        return list(codes or ())

    def _listed(self, system: str, version: str, codes: Sequence[Code]) -> list[Code]:
        listed = [Code(system, normalize_code(system, code.code), code.display) for code in codes]
        release = self._release(system, version)
        if release is None:
            return listed
        rows = release.rows(code.code for code in listed)
        known = iter(release.codes_at([row for row in rows if row is not None]))
        official = (code if row is None else next(known) for code, row in zip(listed, rows, strict=True))
        return [
            Code(system, found.code, code.display or found.display)
            for code, found in zip(listed, official, strict=True)
        ]

    def _filtered(self, system: str, version: str, filters: Sequence[Filter]) -> list[Code]:
        from clinvouch.terminology.filters import UnmetFilterError, matching_rows

        release = self._release(system, version)
        if release is None:
            wanted = f"{system_label(system)} {version}".strip()
            other = self._release(system, "")
            hint = f" (or remove the version from the definition to use {other})" if other else ""
            self._missing[f"{wanted}, which is not installed{hint}"] = None
        elif not release.complete:
            self._missing[f"all of {release}, of which only a part is installed"] = None
        else:
            try:
                return release.codes_at(matching_rows(release, filters))
            except UnmetFilterError as unmet:
                self._missing[str(unmet)] = None
        return []

    def _is_inactive(self, code: Code, version: str) -> bool:
        release = self._release(code.system, version)
        row = release.row(code.code) if release else None
        return release is not None and row is not None and not release.values("active", [row])[0]

    def _release(self, system: str, version: str) -> Release | None:
        if (system, version) not in self._found:
            given = [r for r in self._given if r.system == system and (not version or r.is_named(version))]
            self._found[system, version] = given[-1] if given else self._terminologies.find(system, version)
        return self._found[system, version]


def _expand_atlas(items: Sequence[AtlasItem], terminologies: Terminologies) -> tuple[Code, ...]:
    codes = {item.concept_id: item.code for item in items if item.code}
    unmet = [item for item in items if item.descendants or item.mapped or not item.code]
    if not unmet:
        excluded = {item.concept_id for item in items if item.excluded}
        return tuple(dict.fromkeys(code for concept_id, code in codes.items() if concept_id not in excluded))
    omop = terminologies.omop(f"OMOP concept {unmet[0].concept_id} cannot be expanded")
    omop.require(item.concept_id for item in unmet)
    members = omop.resolve(items)
    codes |= {concept_id: concept.code for concept_id, concept in omop.concepts(members).items()}
    return tuple(sorted({codes[concept_id] for concept_id in members}))
