"""The Patients page in real Chromium."""

from datetime import datetime, timedelta

from playwright.sync_api import expect

from clinvouch import patients
from clinvouch.files.json_text import to_json
from tests.patients.records import event, meds, stay
from tests.web.samples import SUBJECT, write_meds

MARKUP = "<img src=x> & <b>bold</b>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_patient_page_links_reasons_to_events(serve, visit, tmp_path):
    meds, model, task = write_meds(tmp_path / "meds"), tmp_path / "model.json", "guo_readmission"
    patients.train(task, meds, patients.label(task, meds)).save(model)
    page = visit(serve("--data", meds, "--task", task, "--model", model), "patients")
    page.get_by_role("button", name=str(SUBJECT)).click()
    expect(page.get_by_text("Prediction time, 2020-01-04")).to_be_visible()
    expect(page.get_by_role("figure")).to_contain_text("creatinine", ignore_case=True)
    expect(page.get_by_role("heading", name="The case against")).to_be_visible()
    link = page.get_by_title("Show this event").first
    link.click()
    expect(page.locator(".cited [aria-current]")).to_contain_text(link.inner_text())
    expect(page.get_by_role("main")).not_to_contain_text("from the future")

    unsound = patients.Reason(MARKUP, "for", (), unknown_ids=("E99",))
    argued = patients.Prediction(
        subject_id=SUBJECT,
        prediction_time=datetime(2020, 1, 4),
        method="ehr-rag",
        predicted=1,
        probabilities=(0.3, 0.7),
        arguments=(patients.Argument("for", "strong", (), (unsound,)),),
    )
    page.route(
        "**/predict*", lambda route: route.fulfill(body=to_json(argued), content_type="application/json")
    )
    page.reload()
    expect(page.locator(".reasons")).to_contain_text(f"{MARKUP}Unsound: cites E99")

    # Nothing but the birth is known yet.
    page.get_by_label("Subject").fill(str(SUBJECT))
    page.get_by_label("Time", exact=True).fill("2000-01-01")
    press(page, "Open")
    expect(page.get_by_text("No numeric results are known")).to_be_visible()


def test_every_time_can_be_picked_and_a_served_model_brings_its_descriptions(serve, visit, tmp_path):
    rows = []
    for subject in range(105):
        start = datetime(2020, 1, 1, 8)
        rows += [
            stay(start, start + timedelta(days=2 + 7 * (subject % 2)), subject=subject),
            event(start, "LAB//1//mmol/L", 1 + 8 * (subject % 2), subject=subject),
            event(start, "LAB//2", 15 * (subject % 2), text_value="Forgets limitations", subject=subject),
            event("2021-01-01 10:00", "MEDS_DEATH", subject=subject),
        ]
    (names := tmp_path / "names.csv").write_text(
        "code,description\nLAB//1//mmol/L,Lactate\nLAB//2,Mental status\n"
    )
    dataset, model = meds(tmp_path / "meds", rows, descriptions=names), tmp_path / "model.json"
    patients.train("guo_los", dataset, patients.label("guo_los", dataset)).save(model)
    page = visit(serve("--data", dataset.folder, "--task", "guo_los", "--model", model), "patients")
    press(page, "Next")
    expect(page.get_by_role("heading", name="101 to 105 of 105")).to_be_visible()
    page.get_by_role("button", name="103").click()
    expect(page.get_by_role("figure").first).to_contain_text("Lactate9 mmol/Lhigh")
    expect(page.locator(".cited")).to_contain_text("Mental status Forgets limitations (15)")
    page.get_by_label("Subject").fill("103")
    page.get_by_label("Time", exact=True).fill("2022-01-01")
    press(page, "Open")
    expect(page.get_by_text("The patient had died by the prediction time.")).to_be_visible()
