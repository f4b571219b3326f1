"""`$validate-code`, for a value set and for a code system."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import Concept
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import Json, children, text
from clinvouch.terminology.release import Release
from clinvouch.web.fhir import concepts
from clinvouch.web.fhir.context import Context, is_absolute, system_uri
from clinvouch.web.fhir.holdings import Members
from clinvouch.web.fhir.outcomes import Issue, Severity, TooCostlyError, outcome, parameter, parameters

MOST_CODINGS = 100


@dataclass
class _Check:
    """One coding of the request, and what is found out about it."""

    code: str
    system: str
    version: str
    display: str
    path: str
    """Where it is in the request: empty for the bare parameters."""
    release: Release | None = None
    concept: Concept | None = None
    member: Code | None = None
    proper_display: str = ""
    unknown_system: bool = False
    issues: list[Issue] = field(default_factory=list)

    @classmethod
    def of(cls, coding: Json, path: str) -> "_Check":
        code, system, version, display = (
            text(coding, key) for key in ("code", "system", "version", "display")
        )
        return cls(code, system, version, display, path)

    def __str__(self) -> str:
        return f"{self.system}#{self.code}"

    def note(self, severity: Severity, kind: str, message: str, part: str = "") -> None:
        self.issues.append(
            Issue(severity, kind, message, ".".join(filter(None, [self.path, part])) or "code")
        )


def validate_in_set(context: Context, set_id: str | None = None) -> Resource:
    subject, checks = context.subject(set_id), _checks(context)
    try:
        members = context.members(subject)
    except NotFoundError as missing:
        return _answer(context, [], None, [Issue("error", "not-found", str(missing))])
    name, among_several = members.canonical or "that was sent", "codeableConcept" in context.arguments
    for check in checks:
        _check_in_set(context, members, check)
        if check.member is None:
            message = f"The code {check} is not in the value set {name}."
            if among_several:
                check.note("information", "this-code-not-in-vs", message, "code")
            else:
                check.note("error", "not-in-vs", message, "code")
    found = next((check for check in checks if check.member), None)
    if among_several and found is None:
        return _answer(
            context, checks, None, [Issue("error", "not-in-vs", f"No coding is in the value set {name}.")]
        )
    return _answer(context, checks, found or checks[0])


def validate_in_system(context: Context) -> Resource:
    arguments, checks = context.arguments, _checks(context)
    system = arguments.text("url") or checks[0].system
    release = context.required_release(system, arguments.text("version") or checks[0].version)
    own = [check for check in checks if system_uri(check.system) in ("", release.system)]
    for check in own:
        check.system, check.release, check.concept = release.system, release, release.lookup(check.code)
        _check_concept(context, check, {})
    if not own:
        return _answer(
            context, [], None, [Issue("error", "invalid-code", f"No coding is of the system {system}.")]
        )
    return _answer(context, own, next((check for check in own if check.concept), own[0]))


def _checks(context: Context) -> list[_Check]:
    arguments = context.arguments
    if sum(name in arguments for name in ("code", "coding", "codeableConcept")) != 1:
        raise InputError("Give exactly one of `code` (with `system`), `coding` and `codeableConcept`.")
    if "code" in arguments:
        coding = {key: arguments.text(key) for key in ("code", "system", "display")}
        return [_Check.of(coding | {"version": arguments.text("systemVersion")}, "")]
    if "coding" in arguments:
        return [_Check.of(arguments.coding("coding"), "Coding")]
    codings = children(arguments.object("codeableConcept"), "coding")
    if len(codings) > MOST_CODINGS:
        raise TooCostlyError(f"The codeableConcept has more than {MOST_CODINGS} codings. Send fewer.")
    return [_Check.of(coding, f"CodeableConcept.coding[{n}]") for n, coding in enumerate(codings or [{}])]


def _check_in_set(context: Context, members: Members, check: _Check) -> None:
    if not check.system and not _infer_system(context, members, check):
        return
    system, pinned = system_uri(check.system), members.versions.get(system_uri(check.system))
    check.release = (
        context.release(system, check.version) if check.version else context.release_for(members, system)
    )
    check.concept = check.release.lookup(check.code) if check.release else None
    check.member = members.codes.get(Code(system, check.concept.code if check.concept else check.code))
    if pinned and check.version and check.version != pinned:
        check.member = None
        check.note(
            "error",
            "invalid-data",
            f"The set uses version {pinned} of {system}, not {check.version}.",
            "version",
        )
    if check.member and check.concept and not check.concept.active and context.arguments.flag("activeOnly"):
        check.member = None
    if context.arguments.flag("valueset-membership-only"):
        return
    if check.release is None:
        _check_unknown_system(context, check)
    else:
        _check_concept(context, check, members.resource)
    if (
        check.concept
        and not check.concept.active
        and check.member is None
        and _bars_inactive(context, members)
    ):
        check.note(
            "error", "code-rule", f"The code {check.code!r} is inactive, and only active codes count.", "code"
        )


def _infer_system(context: Context, members: Members, check: _Check) -> bool:
    if check.path and not context.arguments.flag("inferSystem"):
        check.note("warning", "invalid-data", "The coding has no system, so its code means nothing. Add one.")
        return False
    systems = [system for system in members.versions if Code(system, check.code) in members.codes]
    if len(systems) == 1:
        check.system = systems[0]
    else:
        have = f"{len(systems)} of the set's systems ({', '.join(members.versions)}) have"
        check.note(
            "error", "cannot-infer", f"{have} {check.code!r} among its members. Name the system.", "code"
        )
    return len(systems) == 1


def _check_unknown_system(context: Context, check: _Check) -> None:
    if not is_absolute(check.system):
        check.note("error", "invalid-data", f"The system {check.system!r} must be a whole URI.", "system")
    elif context.find_set(check.system):
        check.note("error", "invalid-data", f"{check.system} is a value set. Name a code system.", "system")
        return
    # Library sets use systems that a site has not installed. Their membership is known all the same.
    check.unknown_system = check.member is None
    named = f"{check.system} {check.version}".strip()
    message = f"The code system {named} is not installed, so only membership of the set was checked."
    check.note("warning" if check.member else "error", "not-found", message, "system")
    check.proper_display = check.member.display if check.member else ""


def _check_concept(context: Context, check: _Check, value_set: Json) -> None:
    release, concept = check.release, check.concept
    if release is None or concept is None or concept.is_heading:
        # A signed set keeps a member that a later release has dropped.
        message = f"{check.system} has no code {check.code!r} in the installed version."
        check.note("warning" if check.member else "error", "invalid-code", message, "code")
        check.concept, check.proper_display = None, check.member.display if check.member else ""
        return
    if concept.code != check.code:
        severity: Severity = "error" if release.case_sensitive else "information"
        check.note(
            severity, "code-rule", f"The code {check.code!r} is properly written {concept.code!r}.", "code"
        )
    if not concept.active:
        check.note(
            "warning", "code-comment", f"The code {concept.code!r} is inactive. Check that it is meant."
        )
    _check_display(context, check, concept, release, context.languages(value_set))


def _check_display(
    context: Context, check: _Check, concept: Concept, release: Release, languages: list[str]
) -> None:
    def is_among(names: Sequence[str]) -> bool:
        return check.display.casefold() in map(str.casefold, names)

    check.proper_display = concepts.display_in(languages, concept, release)
    names = concepts.displays_in(languages, concept, release)
    own = [check.member.display] if check.member and check.member.display != concept.display else []
    if not check.display or is_among([*names, *own]):
        return
    if not names and is_among(concepts.displays_in([], concept, release)):
        message = f"{check} has no display in {', '.join(languages)}. This one is right in another language."
        check.note("information", "invalid-display", message, "display")
    else:
        severity: Severity = "warning" if context.arguments.flag("lenient-display-validation") else "error"
        message = f"{check.display!r} is not a display of {check}. Use {check.proper_display!r}."
        check.note(severity, "invalid-display", message, "display")


def _bars_inactive(context: Context, members: Members) -> bool:
    return (
        context.arguments.flag("activeOnly") or members.resource.get("compose", {}).get("inactive") is False
    )


def _answer(
    context: Context, checks: list[_Check], chosen: _Check | None, general: Sequence[Issue] = ()
) -> Resource:
    issues = [*general, *(issue for check in checks for issue in check.issues)]
    # That a code's letters are in another case is not worth a message.
    told = (issue for issue in issues if (issue.severity, issue.kind) != ("information", "code-rule"))
    return parameters(
        parameter("result", "boolean", all(issue.severity != "error" for issue in issues)),
        parameter("message", "string", " ".join(issue.text for issue in told)),
        _facts(chosen) if chosen else [],
        parameter("codeableConcept", "CodeableConcept", context.arguments.object("codeableConcept") or None),
        *(
            parameter("x-unknown-system", "canonical", check.system)
            for check in checks
            if check.unknown_system
        ),
        parameter("issues", "resource", outcome(issues) if issues else None),
    )


def _facts(check: _Check) -> list[Resource]:
    facts = [
        *parameter("code", "code", check.code),
        *parameter("system", "uri", check.system),
        *parameter("version", "string", check.release.version if check.release else ""),
        *parameter("display", "string", check.proper_display),
    ]
    if (concept := check.concept) and concept.code != check.code:
        facts += parameter("normalized-code", "code", concept.code)
    if concept and not concept.active:
        facts += [
            *parameter("inactive", "boolean", True),
            *parameter("status", "code", concepts.status_of(concept)),
        ]
    return facts
