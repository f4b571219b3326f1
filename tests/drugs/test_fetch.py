from functools import partial

import httpx2
import pytest

from clinvouch import drugs
from clinvouch.drugs import fetching
from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.web_service import WebService
from tests.drugs.labels import DOLMEX, SPL

ARTICLE = """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID><Article>
<Journal><PubDate><Year>2020</Year></PubDate></Journal><ArticleTitle>A trial</ArticleTitle><Abstract>
<AbstractText Label="RESULTS"><i>Tarnuxen</i> reduced the frequency of migraine.</AbstractText>
</Abstract></Article></MedlineCitation></PubmedArticle></PubmedArticleSet>"""


@pytest.fixture
def services(monkeypatch):
    """Maps the end of a path to a function of the query; `sent` holds each address asked for."""
    routes = {"sent": []}

    def handle(request):
        routes["sent"].append(request.url)
        reply = routes.get(request.url.path.rpartition("/")[2])
        return httpx2.Response(200, **reply(request.url.params)) if reply else httpx2.Response(404)

    monkeypatch.setattr(
        fetching,
        "WebService",
        partial(WebService, transport=httpx2.MockTransport(handle), sleep=lambda _: None),
    )
    return routes


def test_openfda_gets_the_quoted_name_and_nothing_else_is_called(services):
    services["label.json"] = lambda _: {"json": {"results": [DOLMEX]}}
    assert drugs.fetch("tarnuxen sodium").added == 1
    (url,) = services["sent"]
    assert (
        url.params["search"] == 'openfda.brand_name:"tarnuxen sodium" openfda.generic_name:"tarnuxen sodium"'
    )


def test_no_match_and_a_question_each_say_what_to_do(services):
    with pytest.raises(InputError, match="never sent"):
        drugs.fetch("Can my father take warfarin?")
    assert not services["sent"]
    with pytest.raises(NotFoundError, match="Check the spelling"):
        drugs.fetch("nothing")


def test_dailymed_is_paged_and_gives_the_newest_label_of_each_product(services):
    def listing(query):
        page = int(query["page"])
        row = {
            "setid": f"{page:032}",
            "title": f"BRELOX TABLET [PACKER {page}]",
            "published_date": f"May 0{page}, 2020",
        }
        return {"json": {"data": [row], "metadata": {"next_page_url": "null" if page == 2 else "more"}}}

    services["spls.json"] = listing
    services["00000000-0000-0000-0000-000000000002.xml"] = lambda _: {"text": SPL}
    assert drugs.fetch("brelox", source="dailymed").added == 1
    assert len(services["sent"]) == 3


def test_an_abstract_comes_on_request_and_never_certifies(services):
    services["label.json"] = lambda _: {"json": {"results": [DOLMEX]}}
    services["esearch.fcgi"] = lambda _: {
        "text": "<eSearchResult><IdList><Id>7</Id></IdList></eSearchResult>"
    }
    services["efetch.fcgi"] = lambda _: {"text": ARTICLE}
    assert drugs.fetch("tarnuxen", abstracts=5).added == 2
    assert services["sent"][-1].params["tool"] == "clinvouch"
    (claim,) = drugs.verify("Dolmex reduced the frequency of migraine.").claims
    assert (claim.status, claim.evidence[0].document, claim.evidence[0].section) == (
        "condition-limited",
        "pubmed:7",
        "Results",
    )
