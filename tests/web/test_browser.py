"""The workbench in real Chromium."""

from playwright.sync_api import expect

from clinvouch import valuesets
from clinvouch.terminology import ICD10CM, Terminologies, read_sets
from tests.valuesets.review.samples import members, proposal, rows
from tests.web.samples import PREGNANCY, store_label

MARKUP = "<img src=x> & <b>bold</b>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def line(page, code):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(code, exact=True)).last


def take_name(page, name):
    page.get_by_title("Change the name in the history").click()
    page.get_by_label("Your name").fill(name)
    press(page, "Save")
    expect(page.locator("#who")).to_have_text(name)


def test_draft_review_publish_export_and_reopen_after_a_restart(indexed, serve, visit, tmp_path):
    server = serve()
    page = visit(server)
    page.get_by_label("Title").fill("Heart failure")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Question")).to_be_focused()

    page.keyboard.press("/")
    page.keyboard.type("I50.81")
    expect(page.get_by_role("treeitem").first).to_contain_text("I50.81")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    expect(line(page, "I50.811").get_by_role("img", name="Excluded")).to_be_visible()
    page.keyboard.press("u")
    expect(line(page, "I50.811").get_by_role("img", name="Excluded")).to_be_hidden()
    press(page, "Exclude I50.812")
    expect(page.get_by_label("Details")).to_contain_text("Excluded by")
    page.keyboard.press("c")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.get_by_role("blockquote")).to_contain_text(MARKUP)

    page.keyboard.press("a")
    page.keyboard.type("R57.0")
    press(page, "Add R57.0")
    expect(page.get_by_role("dialog").get_by_role("listitem").first).to_contain_text("Included")
    press(page, "Close")

    press(page, "Publish")
    page.get_by_role("checkbox").check()
    page.get_by_label("Reviewer").fill("Second Reviewer")
    press(page, "Sign and publish")
    expect(page.get_by_role("article")).to_contain_text("Second Reviewer")
    page.get_by_role("article").get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        press(page, "FHIR ValueSet")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    (exported,) = read_sets(saved)
    codes = {code.code for code in exported.codes}
    assert ({"I50.9", "R57.0"} <= codes, "I50.812" in codes, exported.version) == (True, False, "1")

    server.kill()
    page = visit(serve())
    expect(page.get_by_role("row").last).to_contain_text("Version 1")
    page.get_by_role("link", name="Heart failure").click()
    expect(page.get_by_role("button", name=f"Included {len(codes)}")).to_be_visible()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("main")).to_contain_text("excluded I50.812")


def test_two_people_see_their_conflict_and_settle_it_and_a_lost_server_is_no_secret(reviews, serve, visit):
    server = serve()
    first, second = (visit(server, "sets/heart-failure") for _ in range(2))
    take_name(first, "First")
    take_name(second, "Second")
    # The second has not yet heard of the first's decision.
    second.route("**/heart-failure?since=*", lambda route: route.abort())
    press(first, "Include I11.0")
    expect(first.get_by_text("No codes marked for review")).to_be_visible()
    press(second, "Exclude I11.0")
    for page in (first, second):
        expect(page.get_by_role("alert")).to_contain_text("Reviewers disagree about 1 code")
        expect(page.get_by_label("Details")).to_contain_text("Included by First")
        expect(page.get_by_label("Details")).to_contain_text("Excluded by Second")
    press(second, "Include I11.0")
    expect(first.get_by_role("alert")).to_be_hidden()
    assert members(reviews) == "I11.0 I50.21 I50.22 I50.9"

    # Quick changes of mind, each made before the last was saved, are no conflict.
    for key in ("e", "ArrowUp", "r", "ArrowUp", "i", "ArrowUp", "e"):
        first.keyboard.press(key)
    expect(first.get_by_text("Saved", exact=True)).to_be_visible()
    assert rows(reviews)["I11.0"].verdict == "exclude"

    server.kill()
    press(first, "Exclude I50.9")
    expect(first.get_by_text("That was not saved")).to_be_visible()
    expect(line(first, "I50.9").get_by_role("img", name="Included")).to_be_visible()


def test_a_whole_branch_a_sheet_and_a_new_draft_show_in_the_comparison(reviews, serve, visit, tmp_path):
    reviews.publish("heart-failure", reviewer="A", accept_pending=True)
    page = visit(serve(), "sets/heart-failure")
    line(page, "I50.2").click()
    page.keyboard.press("Shift+I")
    expect(line(page, "I50.23")).to_be_visible()

    (sheet := tmp_path / "sheet.csv").write_text("system,code,decision\nicd10cm,I11.0,include\n")
    press(page, "More actions")
    press(page, "Apply a review sheet")
    page.get_by_label("Edited sheet").set_input_files(sheet)
    press(page, "Apply")
    expect(page.get_by_text("Recorded 1 decision")).to_be_visible()

    press(page, "More actions")
    press(page, "Draft again")
    page.get_by_label("Title").fill("Cardiac failure")
    press(page, "Preview")
    press(page, "Replace the draft")
    expect(page.get_by_role("heading", level=1)).to_have_text("Cardiac failure")
    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".changes .code")).to_have_text(["I11.0", "I50.2", "I50.20", "I50.23"])
    expect(page.get_by_role("main")).to_contain_text("“Heart failure” became “Cardiac failure”")
    for _ in ("draft", "sheet"):
        reviews.undo("heart-failure", reviewer=reviews.history("heart-failure")[0].reviewer)
    expect(page.locator(".changes .code")).to_have_text(["I50.2", "I50.20", "I50.23"])


def test_two_windows_keep_their_names_and_a_reversed_reviewer_is_told(reviews, serve, visit):
    server = serve()
    take_name(first := visit(server, "sets/heart-failure"), "First")
    take_name(second := visit(server, "sets/heart-failure", beside=first), "Second")
    press(first, "Include I11.0")
    expect(second.get_by_text("No codes marked for review")).to_be_visible()
    press(second, "Exclude I11.0")
    expect(first.get_by_text("reversed your verdict on 1 code")).to_be_visible()
    expect(first.get_by_label("Details")).to_contain_text("Included by First (reversed)")
    assert [entry.reviewer for entry in reviews.history("heart-failure")] == ["Second", "First", "A"]

    first.keyboard.press("/")
    first.keyboard.type("i502")
    expect(first.get_by_role("treeitem")).to_have_count(3)
    line(first, "I50.22").click()
    reviews.publish("heart-failure", reviewer="Second")
    expect(first.get_by_text("Version 1 published")).to_be_visible()
    expect(first.get_by_role("treeitem", selected=True)).to_contain_text("I50.22")

    first.evaluate("sessionStorage.setItem('token', 'withdrawn')")
    expect(first.get_by_text("Your token is no longer accepted")).to_be_visible()


def test_a_cancelled_draft_changes_nothing_and_a_new_name_keeps_the_codes(reviews, serve, visit):
    page = visit(serve(), "sets/heart-failure")
    held = []
    page.route("**/preview*", lambda route: held.append(route), times=1)
    for cancelled in (True, False):
        press(page, "More actions")
        press(page, "Draft again")
        page.get_by_label("Title").fill("Ward registry 2027")
        with page.expect_response("**/preview*"):
            press(page, "Preview")
            if cancelled:
                press(page, "Cancel")
                held[0].continue_()
    expect(page.get_by_role("dialog")).to_contain_text("3 removed")
    assert reviews.revisions() == {"heart-failure": 1}
    press(page, "Only rename")
    press(page, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ward registry 2027")
    assert members(reviews) == "I50.21 I50.22 I50.9"

    reviews.start(proposal(title="Asthma"), reviewer="A")
    page.get_by_role("link", name="Value sets").click()
    page.get_by_label("Sort by").select_option("Title")
    expect(page.locator(".sets .title")).to_have_text(["Asthma", "Ward registry 2027"])
    page.get_by_label("Search the sets").fill("regis")
    expect(page.locator(".sets .title")).to_have_text(["Ward registry 2027"])
    page.get_by_label("Title", exact=True).fill("asthma ")
    expect(page.get_by_text("“Asthma” exists already")).to_be_visible()


def test_signing_in_importing_and_ten_thousand_codes(indexed, serve, visit, tmp_path):
    release = Terminologies().release(ICD10CM)
    many = " ".join([code for code in release.concepts()["code"].to_pylist() if "." in code][:10_000])
    valuesets.Reviews().start(proposal(include=many, review="Z99.2", exclude="", title=MARKUP), reviewer="A")
    (tokens := tmp_path / "tokens.toml").write_text(f'"Token Holder" = "{"t" * 20}"')
    page = visit(serve("--tokens", tokens))
    for token in ("wrong", "t" * 20):
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page.get_by_text("not accepted" if token == "wrong" else "Token Holder")).to_be_visible()

    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("treeitem").first).to_contain_text("Z99.2")
    page.keyboard.press("End")
    page.keyboard.press("e")
    expect(page.get_by_role("button", name="Included 9,999")).to_be_visible()
    assert page.get_by_role("treeitem").count() < 60

    page.get_by_role("link", name="Value sets").click()
    press(page, "Import and audit")
    (file := tmp_path / "Asthma.csv").write_text("system,code\nicd10cm,J45.20\nicd10cm,J45.999\n")
    page.locator("input[type=file]").set_input_files(file)
    press(page, "Import")
    expect(page.get_by_text("Members: 2. Suspect: 1.")).to_be_visible()
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.get_by_role("treeitem").first).to_contain_text("J45")
    expect(line(page, "J45.999").get_by_text("suspect")).to_be_visible()


def test_a_drug_question_shows_its_quote_in_the_label(serve, visit):
    page = visit(serve(), "drugs")
    expect(page.get_by_text("No labels are stored yet")).to_be_visible()
    store_label()
    page.reload()
    page.get_by_label("Question, text or medication list").fill("What are the contraindications of zorvatin?")
    press(page, "Ask")
    expect(page.get_by_role("listitem").first).to_contain_text("From the label")
    expect(page.locator("mark")).to_have_text(PREGNANCY)
    expect(page.get_by_label("Document")).to_contain_text("<b>Bold</b>")
