"""FHIR's ways of answering: resources, Parameters, and issues in an OperationOutcome."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import Response

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import filled

Severity = Literal["error", "warning", "information"]

_TX_ISSUE_TYPES = "http://hl7.org/fhir/tools/CodeSystem/tx-issue-type"
_ISSUE_CODES = {
    "not-in-vs": "code-invalid",
    "this-code-not-in-vs": "code-invalid",
    "invalid-code": "code-invalid",
    "invalid-display": "invalid",
    "invalid-data": "invalid",
    "not-found": "not-found",
    "cannot-infer": "not-found",
    "code-rule": "business-rule",
    "code-comment": "business-rule",
}
"""FHIR's own issue code for each of the finer types that HL7's validator reads."""
_BY_STATUS = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    405: "not-supported",
    406: "not-supported",
    413: "too-long",
    422: "too-costly",
}


class TooCostlyError(InputError):
    """The answer would be past a stated limit."""


class FhirResponse(Response):
    media_type = "application/fhir+json"

    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


@dataclass(frozen=True, slots=True)
class Issue:
    severity: Severity
    kind: str
    text: str
    place: str = ""
    """The part of the request that it is about."""


def outcome(issues: Iterable[Issue]) -> Resource:
    return {"resourceType": "OperationOutcome", "issue": list(map(_issue, issues))}


def outcome_for(status: int, message: str) -> Resource:
    return outcome(
        [Issue("error", "not-found" if status == 404 else _BY_STATUS.get(status, "exception"), message)]
    )


def parameter(name: str, kind: str, value: object) -> list[Resource]:
    """One parameter of a FHIR type such as `string` or `Coding`, or none if the value is empty."""
    key = kind if kind in ("part", "resource") else f"value{kind[0].upper()}{kind[1:]}"
    return [] if value in (None, "", []) else [{"name": name, key: value}]


def parameters(*groups: list[Resource]) -> Resource:
    return {"resourceType": "Parameters", "parameter": [item for group in groups for item in group]}


def _issue(issue: Issue) -> Resource:
    coding = [{"system": _TX_ISSUE_TYPES, "code": issue.kind}] if issue.kind in _ISSUE_CODES else []
    places = [issue.place] if issue.place else []
    return filled(
        severity=issue.severity,
        code=_ISSUE_CODES.get(issue.kind, issue.kind),
        details=filled(coding=coding, text=issue.text),
        location=places,
        expression=places,
    )
