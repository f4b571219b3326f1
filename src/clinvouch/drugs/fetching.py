"""Getting labels and abstracts by a drug's name. Nothing else here goes online, and only the name is sent."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal
from uuid import UUID

from clinvouch.drugs.importing import Imported, import_documents
from clinvouch.errors import InputError, NotFoundError, ServiceError
from clinvouch.files.sources import File
from clinvouch.files.web_service import WebService
from clinvouch.files.xml_text import read_xml
from clinvouch.workspace import Workspace, notify

OPENFDA = "https://api.fda.gov"
DAILYMED = "https://dailymed.nlm.nih.gov/dailymed/services/v2"
PUBMED = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"

_NAME = re.compile(r"[^\W_][\w ,'/().-]{0,99}")
_LONGEST_NAME = 8
_OPENFDA_PAGE = 100
_DAILYMED_PAGES = 10
_DAILYMED_LABELS = 20
_MOST_ABSTRACTS = 200


def fetch(
    names: str | Iterable[str],
    *,
    source: Literal["openfda", "dailymed"] = "openfda",
    abstracts: int = 0,
    workspace: Workspace | None = None,
) -> Imported:
    """Store the newest labels for each name, and up to `abstracts` PubMed abstracts about it."""
    wanted = [name.strip() for name in ([names] if isinstance(names, str) else names)]
    if not wanted or any(not _NAME.fullmatch(name) or len(name.split()) > _LONGEST_NAME for name in wanted):
        raise InputError(
            "Give each drug's brand or generic name, and nothing else: a question is never sent."
        )
    if not 0 <= abstracts <= _MOST_ABSTRACTS:
        raise InputError(f"Ask for 0 to {_MOST_ABSTRACTS} abstracts a drug.")
    return import_documents(_files(wanted, source, abstracts), workspace=workspace)


def _files(names: list[str], source: str, abstracts: int) -> Iterator[File]:
    title, found = {"openfda": "openFDA", "dailymed": "DailyMed"}[source], False
    labels: Callable[[WebService, str], list[File]] = _from_openfda if source == "openfda" else _from_dailymed
    address, key = (OPENFDA, os.environ.get("OPENFDA_API_KEY")) if source == "openfda" else (DAILYMED, None)
    ncbi_key = os.environ.get("NCBI_API_KEY")
    with (
        WebService(title, address, per_second=4, api_key=key) as service,
        WebService("PubMed", PUBMED, per_second=10 if ncbi_key else 3, api_key=ncbi_key) as pubmed,
    ):
        for name in names:
            if not (files := labels(service, name)):
                notify(f"{title} has no label for {name}.")
            files += _from_pubmed(pubmed, name, abstracts) if abstracts else []
            found = found or bool(files)
            yield from files
    if not found:
        raise NotFoundError(
            "Nothing was found. Check the spelling, or try the generic name or the other --source."
        )


def _from_openfda(service: WebService, name: str) -> list[File]:
    # Without the quotation marks, a name of two words finds every drug that has either.
    search = f'openfda.brand_name:"{name}" openfda.generic_name:"{name}"'
    try:
        reply = service.get(
            "drug/label.json", {"search": search, "sort": "effective_time:desc", "limit": _OPENFDA_PAGE}
        )
    except NotFoundError:
        return []
    return [File.from_bytes(f"openFDA {name}.json", reply.content)]


def _from_dailymed(service: WebService, name: str) -> list[File]:
    """One label for each product. A title is "PRODUCT (INGREDIENTS) FORM [PACKAGER]"."""
    products: dict[str, tuple[datetime, str]] = {}
    for page in range(1, _DAILYMED_PAGES + 1):
        listing = service.get("spls.json", {"drug_name": name, "pagesize": 100, "page": page}).json()
        try:
            for row in listing["data"]:
                product = row["title"].partition("[")[0].strip().lower()
                label = (datetime.strptime(row["published_date"], "%b %d, %Y"), str(UUID(row["setid"])))
                products[product] = max(label, products.get(product, label))
            if listing["metadata"]["next_page_url"] in ("null", None):
                break
        except (KeyError, TypeError, ValueError, AttributeError):
            raise ServiceError("DailyMed sent a list that could not be read. Try --source openfda.") from None
    # Short titles first: the drug alone comes before its combinations.
    chosen = [products[title][1] for title in sorted(products, key=len)[:_DAILYMED_LABELS]]
    return [
        File.from_bytes(f"DailyMed {set_id}.xml", service.get(f"spls/{set_id}.xml").content)
        for set_id in chosen
    ]


def _from_pubmed(service: WebService, name: str, count: int) -> list[File]:
    common = {"db": "pubmed", "tool": "clinvouch"} | (
        {"email": email} if (email := os.environ.get("NCBI_EMAIL")) else {}
    )
    query = {"term": f'"{name}"[Title/Abstract] AND hasabstract', "retmax": str(count), "sort": "relevance"}
    found = read_xml(File.from_bytes("PubMed's list", service.get("esearch.fcgi", common | query).content))
    if not (ids := [element.text or "" for element in found.iterfind("IdList/Id")][:count]):
        notify(f"PubMed has no abstract about {name}.")
        return []
    reply = service.get("efetch.fcgi", common | {"id": ",".join(ids), "retmode": "xml"})
    return [File.from_bytes(f"PubMed {name}.xml", reply.content)]
