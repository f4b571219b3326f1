"""Whole answers as a chatbot writes them: courtesies, Markdown, and sentences that lean on earlier ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch import drugs
from clinvouch.drugs.statements.outline import read_outline
from clinvouch.errors import InputError

pytestmark = pytest.mark.usefixtures("labels")

DOSE = "The recommended dosage is 250 mg twice daily."


def last_claim(text):
    return drugs.verify(text).claims[-1]


@pytest.mark.parametrize(
    "courtesy",
    [
        "Hope this helps!",
        "Ask your doctor.",
        "This is not medical advice.",
        "Don't hesitate to reach out.",
        "No problem at all.",
        "I'm sorry to hear that you're not feeling well.",
    ],
)
def test_a_courtesy_is_listed_but_not_checked(courtesy):
    claim = last_claim(f"Veltra treats gout. {courtesy}")
    assert (claim.text, claim.status, claim.checked) == (courtesy, "omitted", False)


@pytest.mark.parametrize("aside", ["Never give up.", "Enjoy the weekend.", "Nobody is perfect."])
def test_a_sentence_that_shares_nothing_with_the_label_is_neither_certified_nor_conflicting(aside):
    assert last_claim(f"Veltra treats gout. {aside}").status == "omitted"


@pytest.mark.parametrize(
    "text",
    [
        f"# Veltra\n## Key points\n{DOSE}",
        f"# Veltra\n## Children\nAsk your doctor.\n## Dosing\n{DOSE}",
        f"Veltra is not for children. Veltra treats gout in adults. {DOSE}",
        "**Veltra should be taken with food**",
        "**Veltra** should be taken *with food*.",
        "Veltra is contraindicated in:\n1. porphyria",
        "| Drug | Recommended dosage |\n|---|---|\n| Veltra | 250 mg twice daily |",
        "Veltra treats gout, and it should be taken with food.",
    ],
)
def test_layout_does_not_hide_a_true_claim(text):
    assert last_claim(text).status == "certified"


@pytest.mark.parametrize(
    "text",
    [
        f"## Veltra in children\n{DOSE}",
        f"Veltra treats gout.\n\n**Toddlers**\n\n{DOSE}",
        f"Veltra treats gout.\nFor toddlers:\n{DOSE}",
        f"Let's talk about Veltra in children. {DOSE}",
        f"Veltra treats gout. You said that your son is 4. {DOSE}",
        f"You have severe kidney disease, and take Veltra. {DOSE}",
        "| Drug | Pediatric dosage |\n|---|---|\n| Veltra | 250 mg twice daily |",
        "These are myths:\n1. Dolmex:\n  - treats pain\n2. Veltra:\n  - should be taken with food",
        "Veltra treats gout.\n### Do not\n- take it with food",
        "Whatever you have heard, do not\ntake Veltra with food.",
        "~~Veltra should be taken with food.~~",
        "Veltra and Dolmex are both tablets. It should be taken with food.",
        "Veltra is often given with Dolmex. The latter should be taken with food.",
        "Veltra is taken twice daily, and it can be frozen.",
    ],
)
def test_what_stands_around_a_claim_can_cost_it_its_certificate(text):
    assert last_claim(text).status != "certified"


def test_an_item_has_the_lead_ins_of_all_its_lists():
    text = "Avoid:\n- Dolmex with:\n  - wine\n  - beer\n- driving\n\nThat is all."
    assert [(sentence.lead_in, sentence.text) for sentence in read_outline(text)] == [
        ("Avoid: Dolmex with:", "wine"),
        ("Avoid: Dolmex with:", "beer"),
        ("Avoid:", "driving"),
        ("", "That is all."),
    ]


def test_lists_past_the_limit_of_depth_are_refused():
    with pytest.raises(InputError, match="10 deep"):
        drugs.verify("\n".join(f"{' ' * depth}- Veltra:" for depth in range(13)))


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "- ", "  - ", "1. ", "## ", "\n"]), st.sampled_from(["", ":", "."]))
    )
)
def test_no_line_is_dropped(lines):
    text = "\n".join(f"{marker}<{number}>{end}" for number, (marker, end) in enumerate(lines))
    listed = " ".join(f"{sentence.lead_in} {sentence.text}" for sentence in read_outline(text))
    assert all(f"<{number}>" in listed for number in range(len(lines)))
