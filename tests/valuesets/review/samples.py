"""A small proposal, written by hand so that these tests do not depend on the ranker."""

from clinvouch.terminology import ICD10CM, Code
from clinvouch.terminology.formats import Verdict
from clinvouch.valuesets.review.records import Header, Proposal, Suggestion

INCLUDE, EXCLUDE, UNDECIDED = Verdict.INCLUDE, Verdict.EXCLUDE, Verdict.UNDECIDED


def icd(code):
    return Code(ICD10CM, code)


def proposal(include="I50.21 I50.22 I50.9", review="I11.0", exclude="I10", title="Heart failure"):
    listed = {INCLUDE: include, UNDECIDED: review, EXCLUDE: exclude}
    suggestions = (
        Suggestion(icd(code), verdict, "A reason.", 0.5)
        for verdict, codes in listed.items()
        for code in codes.split()
    )
    return Proposal(Header(title=title, origin="draft"), tuple(suggestions))


def rows(reviews, set_id="heart-failure"):
    return {row.code: row for row in reviews.read(set_id).rows}


def members(reviews, set_id="heart-failure"):
    return " ".join(code.code for code in reviews.read(set_id).code_set().codes)
