"""Failures as HTTP responses: an OperationOutcome under /fhir, and `{"detail": ...}` elsewhere."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from clinvouch.errors import ClinvouchError, InputError, NotFoundError, ServiceError, WorkspaceError
from clinvouch.files.json_text import to_json
from clinvouch.files.limits import MIB
from clinvouch.valuesets.review.records import ConflictError
from clinvouch.web.fhir.outcomes import FhirResponse, TooCostlyError, outcome_for

LARGEST_BODY = 16 * MIB
TOO_LARGE = (
    f"The request is past the limit of {LARGEST_BODY // MIB} MiB. Use the command line for large files."
)
UNEXPECTED = "The server failed unexpectedly. Its log has the cause; everything saved before is safe."


class BusyError(ClinvouchError):
    """Too much long work is waiting already."""


_STATUSES = {
    TooCostlyError: 422,
    InputError: 400,
    NotFoundError: 404,
    ConflictError: 409,
    BusyError: 429,
    ServiceError: 502,
    WorkspaceError: 503,
}
_EXPLAINED = {
    404: "Nothing is at this address. /api/openapi.json and /fhir/metadata list what there is.",
    405: "This address takes another method. /api/openapi.json and /fhir/metadata say which.",
    413: TOO_LARGE,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}


def status_of(error: ClinvouchError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def failure(path: str, status: int, message: str) -> Response:
    if path.startswith("/fhir"):
        return FhirResponse(outcome_for(status, message), status, _HEADERS.get(status))
    return Response(to_json({"detail": message}), status, _HEADERS.get(status), "application/json")


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(ClinvouchError)
    async def expected(request: Request, error: ClinvouchError) -> Response:
        return failure(request.url.path, status_of(error), str(error))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return failure(request.url.path, error.status_code, _EXPLAINED.get(error.status_code, error.detail))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return failure(request.url.path, 400, "Send the body with `Content-Type: application/json`.")
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        return failure(request.url.path, 400, f"Correct the request. {'; '.join(problems)}.")

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return failure(request.url.path, 500, UNEXPECTED)
