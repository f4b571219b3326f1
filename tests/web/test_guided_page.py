"""A guided review in real Chromium."""

from playwright.sync_api import expect

from clinvouch import valuesets

MEANT = ("I50", "I11.0", "I13.0", "I13.2")


def test_a_set_goes_from_title_to_signature_by_keyboard(indexed, serve, visit):
    page, reviews = visit(serve()), valuesets.Reviews()
    page.get_by_label("Title").fill("Heart failure")
    page.keyboard.press("Enter")
    card = page.get_by_label("Question")
    expect(card).to_be_focused()
    expect(page.get_by_label("How the request was read")).to_contain_text("heart failure", ignore_case=True)

    def shown(number):
        """The question on the card, once it is the one with this number."""
        question = reviews.guidance("heart-failure").questions[0]
        expect(card).to_contain_text(f"Question {number}{question.text}")
        expect(card).not_to_have_attribute("aria-busy", "true")
        return question

    first = shown(1)
    page.keyboard.press("p")
    expect(card).not_to_contain_text(first.text)
    page.keyboard.press("y")
    expect(card).to_contain_text("Question 2")
    page.keyboard.press("u")
    expect(page.get_by_text("Undid your answer")).to_be_visible()
    page.reload()

    for number in range(1, 9):
        meant = [code.code.startswith(MEANT) for code in shown(number).codes]
        page.keyboard.press("y" if all(meant) else "s" if any(meant) else "n")
        expect(card).to_contain_text(f"Question {number + 1}")
    expect(card).to_contain_text("expected")
    expect(page.get_by_role("tree")).to_contain_text("answered")

    page.get_by_role("button", name="Publish").click()
    for consent in page.get_by_role("dialog").get_by_role("checkbox").all():
        consent.check()
    page.get_by_role("button", name="Sign and publish").click()
    expect(page.get_by_role("article")).to_contain_text(first.text)
    version = reviews.version("heart-failure")
    signed = {code.code for code in reviews.members(version).codes}
    assert (len(version.answers), {"I50.9", "I50.22", "I11.0"} <= signed) == (8, True)
    assert len([code for code in signed if not code.startswith(MEANT)]) <= 2
