"""The addresses under /fhir."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from clinvouch.errors import NotFoundError
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.valuesets.review.store import Reviews
from clinvouch.web.fhir import capabilities, concepts, expansion, searching, validation
from clinvouch.web.fhir.arguments import Arguments
from clinvouch.web.fhir.context import Context
from clinvouch.web.fhir.holdings import Holdings
from clinvouch.web.fhir.outcomes import FhirResponse

_OPERATIONS: dict[str, Callable[..., Resource]] = {
    "/ValueSet/$expand": expansion.expand,
    "/ValueSet/{set_id}/$expand": expansion.expand,
    "/ValueSet/$validate-code": validation.validate_in_set,
    "/ValueSet/{set_id}/$validate-code": validation.validate_in_set,
    "/CodeSystem/$validate-code": validation.validate_in_system,
    "/CodeSystem/$lookup": concepts.lookup,
    "/CodeSystem/$subsumes": concepts.subsumes,
}


async def _body(request: Request) -> bytes:
    return await request.body()


async def _only_json(request: Request) -> None:
    wanted = request.query_params.get("_format") or request.headers.get("accept", "")
    if "xml" in wanted and "json" not in wanted and "*/*" not in wanted:
        raise HTTPException(406, f"This service speaks JSON only. Ask for {FhirResponse.media_type}.")


def router(reviews: Reviews) -> APIRouter:
    routes, holdings = APIRouter(dependencies=[Depends(_only_json)]), Holdings(reviews)

    def endpoint(operation: Callable[..., Resource]) -> Callable[..., Response]:
        def operate(request: Request, body: Annotated[bytes, Depends(_body)]) -> Response:
            arguments = Arguments(request.query_params.multi_items(), body)
            context = Context(holdings, arguments, request.headers.get("accept-language", ""))
            return FhirResponse(operation(context, **request.path_params))

        return operate

    for path, operation in _OPERATIONS.items():
        routes.add_api_route(path, endpoint(operation), methods=["GET", "POST"])

    @routes.get("/metadata")
    def metadata(request: Request, mode: str = "full") -> Response:
        base = f"{request.base_url}fhir"
        if mode == "terminology":
            return FhirResponse(capabilities.terminology_capabilities(base, reviews.workspace))
        return FhirResponse(capabilities.capability_statement(base))

    @routes.get("/ValueSet")
    def search(request: Request) -> Response:
        return FhirResponse(
            searching.search(holdings, Arguments(request.query_params.multi_items()), request.url)
        )

    @routes.get("/ValueSet/{set_id}")
    @routes.get("/ValueSet/{set_id}/_history/{version}")
    def read(set_id: str, version: str = "") -> Response:
        if found := holdings.find(set_id, version):
            return FhirResponse(found.resource)
        raise NotFoundError(
            f"No such version of {set_id!r} is published or in the library. See /fhir/ValueSet."
        )

    return routes
